//! The Curator makes training examples and held-out questions: from labelled rows, or from the documents and feedback.

mod assembly;
mod choices;
mod figures;
mod labelled;
mod people;
mod sorting;
mod survey;
mod writing;

use std::sync::Arc;

use anyhow::Result;
use ragwell_store::Store;
use ragwell_task::examples::Example;
use ragwell_task::images::Sight;
use ragwell_task::questions::Question;
use ragwell_task::{Passage, prompt};
use ragwell_weights::tokenizer::ChatTokenizer;
use serde::{Deserialize, Serialize};

pub use assembly::{Assemble, Export, Exported};
pub use figures::{AssembleFigures, WriteOnFigures};
pub use labelled::{Curate, Rows};
pub use survey::{Survey, Surveyed, TooLittleText};
pub use writing::Write;

use crate::answerer::Answerer;
use crate::checker::Checker;
use crate::generator::Generator;
use crate::retriever::Retriever;
use crate::supervision::Address;
use crate::trainer::Stage;
use crate::writer::Writer;
use crate::{Environment, passages};

/// For early stopping.
const VALIDATION_EXAMPLES: usize = 48;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Dataset {
    pub examples: Vec<Example>,
    /// People's own questions, for `cream`.
    pub prompts: Vec<Example>,
    /// For `context`.
    pub choices: Vec<Example>,
    pub validation: Vec<Question>,
    pub validation_examples: Vec<Example>,
    pub gate: Vec<Question>,
    pub counts: RowCounts,
    /// `None` for labelled rows.
    pub curation: Option<Curation>,
    pub newest_example: i64,
}

impl Dataset {
    /// People's own questions may be too few to fill the time that was set aside for `cream`.
    pub fn top_up_prompts(&mut self, wanted: usize) {
        let missing = if self.prompts.is_empty() { 0 } else { wanted.saturating_sub(self.prompts.len()) };
        let written = self.examples.iter().filter(|one| !one.is_rated() && !one.target.is_empty());
        self.prompts.extend(written.take(missing).cloned());
    }

    pub fn for_stage(&self, stage: Stage) -> Vec<Example> {
        match stage {
            Stage::Sft => self.examples.clone(),
            Stage::Context => self.choices.clone(),
            Stage::Cream if !self.prompts.is_empty() => self.prompts.clone(),
            Stage::Dapo | Stage::Cream => self.examples.iter().filter(|one| !one.target.is_empty()).cloned().collect(),
        }
    }
}

/// What became of each row of the data.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RowCounts {
    /// Made into training examples.
    pub training: usize,
    /// Kept to judge the result.
    pub held_out: usize,
    /// Skipped, because prompt and answer do not fit the token limit.
    pub too_long: usize,
    /// Skipped, because the question repeats a held-out one, or shares eight words in a row with it.
    pub overlapping: usize,
    /// Skipped, because the budget left no time to prepare them.
    pub not_reached: usize,
}

/// Where the examples of a run without labelled data came from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Curation {
    /// Questions that the writer wrote in this run.
    pub written: usize,
    /// Of those, the ones that passed the reader and the quality score.
    pub accepted: usize,
    /// Questions of any run that wait for a person's review, and are not used until then.
    pub doubtful: usize,
    /// Questions that were trained on, and that the starting adapter had not met.
    pub new: usize,
    /// Questions from earlier runs that were trained on again.
    pub replayed: usize,
    /// Questions with a thumb or a correction.
    pub rated: usize,
    /// Other questions that people asked.
    pub asked: usize,
}

#[derive(Clone)]
pub struct Team {
    pub retriever: Address<Retriever>,
    pub answerer: Address<Answerer>,
    pub checker: Address<Checker>,
    pub generator: Address<Generator>,
    pub writer: Address<Writer>,
}

pub struct Curator {
    environment: Arc<Environment>,
    store: Store,
    team: Team,
    /// A report's rows, with the digest of what they were made from.
    sorted: Option<(String, sorting::Sorted)>,
}

impl Curator {
    pub fn new((environment, team): (Arc<Environment>, Team)) -> Result<Self> {
        Ok(Self { store: environment.store()?, environment, team, sorted: None })
    }

    /// `None` if it is too long to train on.
    fn tokenize(
        &self,
        question: &Question,
        shown: &[Passage],
        images: &[Sight],
        target: Option<&str>,
        tokenizer: &ChatTokenizer,
    ) -> Result<Option<Example>> {
        let settings = &self.environment.settings;
        let request = prompt::Request { images, ..passages::request(question, question.style, settings) };
        if prompt::room_for_passages(tokenizer, request).is_err() {
            return Ok(None);
        }
        let prompt = prompt::build(tokenizer, request, shown)?;
        let target = target.map(|target| tokenizer.encode_answer(target)).transpose()?.unwrap_or_default();
        let fits = prompt.ids.len() + target.len() <= settings.example_tokens();
        Ok(fits.then(|| Example {
            question: question.question.clone(),
            prompt: prompt.ids,
            images: images.into(),
            target,
            references: question.answers.clone(),
            passages: if request.limits.is_closed_book { Vec::new() } else { prompt.passages },
            history: question.history.clone(),
            style: request.style,
            ..Example::default()
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cream_takes_people_s_questions_first_and_each_of_them_once() {
        let written = Example { target: vec![1], ..Example::default() };
        let (asked, rated) = (Example::default(), Example { preferred: true, ..written.clone() });
        let examples = vec![rated.clone(), asked.clone(), written.clone(), written.clone()];
        let mut dataset = Dataset { examples, prompts: vec![rated.clone(), asked.clone()], ..Dataset::default() };
        dataset.top_up_prompts(3);
        assert_eq!(dataset.for_stage(Stage::Cream), [rated, asked, written]);
    }
}
