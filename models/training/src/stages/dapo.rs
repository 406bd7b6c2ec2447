//! Stage `dapo` (DS-DAPO): sample a batch once, keep the prompts that teach something, and take clipped steps.

use anyhow::Result;
use ragwell_task::metrics::Outcome;
use ragwell_task::prompt::is_refusal;
use ragwell_task::sampling::{Sampler, Sampling};
use ragwell_weights::tokenizer::ChatTokenizer;
use serde::{Deserialize, Serialize};

use super::Data;
use crate::learner::{Learner, Term};
use crate::losses::Clipped;
use crate::rollout::Rollout;
use crate::step_loop::{Stage, Summary, Work};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DapoSettings {
    pub learning_rate: f64,
    pub epochs: usize,
    pub prompts: usize,
    pub batch: usize,
    pub samples: usize,
    pub sample_tokens: usize,
    pub reward_threshold: f64,
    pub clip_low: f64,
    pub clip_high: f64,
}

impl DapoSettings {
    pub(crate) fn sampler(&self, end_token: u32) -> Sampler {
        let sampling = Sampling { temperature: 1.0, top_p: 1.0 };
        Sampler { sampling, answers: self.samples, max_tokens: self.sample_tokens, end_token }
    }

    /// The mean over all of the mini-batch's tokens.
    pub(crate) fn terms(&self, batch: Vec<Rewarded>) -> Vec<Term> {
        let weight = 1.0 / batch.iter().map(|one| one.rollout.group.answer_tokens()).sum::<usize>() as f64;
        let term = |Rewarded { rollout, rewards }| {
            let (old, importance, advantages) = (rollout.log_probs, rollout.importance, advantages(&rewards));
            let objective = Clipped { old, importance, advantages, low: self.clip_low, high: self.clip_high, weight };
            Term { group: rollout.group, objective: Box::new(objective) }
        };
        batch.into_iter().map(term).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rewarded {
    pub rollout: Rollout,
    pub rewards: Vec<f64>,
}

pub struct Dapo<'a> {
    pub data: Data<'a>,
    pub settings: DapoSettings,
    pub tokenizer: &'a ChatTokenizer,
}

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    prompts_sampled: usize,
    reward_sum: f64,
    /// The batch that is being sampled.
    sampled: Vec<Rewarded>,
    /// What is left of the batch that is being trained on.
    queued: Vec<Rewarded>,
}

impl Dapo<'_> {
    fn planned_prompts(&self) -> usize {
        self.data.examples.len() * self.settings.epochs
    }

    fn sample(&self, position: usize, learner: &mut Learner) -> Result<Rewarded> {
        let example = self.data.at("dapo", position);
        let mut random = ragwell_task::random(self.data.seed, "dapo samples", position as u64);
        let sampler = self.settings.sampler(self.tokenizer.end_token());
        let rollout = learner.sample(&example.prompt, sampler, &mut random)?;
        let reward = |answer: &Vec<u32>| {
            Ok(reward(&self.tokenizer.decode(answer)?, &example.references, self.settings.reward_threshold))
        };
        Ok(Rewarded { rewards: rollout.group.answers.iter().map(reward).collect::<Result<_>>()?, rollout })
    }
}

impl Stage for Dapo<'_> {
    type State = State;

    fn progress(&self, state: &State, _steps: usize) -> f64 {
        state.prompts_sampled as f64 / self.planned_prompts() as f64
    }

    fn advance(&self, state: &mut State, learner: &mut Learner, _spent: f64) -> Result<Work> {
        let DapoSettings { prompts, batch, learning_rate, .. } = self.settings;
        if !state.queued.is_empty() {
            let terms = self.settings.terms(state.queued.drain(..batch).collect());
            return Ok(Work::Stepped(learner.step(&terms, learning_rate)?));
        }
        if state.prompts_sampled == self.planned_prompts() {
            return Ok(Work::Finished);
        }
        let sampled = self.sample(state.prompts_sampled, learner)?;
        state.prompts_sampled += 1;
        state.reward_sum += mean(&sampled.rewards);
        state.sampled.push(sampled);
        if state.sampled.len() == prompts || state.prompts_sampled == self.planned_prompts() {
            let sampled = std::mem::take(&mut state.sampled);
            let rewards: Vec<&[f64]> = sampled.iter().map(|one| &one.rewards[..]).collect();
            state.queued = complete_batch(&rewards, batch).into_iter().map(|index| sampled[index].clone()).collect();
        }
        Ok(Work::Prepared)
    }

    fn report(&self, state: &State, summary: &mut Summary) {
        summary.mean_reward = (state.prompts_sampled > 0).then(|| state.reward_sum / state.prompts_sampled as f64);
        if summary.steps == 0 && summary.note.is_none() {
            summary.note = Some(
                "each prompt's answers all earned the same reward, so there was nothing to learn; run `sft` first"
                    .into(),
            );
        }
    }
}

/// Token F1 if it reaches the threshold; for a question with no references, 1 for a refusal.
fn reward(reply: &str, references: &[String], threshold: f64) -> f64 {
    // Serving treats silence as a refusal, but it should not be taught as one.
    let f1 = if reply.trim().is_empty() { 0.0 } else { Outcome::score(reply, is_refusal(reply), references).f1 };
    if f1 >= threshold { f1 } else { 0.0 }
}

/// The prompts to train on: those whose rewards differ, by falling pass rate, repeated from the top up to a whole
/// number of mini-batches.
fn complete_batch(rewards: &[&[f64]], mini_batch: usize) -> Vec<usize> {
    let mut kept: Vec<usize> =
        (0..rewards.len()).filter(|&n| rewards[n].iter().any(|&one| one != rewards[n][0])).collect();
    kept.sort_by_key(|&n| std::cmp::Reverse(rewards[n].iter().filter(|&&reward| reward > 0.0).count()));
    kept.iter().copied().cycle().take(kept.len().next_multiple_of(mini_batch)).collect()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn advantages(rewards: &[f64]) -> Vec<f64> {
    let centre = mean(rewards);
    let deviation = mean(&rewards.iter().map(|reward| (reward - centre).powi(2)).collect::<Vec<_>>()).sqrt();
    rewards.iter().map(|reward| (reward - centre) / (deviation + 1e-6)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_is_filled_to_whole_mini_batches() {
        for (prompts, expected) in [(413, 448), (448, 448), (3, 64), (0, 0)] {
            assert_eq!(complete_batch(&vec![&[0.0, 1.0][..]; prompts], 64).len(), expected);
        }
    }

    #[test]
    fn equal_rewards_are_dropped_and_the_best_pass_rate_is_repeated_first() {
        let rewards: [&[f64]; 5] = [&[0.0, 0.0, 1.0], &[0.5; 3], &[0.4, 0.9, 1.0], &[0.0; 3], &[0.0, 1.0, 1.0]];
        assert_eq!(complete_batch(&rewards, 4), [2, 4, 0, 2]);
    }

    #[test]
    fn rewards_and_advantages() {
        let hastings = ["Hastings".to_string()];
        assert_eq!(reward("the Battle of Hastings", &hastings, 0.3), 0.5);
        assert_eq!(reward("the Battle of Hastings", &hastings, 0.7), 0.0);
        assert_eq!(reward("The documents do not say.", &hastings, 0.3), 0.0);
        assert_eq!([reward("The documents do not say.", &[], 0.3), reward("", &[], 0.3)], [1.0, 0.0]);
        assert!(
            advantages(&[0.0, 1.0]).iter().zip([-1.0, 1.0]).all(|(found, expected)| (found - expected).abs() < 1e-5)
        );
    }
}
