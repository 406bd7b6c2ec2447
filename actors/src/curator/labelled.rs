//! Training examples and held-out questions from files of labelled questions.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use anyhow::{Result, ensure};
use ragwell_task::examples::{self, Example, Mix, Origin};
use ragwell_task::holdout::{HeldOutGrams, Side, marks, side_of};
use ragwell_task::prompt::ChatEncoder;
use ragwell_task::questions::{Context, Question};
use ragwell_task::style::Style;
use ragwell_task::text::words;
use ragwell_task::{Passage, follow_up, prompt};
use ragwell_weights::tokenizer::ChatTokenizer;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::{Curator, Dataset, VALIDATION_EXAMPLES};
use crate::retriever::Search;
use crate::supervision::{Call, Handle, Request};
use crate::{Scope, passages};

const BORROWED: usize = 4;

/// One file's questions, with its part in the mix.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rows {
    pub questions: Vec<Question>,
    pub weight: f64,
    pub reward_threshold: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Curate {
    pub files: Vec<Rows>,
    /// The marks of questions that no example may resemble.
    pub excluded: Vec<String>,
    /// Rows that are not reached in this time are left for another run.
    pub seconds: f64,
    /// Beyond that, for finding what the context gate would choose from.
    pub choosing_seconds: f64,
}

impl Request for Curate {
    type Reply = Dataset;
}

/// Shuffled, and so that any start of it has the files in the shares of their weights.
fn interleaved(files: Vec<Rows>, seed: u64) -> Vec<(Origin, Question)> {
    let mut rows = Vec::new();
    for (file, Rows { mut questions, weight, reward_threshold }) in files.into_iter().enumerate() {
        questions.shuffle(&mut ragwell_task::random(seed, "rows", file as u64));
        let origin = Origin { file, weight, reward_threshold };
        rows.extend((1..).zip(questions).map(|(rank, question)| (f64::from(rank) / weight, origin, question)));
    }
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    rows.into_iter().map(|(_, origin, question)| (origin, question)).collect()
}

/// The text that puts a row on its side, so that all questions about a passage, and all turns of a chat, share one.
fn deciding_text(question: &Question, passage: Option<&Passage>) -> String {
    let opening = || question.turns().into_iter().find(|turn| turn.role == "user").map(|turn| turn.content);
    passage.map(|passage| passage.text.clone()).or_else(opening).unwrap_or_default()
}

impl Curator {
    /// `None` if the question leaves no room for any.
    fn candidates(&self, question: &Question, tokenizer: &ChatTokenizer, call: &Call) -> Result<Option<Vec<Passage>>> {
        let settings = &self.environment.settings;
        if question.is_chat {
            return Ok(self.as_it_stands(question, tokenizer)?.map(|_| Vec::new()));
        }
        let Ok(room) = prompt::room_for_passages(tokenizer, passages::request(question, Style::Full, settings)) else {
            return Ok(None);
        };
        let mut found = passages::given(question);
        if found.is_empty() {
            let (query, limit) = (follow_up::search_query(question), settings.retrieval.candidates);
            found = self
                .team
                .retriever
                .call(Search { query, limit, rerank: false, scope: Scope::for_training(&self.store)? }, call)?;
        }
        passages::split_oversized(tokenizer, found, room).map(Some)
    }

    /// A chat, with no passages and no instructions. `None` if it is too long to train on.
    fn as_it_stands(&self, chat: &Question, tokenizer: &ChatTokenizer) -> Result<Option<Example>> {
        let (prompt, target) =
            (tokenizer.encode_chat(&chat.turns())?, tokenizer.encode_answer(&chat.answers.concat())?);
        let Question { question, answers: references, history, .. } = chat.clone();
        let fits = prompt.len() + target.len() <= self.environment.settings.example_tokens();
        Ok(fits.then(|| Example { question, prompt, target, references, history, ..Example::default() }))
    }

    /// `None` if it is too long to train on.
    fn example(
        &self,
        row: usize,
        question: &Question,
        candidates: &[Passage],
        tokenizer: &ChatTokenizer,
    ) -> Result<Option<Example>> {
        let settings = &self.environment.settings;
        let disliked = question.rejected.as_ref().map(|answer| tokenizer.encode_answer(answer)).transpose()?;
        let example = if question.is_chat {
            self.as_it_stands(question, tokenizer)?
        } else {
            // A person preferred this very answer.
            let mix = if disliked.is_some() {
                Mix { refusals: 0.0, full_answers: 0.0, ..settings.mix() }
            } else {
                settings.mix()
            };
            let draft = examples::draft(
                question,
                candidates,
                mix,
                &mut ragwell_task::random(settings.seed, "example", row as u64),
            );
            let question = Question { style: draft.style, answers: draft.references, ..question.clone() };
            self.tokenize(&question, &draft.passages, Some(&draft.target), tokenizer)?
        };
        let fits =
            |one: &Example| one.prompt.len() + disliked.as_ref().map_or(0, Vec::len) <= settings.example_tokens();
        Ok(example.filter(fits).map(|example| Example { preferred: disliked.is_some(), disliked, ..example }))
    }

