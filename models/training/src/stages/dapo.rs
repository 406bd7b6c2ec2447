//! Stage `dapo`: sample a batch of prompts, reward the answers by their labels, and take clipped steps.

use std::iter::zip;

use anyhow::Result;
use ragwell_core::example::Example;
use ragwell_core::grader::Reward;
use ragwell_core::sampling::{Sampler, Sampling};
use serde::{Deserialize, Serialize};

use super::rewards::{advantages, complete_batch, differ, image_reward, reward, worth_reward};
use super::{Data, cut_off_note, mean, sampled};
use crate::learner::{Learner, Term};
use crate::losses::{Clipped, Divergence, Goal};
use crate::mixing::{Cursor, Mixer};
use crate::rollout::Rollout;
use crate::step_loop::{Stage, Summary, Work};

/// DAPO gives up on filling a batch once it has sampled this many.
const MOST_BATCHES: usize = 10;
/// Past this share of the stage's time, a whole batch might never be trained on.
const LATE: f64 = 0.9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Samples a batch once, and repeats the best of the groups that teach something.
    DsDapo,
    /// Samples until a whole batch of groups teaches something.
    Dapo,
    /// Trains on every group, with an even clip, each answer weighing the same, and a pull towards the start.
    Grpo,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DapoSettings {
    pub share: f64,
    pub method: Method,
    pub learning_rate: f64,
    pub epochs: usize,
    pub prompts: usize,
    pub batch: usize,
    pub samples: usize,
    pub sample_tokens: usize,
    pub reward_threshold: f64,
    pub clip_low: f64,
    pub clip_high: f64,
    pub kl_weight: f64,
}

impl DapoSettings {
    pub(crate) fn sampler(&self, end_token: u32) -> Sampler {
        let sampling = Sampling { temperature: 1.0, top_p: 1.0 };
        Sampler { sampling, answers: self.samples, max_tokens: self.sample_tokens, end_token }
    }

    pub(crate) fn terms(&self, batch: Vec<Rewarded>) -> Vec<Term> {
        let (is_grpo, low) = (self.method == Method::Grpo, self.clip_low);
        let tokens: usize = batch.iter().map(|one| one.rollout.group.answer_tokens()).sum();
        let answers: usize = batch.iter().map(|one| one.rewards.len()).sum();
        let weight = |answer: &Vec<u32>| 1.0 / if is_grpo { answers * answer.len() } else { tokens } as f64;
        let term = |Rewarded { rollout: Rollout { group, log_probs: old, importance }, rewards, reference }| {
            let (weights, high) =
                (Vec::from_iter(group.answers.iter().map(weight)), if is_grpo { 2.0 - low } else { self.clip_high });
            let clipped =
                Clipped { old, importance, advantages: advantages(&rewards), low, high, weights: weights.clone() };
            let weights = weights.iter().map(|weight| weight * self.kl_weight).collect();
            let goal = match reference {
                Some(reference) => Goal::Anchored((clipped, Divergence { reference, weights })),
                None => Goal::Clipped(clipped),
            };
            Term { group, goal }
        };
        batch.into_iter().map(term).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rewarded {
    pub rollout: Rollout,
    pub rewards: Vec<f64>,
    /// For GRPO: the log-probabilities under the learner's earlier adapter.
    pub reference: Option<Vec<Vec<f32>>>,
}

/// The groups that teach something.
fn usable(batch: &[Rewarded]) -> usize {
    batch.iter().filter(|one| differ(&one.rewards)).count()
}

pub struct Dapo<'a> {
    data: Data<'a>,
    settings: DapoSettings,
    mixer: Mixer,
}

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    cursor: Cursor,
    prompts_sampled: usize,
    reward_sum: f64,
    cut_off: usize,
    batches: usize,
    empty_batches: usize,
    /// The batch that is being sampled.
    sampled: Vec<Rewarded>,
    /// What is left of the batch that is being trained on, and what that was sampled from.
    queued: Vec<Rewarded>,
    reward: f64,
    groups: usize,
    groups_kept: usize,
}

impl<'a> Dapo<'a> {
    pub fn new(data: Data<'a>, settings: DapoSettings) -> Self {
        Self { data, settings, mixer: Mixer::new(data.examples, data.seed, "dapo", data.grader) }
    }

    fn planned_prompts(&self) -> usize {
        self.data.examples.len() * self.settings.epochs
    }

    /// The fewest prompts that could make the batch whole. No more are sampled together, so that a batch is the same
    /// however many machines sample it.
    fn missing(&self, batch: &[Rewarded]) -> usize {
        let wanted = self.settings.prompts;
        match self.settings.method {
            Method::Dapo => (wanted - usable(batch)).min(MOST_BATCHES * wanted - batch.len()),
            Method::DsDapo | Method::Grpo => wanted - batch.len(),
        }
    }

