//! Training examples and held-out questions from a file of labelled questions.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::{Result, ensure};
use ragwell_task::examples::{self, Example};
use ragwell_task::holdout::{HeldOutGrams, Side, side_of};
use ragwell_task::questions::Question;
use ragwell_task::style::Style;
use ragwell_task::text::words;
use ragwell_task::{Passage, follow_up, prompt};
use ragwell_weights::tokenizer::ChatTokenizer;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::{Curator, Dataset};
use crate::retriever::Search;
use crate::supervision::{Call, Handle, Request};
use crate::{Scope, passages};

const BORROWED: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct Curate {
    pub questions: Vec<Question>,
    /// Rows that are not reached in this time are left for another run.
    pub seconds: f64,
}

impl Request for Curate {
    type Reply = Dataset;
}

impl Curator {
    /// `None` if the question leaves no room for any.
    fn candidates(&self, question: &Question, tokenizer: &ChatTokenizer, call: &Call) -> Result<Option<Vec<Passage>>> {
        let settings = &self.environment.settings;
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

    /// `None` if it is too long to train on.
    fn example(
        &self,
        row: usize,
        question: &Question,
        candidates: &[Passage],
        tokenizer: &ChatTokenizer,
    ) -> Result<Option<Example>> {
        let settings = &self.environment.settings;
        let draft = examples::draft(
            question,
            candidates,
            settings.mix(),
            &mut ragwell_task::random(settings.seed, "example", row as u64),
        );
        let example = self.tokenize(
            &Question { style: draft.style, ..question.clone() },
            &draft.passages,
            Some(&draft.target),
            tokenizer,
        )?;
        Ok(example.map(|example| Example { references: draft.references, ..example }))
    }
}

impl Handle<Curate> for Curator {
    fn handle(&mut self, Curate { mut questions, seconds }: Curate, call: &Call) -> Result<Dataset> {
        let (tokenizer, total) = (self.environment.tokenizer(call)?, questions.len());
        questions.shuffle(&mut ragwell_task::random(self.environment.settings.seed, "rows", 0));
        let (mut dataset, mut held_out, mut drafted, mut start) =
            (Dataset::default(), HeldOutGrams::default(), Vec::new(), None);
        let (mut distinct, mut lent) = (HashSet::new(), Vec::new());
        for (row, question) in questions.into_iter().enumerate() {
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
            match side_of(deciding.as_ref().map_or(&question.question, |passage| &passage.text)) {
                Side::Training => {
                    // A row that brings only its right passage borrows distractors from the training rows before it.
                    if right.is_some() && question.contexts.len() == 1 {
                        candidates.extend(lent.iter().rev().take(BORROWED).cloned());
                    }
                    lent.extend(deciding);
                    match self.example(row, &question, &candidates, &tokenizer)? {
                        Some(example) => drafted.push(example),
                        None => dataset.counts.too_long += 1,
                    }
                }
                // The gate's statistics take each question for new evidence.
                _ if !distinct.insert((words(&question.question), deciding.map(|passage| passage.text))) => {
                    dataset.counts.overlapping += 1;
                }
                side => {
                    held_out.insert(&question.question);
                    if side == Side::Gate { &mut dataset.gate } else { &mut dataset.validation }.push(question);
                }
            }
        }
        let count = drafted.len();
        dataset.examples = drafted.into_iter().filter(|example| !held_out.overlaps(&example.question)).collect();
        let counts = &mut dataset.counts;
        counts.training = dataset.examples.len();
        counts.overlapping += count - counts.training;
        counts.held_out = dataset.gate.len() + dataset.validation.len();
        let settings = &self.environment.settings;
        ensure!(
            counts.training > 0,
            "none of the {total} rows can be trained on: {} are longer than the limit of {} tokens, {} are held out or \
             overlap with those, and {} were not reached; raise `train.max_tokens` or --budget, or give more rows about \
             more passages",
            counts.too_long,
            settings.train.max_tokens.min(settings.context_tokens),
            counts.held_out + counts.overlapping,
            counts.not_reached
        );
        Ok(dataset)
    }
}