    fn count_rows(&self, dataset: &mut Dataset, total: usize) -> Result<()> {
        let counts = &mut dataset.counts;
        (counts.training, counts.held_out) = (dataset.examples.len(), dataset.gate.len() + dataset.validation.len());
        ensure!(
            counts.training > 0,
            "none of the {total} rows can be trained on: {} are longer than the limit of {} tokens, {} are held out or \
             overlap with those, and {} were not reached; raise `train.max_tokens` or --budget, or give more rows about \
             more passages",
            counts.too_long,
            self.environment.settings.example_tokens(),
            counts.held_out + counts.overlapping,
            counts.not_reached
        );
        Ok(())
    }
}

impl Handle<Curate> for Curator {
    fn handle(
        &mut self,
        Curate { files, excluded, seconds, choosing_seconds }: Curate,
        call: &Call,
    ) -> Result<Dataset> {
        let (tokenizer, rows) = (self.environment.tokenizer(call)?, interleaved(files, self.environment.settings.seed));
        let (mut dataset, mut held_out, total) = (Dataset::default(), HeldOutGrams::default(), rows.len());
        excluded.iter().for_each(|mark| held_out.insert(mark));
        let (mut distinct, mut lent, mut drafted, mut start) = (HashSet::new(), Vec::new(), Vec::new(), None);
        let mut latest_styles = HashMap::new();
        for (row, (origin, mut question)) in rows.into_iter().enumerate() {
            if start.is_some_and(|start: Instant| start.elapsed().as_secs_f64() > seconds) {
                dataset.counts.not_reached = total - row;
                break;
            }
            call.count("preparing examples", row, total)?;
            let candidates = self.candidates(&question, &tokenizer, call)?;
            // The first row also pays for loading the embedder.
            start.get_or_insert_with(Instant::now);
            let Some(mut candidates) = candidates else {
                dataset.counts.too_long += 1;
                continue;
            };
            let right = examples::right_passage(&question, &candidates);
            let deciding =
                right.or_else(|| examples::closest_passage(&question, &candidates)).map(|n| candidates[n].clone());
            let (text, marks) = (deciding_text(&question, deciding.as_ref()), marks(&question));
            match side_of(&text) {
                Side::Training => {
                    // A row that brings only its own passage borrows distractors from the training rows before it.
                    if (right.is_some() || question.answers.is_empty()) && question.contexts.len() == 1 {
                        let others = lent.iter().rev().filter(|one: &&Passage| one.text != text).take(BORROWED);
                        candidates.extend(others.clone().cloned());
                        // For `context`, which shows all that fit, every other row stays as it came.
                        let context = |one: &Passage| Context { title: one.title.clone(), text: one.text.clone() };
                        question.contexts.extend(others.filter(|_| drafted.len() % 2 == 0).map(context));
                    }
                    lent.extend(deciding);
                    // An unanswerable row takes the style of the row before it, so that the style is no hint.
                    let is_answerable = !question.answers.is_empty();
                    if !is_answerable && question.style == Style::Auto {
                        question.style = latest_styles.get(&origin.file).copied().unwrap_or_default();
                    }
                    match self.example(row, &question, &candidates, &tokenizer)? {
                        Some(example) => {
                            latest_styles.extend(is_answerable.then_some((origin.file, example.style)));
                            drafted.push((Example { origin, ..example }, question));
                        }
                        None => dataset.counts.too_long += 1,
                    }
                }
                // The gate's statistics take each question for new evidence.
                _ if !distinct.insert((marks.last().map(|mark| words(mark)), text)) => dataset.counts.overlapping += 1,
                side => {
                    marks.iter().for_each(|mark| held_out.insert(mark));
                    if side == Side::Validation && dataset.validation_examples.len() < VALIDATION_EXAMPLES {
                        dataset.validation_examples.extend(self.example(row, &question, &candidates, &tokenizer)?);
                    }
                    if side == Side::Gate { &mut dataset.gate } else { &mut dataset.validation }.push(question);
                }
            }
        }
        dataset.counts.overlapping += drafted.extract_if(.., |(_, row)| held_out.overlaps_row(row)).count();
        let questions = drafted.iter().map(|(example, question)| (example.origin, question.clone()));
        dataset.choices = self.choices(questions, choosing_seconds, &tokenizer, call)?;
        dataset.examples = drafted.into_iter().map(|(example, _)| example).collect();
        self.count_rows(&mut dataset, total).map(|()| dataset)
    }
}