    fn sample(&self, state: &mut State, learner: &mut Learner) -> Result<()> {
        let first = state.prompts_sampled;
        let count = self.missing(&state.sampled).min(self.planned_prompts() - first).min(learner.policy.width());
        let examples =
            Vec::from_iter((0..count).map(|_| &self.data.examples[self.mixer.draw(&mut state.cursor, None)]));
        let sampler = self.settings.sampler(self.data.tokenizer.end_token());
        let draws = zip(first.., &examples).map(|(index, one)| self.data.draw(one, sampler, "dapo samples", index));
        let rollouts = learner.sample(&Vec::from_iter(draws))?;
        let groups = || Vec::from_iter(rollouts.iter().flatten().map(|rollout| rollout.group.clone()));
        let references = (self.settings.method == Method::Grpo).then(|| learner.earlier_log_probs(&groups()));
        let mut references = references.transpose()?.into_iter().flatten();
        for (example, rollout) in sampled(examples, rollouts) {
            let rewards = self.rewards(example, &rollout, state)?;
            state.reward_sum += mean(&rewards);
            state.sampled.push(Rewarded { rollout, rewards, reference: references.next() });
        }
        state.prompts_sampled += count;
        Ok(())
    }

    fn rewards(&self, example: &Example, rollout: &Rollout, state: &mut State) -> Result<Vec<f64>> {
        let threshold = example.origin.reward_threshold.unwrap_or(self.settings.reward_threshold);
        let mut rewards = Vec::new();
        for (answer, text) in rollout.group.answers.iter().zip(self.data.texts(&rollout.group)?) {
            let is_cut_off = self.data.is_cut_off(answer);
            state.cut_off += usize::from(is_cut_off);
            let earned = if is_cut_off {
                0.0
            } else if self.data.reward == Reward::Worth || !example.checked.is_empty() {
                // A query that differs by one sign has nearly all of the right one's F1.
                worth_reward(&text, example, self.data.grader)
            } else if example.images.is_empty() {
                reward(&text, &example.references, threshold, self.data.grader)
            } else {
                image_reward(&text, &example.references, self.data.grader)
            };
            rewards.push(earned);
        }
        Ok(rewards)
    }

    fn is_whole(&self, batch: &[Rewarded], spent: f64) -> bool {
        self.missing(batch) == 0 || (spent > LATE && usable(batch) >= self.settings.batch)
    }

    fn queue(&self, state: &mut State) {
        let sampled = std::mem::take(&mut state.sampled);
        let rewards: Vec<&[f64]> = sampled.iter().map(|one| &one.rewards[..]).collect();
        let usable = Vec::from_iter((0..sampled.len()).filter(|&n| differ(rewards[n])));
        (state.reward, state.groups, state.groups_kept) = (mean(&rewards.concat()), sampled.len(), usable.len());
        (state.batches, state.empty_batches) =
            (state.batches + 1, state.empty_batches + usize::from(usable.is_empty()));
        let chosen = match self.settings.method {
            Method::DsDapo => complete_batch(&rewards, self.settings.batch),
            Method::Grpo if !usable.is_empty() => (0..sampled.len()).collect(),
            Method::Dapo | Method::Grpo => usable,
        };
        state.queued = chosen.into_iter().map(|index| sampled[index].clone()).collect();
    }
}

impl Stage for Dapo<'_> {
    type State = State;

    fn progress(&self, state: &State) -> f64 {
        state.prompts_sampled as f64 / self.planned_prompts() as f64
    }

    fn advance(&self, state: &mut State, learner: &mut Learner, spent: f64) -> Result<Work> {
        if !state.queued.is_empty() {
            let terms =
                self.settings.terms(state.queued.drain(..self.settings.batch.min(state.queued.len())).collect());
            let facts = vec![
                ("reward", state.reward),
                ("groups", state.groups as f64),
                ("groups_kept", state.groups_kept as f64),
                ("samples", (state.prompts_sampled * self.settings.samples) as f64),
                ("cut_off", state.cut_off as f64),
            ];
            return Ok(Work::Stepped(learner.step(&terms, self.settings.learning_rate)?, facts));
        }
        if state.prompts_sampled == self.planned_prompts() {
            return Ok(Work::Finished);
        }
        if self.settings.method == Method::Grpo && state.prompts_sampled == 0 {
            learner.remember();
        }
        self.sample(state, learner)?;
        if self.is_whole(&state.sampled, spent) || state.prompts_sampled == self.planned_prompts() {
            self.queue(state);
        }
        Ok(Work::Prepared)
    }

    fn report(&self, state: &State, summary: &mut Summary) {
        let State { prompts_sampled, batches, empty_batches: empty, .. } = *state;
        summary.mean_reward = (prompts_sampled > 0).then(|| state.reward_sum / prompts_sampled as f64);
        summary.notes.extend((empty > 0).then(|| {
            match empty == batches {
                true => {
                    "each prompt's answers all earned the same reward, so there was nothing to learn; run `sft` first"
                        .into()
                }
                false => format!("{empty} of {batches} batches had no prompt whose answers earned different rewards"),
            }
        }));
        summary.notes.extend(cut_off_note(state.cut_off, prompts_sampled * self.settings.samples, "earned nothing"));
    }
}
