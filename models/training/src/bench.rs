//! Timed steps on fixed shapes, through the same code and settings as the stages.

use std::time::Instant;

use anyhow::Result;
use ragwell_task::prompt::ChatEncoder;
use ragwell_weights::tokenizer::ChatTokenizer;
use serde::{Deserialize, Serialize};

use crate::decoder::{Decoder, Group};
use crate::learner::{Learner, Term};
use crate::losses::total;
use crate::stages::bundles::Joined;
use crate::stages::cream::{CreamSettings, Ranked};
use crate::stages::dapo::{DapoSettings, Rewarded};
use crate::stages::sft::{self, SftSettings};

pub const ANSWER_TOKENS: usize = 16;
const PROMPTS: usize = 4;
const SAMPLES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Workload {
    /// Four prompts, each with an answer.
    Sft,
    /// Four prompts, each with two answers, and the reference's log-probabilities.
    Dpo,
    /// One prompt, eight sampled answers, one clipped step.
    Rl,
}

impl Workload {
    /// The answer tokens that follow one prompt.
    pub fn answer_rows(self) -> usize {
        ANSWER_TOKENS * [1, 2, SAMPLES][self as usize]
    }
}

pub struct Bench<'a> {
    pub workload: Workload,
    pub prompt_tokens: usize,
    pub sft: SftSettings,
    pub cream: CreamSettings,
    pub dapo: DapoSettings,
    pub tokenizer: &'a ChatTokenizer,
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub seconds: f64,
    pub tokens: usize,
}

/// Endless real prose, so that answers run as long as they would in use.
pub fn prose(encoder: &dyn ChatEncoder) -> Result<impl Iterator<Item = u32> + use<>> {
    let text: String =
        ragwell_task::gate::anchors().iter().map(|anchor| format!("{} ", anchor.contexts[0].text)).collect();
    Ok(encoder.encode_text(&text)?.into_iter().cycle())
}

impl Bench<'_> {
    /// The median of `steps` steps, after one to warm up. `observe` is told each step's number.
    pub fn run(
        &self,
        mut learner: Learner,
        steps: usize,
        mut observe: impl FnMut(usize) -> Result<()>,
    ) -> Result<Timing> {
        let mut text = prose(self.tokenizer)?;
        let mut group = |answers: usize| Group {
            images: Vec::new(),
            prompt: text.by_ref().take(self.prompt_tokens).collect(),
            answers: (0..answers).map(|_| text.by_ref().take(ANSWER_TOKENS).collect()).collect(),
        };
        let (reference, mut timings) = (learner.adapter.clone(), Vec::new());
        for step in 0..=steps {
            let start = Instant::now();
            let (terms, learning_rate) = match self.workload {
                Workload::Sft => {
                    let joined = |_| Joined { group: group(1), starts: vec![0], weights: vec![1.0] };
                    (sft::terms((0..PROMPTS).map(joined).collect(), 0.0), self.sft.learning_rate)
                }
                Workload::Dpo => {
                    let rank = |decoder: &mut dyn Decoder, group: Group| {
                        let reference = decoder.log_probs(&group)?.iter().map(|answer| total(answer)).collect();
                        Ok(Ranked { group, reference, chosen: 0, rejected: 1, from_person: false })
                    };
                    let pairs: Vec<_> =
                        learner.under(&reference, |decoder| (0..PROMPTS).map(|_| rank(decoder, group(2))).collect())?;
                    (self.cream.terms(&pairs, 1.0), self.cream.learning_rate)
                }
                Workload::Rl => (self.sampled_terms(&mut learner, &group(0).prompt)?, self.dapo.learning_rate),
            };
            let done = learner.step(&terms, learning_rate)?;
            timings.push(Timing { seconds: start.elapsed().as_secs_f64(), tokens: done.tokens });
            observe(step)?;
        }
        timings[1..].sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let (low, high) = (timings[steps.div_ceil(2)], timings[steps / 2 + 1]);
        Ok(Timing { seconds: (low.seconds + high.seconds) / 2.0, tokens: (low.tokens + high.tokens) / 2 })
    }

    /// The reward is the answer's length.
    fn sampled_terms(&self, learner: &mut Learner, prompt: &[u32]) -> Result<Vec<Term>> {
        let settings = DapoSettings { samples: SAMPLES, sample_tokens: ANSWER_TOKENS, ..self.dapo };
        let mut random = ragwell_task::random(0, "bench", learner.steps() as u64);
        let rollout = learner.sample(prompt, &[], settings.sampler(self.tokenizer.end_token()), &mut random)?;
        let lengths = rollout.group.answers.iter().map(|answer| Ok(self.tokenizer.decode(answer)?.len() as f64));
        Ok(settings.terms(vec![Rewarded { rewards: lengths.collect::<Result<_>>()?, rollout, reference: None }]))
    }
}
