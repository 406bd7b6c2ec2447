//! Stage `sft`: cross-entropy on the answer tokens and the end token.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Data;
use crate::decoder::Group;
use crate::learner::{Learner, Term};
use crate::losses::CrossEntropy;
use crate::step_loop::{Stage, Work};

/// The learning rate falls in a line to this share of its peak.
const FINAL_RATE: f64 = 0.05;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SftSettings {
    pub learning_rate: f64,
    pub warmup_steps: usize,
    pub batch: usize,
    pub epochs: usize,
}

pub struct Sft<'a> {
    pub data: Data<'a>,
    pub settings: SftSettings,
    pub max_steps: usize,
}

impl Sft<'_> {
    fn planned_steps(&self) -> usize {
        (self.data.examples.len() * self.settings.epochs).div_ceil(self.settings.batch).min(self.max_steps)
    }

    fn learning_rate(&self, step: usize, spent: f64) -> f64 {
        let planned = self.planned_steps() as f64;
        // The clock counts only once it is well ahead of the plan, so that a run with time to spare repeats exactly.
        let progress = (step as f64 / planned).max(spent - 1.0 / planned);
        let warmup = ((step + 1) as f64 / (self.settings.warmup_steps + 1) as f64).min(1.0);
        self.settings.learning_rate * warmup * (1.0 - (1.0 - FINAL_RATE) * progress)
    }
}

/// The mean over examples of the mean over their answer tokens, so that a phrase weighs as much as a sentence.
pub(crate) fn terms(groups: Vec<Group>) -> Vec<Term> {
    let count = groups.len();
    let term = |group: Group| Term {
        objective: Box::new(CrossEntropy { weight: 1.0 / (count * group.answer_tokens()) as f64 }),
        group,
    };
    groups.into_iter().map(term).collect()
}

impl Stage for Sft<'_> {
    type State = ();

    fn progress(&self, (): &(), steps: usize) -> f64 {
        steps as f64 / self.planned_steps() as f64
    }

    fn advance(&self, (): &mut (), learner: &mut Learner, spent: f64) -> Result<Work> {
        let (step, batch) = (learner.steps(), self.settings.batch);
        if step >= self.planned_steps() {
            return Ok(Work::Finished);
        }
        let examples = (step * batch..(step + 1) * batch).map(|position| self.data.at("sft", position));
        let groups =
            examples.map(|example| Group { prompt: example.prompt.clone(), answers: vec![example.target.clone()] });
        Ok(Work::Stepped(learner.step(&terms(groups.collect()), self.learning_rate(step, spent))?))
    }
}
