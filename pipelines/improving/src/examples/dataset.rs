//! What a run trains on and is judged by.

use ragwell_core::Question;
use ragwell_core::example::Example;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::stage::Stage;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Dataset {
    pub examples: Vec<Example>,
    /// People's own questions, for `cream`.
    pub prompts: Vec<Example>,
    /// The examples for `context`.
    pub choices: Vec<Example>,
    pub validation: Vec<Question>,
    /// The examples for early stopping.
    pub validation_examples: Vec<Example>,
    pub gate: Vec<Question>,
    pub counts: RowCounts,
    /// `None` for labelled rows.
    pub curation: Option<Curation>,
    /// The id of the newest stored example.
    pub newest_example: i64,
}

impl Dataset {
    /// Adds written examples to people's own questions, which may be too few to fill the time for `cream`.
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
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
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

impl Curation {
    pub(crate) fn add_written(&mut self, more: &Self) {
        self.written += more.written;
        self.accepted += more.accepted;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cream_takes_people_s_questions_first_and_each_of_them_once() {
        let written = Example { target: vec![1], ..Example::default() };
        let asked = Example::default();
        let rated = Example { preferred: true, ..written.clone() };
        let examples = vec![rated.clone(), asked.clone(), written.clone(), written.clone()];
        let mut dataset = Dataset { examples, prompts: vec![rated.clone(), asked.clone()], ..Dataset::default() };
        dataset.top_up_prompts(3);
        assert_eq!(dataset.for_stage(Stage::Cream), [rated, asked, written]);
    }
}
