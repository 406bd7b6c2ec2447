//! Stage `sft`: cross-entropy on the answer tokens and the end token.

use std::iter::zip;

use anyhow::Result;
use ragwell_task::examples::Example;
use ragwell_task::metrics;
use ragwell_task::prompt::is_refusal;
use ragwell_task::sampling::{Sampler, Sampling};
use ragwell_weights::tokenizer::ChatTokenizer;
use serde::{Deserialize, Serialize};

use super::merit::Merit;
use super::{Data, bundles};
use crate::decoder::Group;
use crate::learner::{Learner, Term};
use crate::losses::{AnswerMeans, total};
use crate::step_loop::{Stage, Work};

/// The learning rate falls in a line to this share of its peak.
const FINAL_RATE: f64 = 0.05;
/// For a question without a label: how many answers are drawn, their longest length, and how.
pub const SAMPLES: usize = 4;
pub const SAMPLE_TOKENS: usize = 48;
const SAMPLING: Sampling = Sampling { temperature: 0.7, top_p: 0.9 };
/// The F1 with the reader's answer that the best of them must reach.
const AGREES: f64 = 0.5;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SftSettings {
    pub learning_rate: f64,
    pub warmup_steps: usize,
    pub batch: usize,
    pub epochs: usize,
}

pub struct Sft<'a> {
    data: Data<'a>,
    settings: SftSettings,
    tokenizer: &'a ChatTokenizer,
    bundles: Vec<&'a [Example]>,
    bundles_in_a_step: usize,
    planned_steps: usize,
}

impl<'a> Sft<'a> {
    pub fn new(data: Data<'a>, settings: SftSettings, tokenizer: &'a ChatTokenizer, max_steps: usize) -> Self {
        let bundles = bundles::of(data.examples);
        // At least two, so that no step is about one passage alone.
        let bundles_in_a_step =
            (settings.batch * bundles.len()).div_ceil(data.examples.len().max(1)).max(settings.batch.min(2));
        let planned_steps = (bundles.len() * settings.epochs).div_ceil(bundles_in_a_step).min(max_steps);
        Self { data, settings, tokenizer, bundles, bundles_in_a_step, planned_steps }
    }

    fn learning_rate(&self, step: usize, spent: f64) -> f64 {
        let planned = self.planned_steps as f64;
        // The clock counts only once it is well ahead of the plan, so that a run with time to spare repeats exactly.
        let progress = (step as f64 / planned).max(spent - 1.0 / planned);
        let warmup = ((step + 1) as f64 / (self.settings.warmup_steps + 1) as f64).min(1.0);
        self.settings.learning_rate * warmup * (1.0 - (1.0 - FINAL_RATE) * progress)
    }

    /// The example with the sampled answer that the other samples, the passages and the reader agree with most.
    fn self_labelled(&self, example: &Example, position: usize, learner: &mut Learner) -> Result<Option<Example>> {
        let end_token = self.tokenizer.end_token();
        let sampler = Sampler { sampling: SAMPLING, answers: SAMPLES, max_tokens: SAMPLE_TOKENS, end_token };
        let mut random = ragwell_task::random(self.data.seed, "sft samples", position as u64);
        let rollout = learner.sample(&example.prompt, sampler, &mut random)?;
        let answers = &rollout.group.answers;
        let texts: Vec<String> = answers.iter().map(|answer| self.tokenizer.decode(answer)).collect::<Result<_>>()?;
        let judge = |(text, (tokens, log_probs)): (&String, (&Vec<u32>, &Vec<f32>))| {
            let merit = Merit::of(text, total(log_probs) / log_probs.len() as f64, &texts, example);
            let with_reader = example.references.first().map_or(1.0, |reference| metrics::f1(text, reference));
            let is_sound =
                merit.supported && with_reader >= AGREES && !is_refusal(text) && tokens.ends_with(&[end_token]);
            is_sound.then(|| (merit.score + with_reader, tokens.clone()))
        };
        let best = zip(&texts, zip(answers, &rollout.log_probs)).filter_map(judge).max_by(|a, b| a.0.total_cmp(&b.0));
        Ok(best.map(|(_, target)| Example { target, ..example.clone() }))
    }
}

/// The mean over examples of the mean over their answer tokens, so that a phrase weighs as much as a sentence.
pub(crate) fn terms(bundles: Vec<(Group, Vec<usize>)>) -> Vec<Term> {
    let weight = 1.0 / bundles.iter().map(|(_, starts)| starts.len()).sum::<usize>() as f64;
    bundles
        .into_iter()
        .map(|(group, starts)| Term { group, objective: Box::new(AnswerMeans { weight, starts }) })
        .collect()
}

impl Stage for Sft<'_> {
    /// The batches so far. One that has only unlabelled questions with no sound answer takes no step.
    type State = usize;

    fn progress(&self, batches: &usize, _: usize) -> f64 {
        *batches as f64 / self.planned_steps as f64
    }

    fn advance(&self, batches: &mut usize, learner: &mut Learner, spent: f64) -> Result<Work> {
        let (step, mut joined) = (*batches, Vec::new());
        if step >= self.planned_steps {
            return Ok(Work::Finished);
        }
        for position in step * self.bundles_in_a_step..(step + 1) * self.bundles_in_a_step {
            match *self.data.item("sft", &self.bundles, position) {
                [example] if example.target.is_empty() => {
                    joined.extend(self.self_labelled(example, position, learner)?.map(|own| bundles::join(&[own])));
                }
                bundle => joined.push(bundles::join(bundle)),
            }
        }
        *batches += 1;
        if joined.is_empty() {
            return Ok(Work::Prepared);
        }
        Ok(Work::Stepped(learner.step(&terms(joined), self.learning_rate(step, spent))?))
    }
}
