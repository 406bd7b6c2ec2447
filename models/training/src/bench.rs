//! Timed steps on fixed shapes, through the same code and settings as the stages.

use std::iter::zip;
use std::time::Instant;

use anyhow::Result;
use ragwell_core::prompt::ChatEncoder;
use ragwell_weights::tokenizer::ChatTokenizer;
use serde::{Deserialize, Serialize};

use crate::decoder::Group;
use crate::learner::Learner;
use crate::losses::total;
use crate::policy::LogProbs;
use crate::rollout::{Draw, Rollout};
use crate::stages::bundles::Joined;
use crate::stages::cream::{CreamSettings, Ranked};
use crate::stages::dapo::{DapoSettings, Rewarded};
use crate::stages::sft::{self, SftSettings};

pub const ANSWER_TOKENS: usize = 16;
const PROMPTS: usize = 4;
const SAMPLES: usize = 8;
const SAMPLED_PROMPTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Workload {
    /// Four prompts, each with an answer.
    Sft,
    /// Four prompts, each with two answers, and the reference's log-probabilities.
    Dpo,
    /// One prompt, eight sampled answers, one clipped step.
    Rl,
    /// Eight prompts, eight sampled answers to each, and no step.
    Sample,
}

impl Workload {
    /// The answer tokens that follow one prompt.
    pub fn answer_rows(self) -> usize {
        ANSWER_TOKENS * [1, 2, SAMPLES, SAMPLES][self as usize]
    }

    pub fn samples(self) -> bool {
        matches!(self, Self::Rl | Self::Sample)
    }
}

pub struct Bench<'a> {
    pub workload: Workload,
    pub prompt_tokens: usize,
    pub sft: SftSettings,
    pub cream: CreamSettings,
    pub dapo: DapoSettings,
    pub tokenizer: &'a ChatTokenizer,
    /// The text that the prompts and answers are cut from.
    pub prose: &'a str,
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub seconds: f64,
    pub tokens: usize,
}

/// The text's tokens, repeated without end. The text should be real prose, so that answers run as long as in use.
pub fn prose(encoder: &dyn ChatEncoder, text: &str) -> Result<impl Iterator<Item = u32> + use<>> {
    Ok(encoder.encode_text(text)?.into_iter().cycle())
}

impl Bench<'_> {
    /// The median of `steps` steps, after one to warm up. `observe` is told each step's number.
    pub fn run(
        &self,
        mut learner: Learner,
        steps: usize,
        mut observe: impl FnMut(usize) -> Result<()>,
    ) -> Result<Timing> {
        let mut text = prose(self.tokenizer, self.prose)?;
        let mut group = |answers: usize| Group {
            images: Vec::new(),
            prompt: text.by_ref().take(self.prompt_tokens).collect(),
            answers: (0..answers).map(|_| text.by_ref().take(ANSWER_TOKENS).collect()).collect(),
        };
        let (reference, mut timings) = (learner.adapter.clone(), Vec::new());
        for step in 0..=steps {
            let start = Instant::now();
            let tokens = match self.workload {
                Workload::Sft => {
                    let joined = |_| Joined { group: group(1), starts: vec![0], weights: vec![1.0] };
                    learner.step(&sft::terms((0..PROMPTS).map(joined).collect(), 0.0), self.sft.learning_rate)?.tokens
                }
                Workload::Dpo => {
                    let groups = Vec::from_iter((0..PROMPTS).map(|_| group(2)));
                    let rank = |(log_probs, group): (LogProbs, Group)| {
                        let reference = log_probs.iter().map(|answer| total(answer)).collect();
                        Ranked { group, reference, chosen: 0, rejected: 1, from_person: false }
                    };
                    let pairs = Vec::from_iter(zip(learner.log_probs_under(&reference, &groups)?, groups).map(rank));
                    learner.step(&self.cream.terms(&pairs, 1.0), self.cream.learning_rate)?.tokens
                }
                Workload::Rl => {
                    let batch = self.sample(&mut learner, &[group(0)], step)?.into_iter().map(|one| self.rewarded(one));
                    learner.step(&self.dapo.terms(batch.collect::<Result<_>>()?), self.dapo.learning_rate)?.tokens
                }
                Workload::Sample => {
                    let prompts = Vec::from_iter((0..SAMPLED_PROMPTS).map(|_| group(0)));
                    self.sample(&mut learner, &prompts, step)?.iter().map(|rollout| rollout.group.tokens()).sum()
                }
            };
            timings.push(Timing { seconds: start.elapsed().as_secs_f64(), tokens });
            observe(step)?;
        }
        timings[1..].sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let (low, high) = (timings[steps.div_ceil(2)], timings[steps / 2 + 1]);
        Ok(Timing { seconds: (low.seconds + high.seconds) / 2.0, tokens: (low.tokens + high.tokens) / 2 })
    }

    fn sample(&self, learner: &mut Learner, prompts: &[Group], step: usize) -> Result<Vec<Rollout>> {
        let settings = DapoSettings { samples: SAMPLES, sample_tokens: ANSWER_TOKENS, ..self.dapo };
        let (sampler, random) =
            (settings.sampler(self.tokenizer.end_token()), ragwell_core::random(0, "bench", step as u64));
        let draws = Vec::from_iter(prompts.iter().map(|group| Draw::new(&group.prompt, &[], sampler, &random)));
        Ok(learner.sample(&draws)?.into_iter().flatten().collect())
    }

    /// The reward is the answer's length.
    fn rewarded(&self, rollout: Rollout) -> Result<Rewarded> {
        let lengths = rollout.group.answers.iter().map(|answer| Ok(self.tokenizer.decode(answer)?.len() as f64));
        Ok(Rewarded { rewards: lengths.collect::<Result<_>>()?, rollout, reference: None })
    }
}
