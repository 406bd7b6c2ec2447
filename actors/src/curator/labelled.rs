//! Training examples and held-out questions from files of labelled questions.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use ragwell_task::examples::{Example, Origin};
use ragwell_task::holdout::{Side, side_of};
use ragwell_task::images::{Image, Sight};
use ragwell_task::prompt::ChatEncoder;
use ragwell_task::questions::Question;
use ragwell_task::style::Style;
use ragwell_task::{Passage, follow_up, prompt};
use ragwell_weights::tokenizer::ChatTokenizer;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::sorting::{Row, Sorted, Sorter};
use super::{Curator, Dataset};
use crate::answerer::Choose;
use crate::generator::Study;
use crate::retriever::Search;
use crate::supervision::{Call, Handle, Request};
use crate::{Modality, Scope, passages};

/// One file's questions, with its part in the mix.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rows {
    pub questions: Vec<Question>,
    pub weight: f64,
    pub reward_threshold: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Curate {
    pub modality: Modality,
    pub files: Vec<Rows>,
    /// The marks of questions that no example may resemble.
    pub excluded: Vec<String>,
    /// Rows that are not reached in this time are left for another run.
    pub seconds: f64,
    /// Beyond that, for finding what the context gate would choose from.
    pub choosing_seconds: f64,
    /// The report's next stage will ask for the same rows.
    pub is_trial: bool,
}

impl Request for Curate {
    type Reply = Dataset;
}

/// Shuffled, and so that any start of it has the files in the shares of their weights.
fn interleaved(files: Vec<Rows>, seed: u64) -> Vec<(Origin, Question)> {
    let mut rows = Vec::new();
    for (file, Rows { mut questions, weight, reward_threshold }) in files.into_iter().enumerate() {
        questions.shuffle(&mut ragwell_task::random(seed, "rows", file as u64));
        // An image is costly to encode, so its questions come together.
        questions.sort_by_cached_key(|question| question.images.first().map(Image::id));
        let origin = Origin { file, weight, reward_threshold };
        rows.extend((1..).zip(questions).map(|(rank, question)| (f64::from(rank) / weight, origin, question)));
    }
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    rows.into_iter().map(|(_, origin, question)| (origin, question)).collect()
}

impl Curator {
    /// `None` if the question leaves no room for any.
    fn candidates(&self, question: &Question, tokenizer: &ChatTokenizer, call: &Call) -> Result<Option<Vec<Passage>>> {
        let settings = &self.environment.settings;
        if question.is_chat {
            return Ok(self.as_it_stands(question, &[], tokenizer)?.map(|_| Vec::new()));
        } else if !question.images.is_empty() {
            let chosen = self.team.answerer.call(Choose(question.clone(), Scope::for_training(&self.store)?), call);
            return chosen.map(Some).with_context(|| format!("cannot use question `{}`", question.id));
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
                .call(Search::new(query, limit, Scope::for_training(&self.store)?).without_reranking(), call)?;
        }
        // With the rows that the label draws on, so that the model is not taught to make them up.
        let words = format!("{} {}", question.question, question.answers.first().map_or("", String::as_str));
        passages::narrow_tables(tokenizer, &mut found, &words, room)?;
        passages::split_oversized(tokenizer, found, room).map(Some)
    }

    /// A chat, with no passages and no instructions. `None` if it is too long to train on.
    pub(super) fn as_it_stands(
        &self,
        chat: &Question,
        images: &[Sight],
        tokenizer: &ChatTokenizer,
    ) -> Result<Option<Example>> {
        let (prompt, target) =
            (tokenizer.encode_chat(&chat.turns(), images)?, tokenizer.encode_answer(&chat.answers.concat())?);
        let Question { question, answers: references, history, .. } = chat.clone();
        let fits = prompt.len() + target.len() <= self.environment.settings.example_tokens();
        Ok(fits.then(|| Example {
            question,
            prompt,
            images: images.into(),
            target,
            references,
            history,
            ..Example::default()
        }))
    }

    /// Takes rows, which have no `images` yet, for `seconds`. `None` is one that is too long.
    pub(super) fn sort(
        &self,
        mut rows: impl ExactSizeIterator<Item = Result<Option<Row>>>,
        modality: Modality,
        excluded: &[String],
        seconds: f64,
        call: &Call,
    ) -> Result<Sorted> {
        let (environment, total) = (self.environment.of(modality, call)?, rows.len());
        let tokenizer = environment.tokenizer(call)?;
        let (mut sorter, mut start) = (Sorter::new(self, &tokenizer, excluded), None);
        while start.is_none_or(|start: Instant| start.elapsed().as_secs_f64() <= seconds) {
            call.count("preparing examples", total - rows.len(), total)?;
            let Some(row) = rows.next().transpose()? else { break };
            match row {
                Some(row) => {
                    // The gate encodes the others, as far as it gets.
                    let images = &row.question.images;
                    for image in images.iter().filter(|_| side_of(&images[0].id()) == Side::Training) {
                        self.team.generator.call(Study(image.clone()), call)?;
                    }
                    sorter.take(Row { images: environment.sights(images, &self.store, call)?, ..row })?;
                }
                None => sorter.dataset.counts.too_long += 1,
            }
            // The first row also pays for loading the models.
            start.get_or_insert_with(Instant::now);
        }
        sorter.dataset.counts.not_reached = rows.len();
        let mut sorted = sorter.finish();
        self.count_rows(&mut sorted.dataset, total).map(|()| sorted)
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
    fn handle(&mut self, order: Curate, call: &Call) -> Result<Dataset> {
        let (tokenizer, choosing_seconds) =
            (self.environment.of(order.modality, call)?.tokenizer(call)?, order.choosing_seconds);
        let sources = (&order.files, &order.excluded, self.store.revision()?, Scope::for_training(&self.store)?);
        let key = order.is_trial.then(|| serde_json::to_vec(&sources)).transpose()?.map(ragwell_task::digest);
        let sorted = match self.sorted.take().filter(|(known, _)| Some(known) == key.as_ref()) {
            Some((_, sorted)) => sorted,
            None => {
                let row = |(number, (origin, question))| {
                    let candidates = self.candidates(&question, &tokenizer, call)?;
                    Ok(candidates.map(|candidates| Row { number, origin, question, candidates, images: Vec::new() }))
                };
                let rows = interleaved(order.files, self.environment.settings.seed).into_iter().enumerate().map(row);
                self.sort(rows, order.modality, &order.excluded, order.seconds, call)?
            }
        };
        self.sorted = key.filter(|_| sorted.dataset.counts.not_reached == 0).map(|key| (key, sorted.clone()));
        let mut choices = self.choices(sorted.questions.into_iter(), choosing_seconds, &tokenizer, call)?;
        let is_pictured = |example: &&Example| !example.images.is_empty() && example.style != Style::Auto;
        choices.extend(sorted.dataset.examples.iter().filter(is_pictured).cloned());
        Ok(Dataset { choices, ..sorted.dataset })
    }
}
