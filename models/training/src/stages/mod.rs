//! The stages of the recipe. Each is a [`Stage`](crate::step_loop::Stage) for the one step loop.

pub mod bundles;
pub mod context;
pub mod cream;
pub mod dapo;
pub mod merit;
pub mod rewards;
pub mod sft;

use anyhow::Result;
use ragwell_core::example::Example;
use ragwell_core::grader::{Grader, Reward};
use ragwell_core::mean;
use ragwell_core::sampling::{Sampler, Sampling};
use ragwell_weights::tokenizer::ChatTokenizer;

use crate::decoder::Group;
use crate::rollout::{Draw, Rollout};

/// What every stage trains on.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub examples: &'a [Example],
    pub tokenizer: &'a ChatTokenizer,
    pub grader: &'a dyn Grader,
    pub reward: Reward,
    pub seed: u64,
}

impl Data<'_> {
    fn texts(&self, group: &Group) -> Result<Vec<String>> {
        group.answers.iter().map(|answer| self.tokenizer.decode(answer)).collect()
    }

    fn sampler(&self, sampling: Sampling, answers: usize, max_tokens: usize) -> Sampler {
        Sampler { sampling, answers, max_tokens, end_token: self.tokenizer.end_token() }
    }

    /// The `index`th for this purpose.
    fn draw(&self, example: &Example, sampler: Sampler, purpose: &str, index: usize) -> Draw {
        Draw::new(
            &example.prompt,
            &example.features(),
            sampler,
            &ragwell_core::random(self.seed, purpose, index as u64),
        )
    }

    fn count_cut_off(&self, group: &Group) -> usize {
        group.answers.iter().filter(|answer| self.is_cut_off(answer)).count()
    }

    fn is_cut_off(&self, answer: &[u32]) -> bool {
        !answer.ends_with(&[self.tokenizer.end_token()])
    }
}

/// A warm-up, then a straight fall to a twentieth.
struct Schedule {
    steps: usize,
    warmup_steps: usize,
}

impl Schedule {
    const FINAL_RATE: f64 = 0.05;

    fn progress(&self, step: usize, spent: f64) -> f64 {
        let planned = self.steps as f64;
        // The clock counts only once it is well ahead of the plan, so that a run with time to spare repeats exactly.
        (step as f64 / planned).max(spent - 1.0 / planned)
    }

    /// As a share of the peak.
    fn rate(&self, step: usize, spent: f64) -> f64 {
        let warmup = ((step + 1) as f64 / (self.warmup_steps + 1) as f64).min(1.0);
        warmup * (1.0 - (1.0 - Self::FINAL_RATE) * self.progress(step, spent))
    }
}

/// Each example with its answers, but for those whose sampling was given up.
fn sampled<T>(examples: Vec<T>, rollouts: Vec<Option<Rollout>>) -> impl Iterator<Item = (T, Rollout)> {
    std::iter::zip(examples, rollouts).filter_map(|(example, rollout)| Some((example, rollout?)))
}

fn cut_off_note(cut_off: usize, samples: usize, outcome: &str) -> Option<String> {
    (cut_off > 0).then(|| format!("{cut_off} of {samples} answers were cut off at `sample_tokens`, and {outcome}"))
}
