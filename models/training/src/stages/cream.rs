//! Stage `cream`: one round of DPO on the model's own answers, trusted as far as two versions of it rank them alike.

use std::iter::zip;

use anyhow::Result;
use ragwell_task::examples::Example;
use ragwell_task::metrics;
use ragwell_task::sampling::{Sampler, Sampling};
use ragwell_weights::adapter::Adapter;
use ragwell_weights::tokenizer::ChatTokenizer;
use serde::{Deserialize, Serialize};

use super::Data;
use super::merit::Merit;
use crate::decoder::Group;
use crate::learner::{Learner, Term};
use crate::losses::{Preference, total};
use crate::rollout::Rollout;
use crate::step_loop::{Stage, Summary, Work};

/// Sampling and scoring stop at this share of the stage's time, to leave the rest for steps.
const SAMPLING_SHARE: f64 = 0.55;
/// From this F1 on, a sample only repeats the answer that a person rated.
const REPEATS: f64 = 0.5;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CreamSettings {
    pub learning_rate: f64,
    pub prompts: usize,
    pub batch: usize,
    pub samples: usize,
    pub sample_tokens: usize,
    pub temperature: f32,
    pub top_p: f32,
    pub beta: f64,
    pub kl_weight: f64,
}

impl CreamSettings {
    pub(crate) fn terms(&self, batch: &[Ranked], consistency: f64) -> Vec<Term> {
        let (beta, kl_weight, weight) = (self.beta, self.kl_weight, 1.0 / batch.len() as f64);
        let term = |Ranked { group, reference, chosen, rejected, from_person }| {
            let consistency = if from_person { 1.0 } else { consistency };
            Term {
                group,
                objective: Box::new(Preference { reference, chosen, rejected, consistency, beta, kl_weight, weight }),
            }
        };
        batch.iter().cloned().map(term).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ranked {
    pub group: Group,
    /// Each answer's log-probability at the start of the round. Being stored, it cannot drift with the policy.
    pub reference: Vec<f64>,
    pub chosen: usize,
    pub rejected: usize,
    pub from_person: bool,
}

pub struct Cream<'a> {
    pub data: Data<'a>,
    pub settings: CreamSettings,
    pub tokenizer: &'a ChatTokenizer,
    /// The model before the one that the round starts from.
    pub previous: &'a Adapter,
}

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    prompts_sampled: usize,
    sampling_done: bool,
    ranked: Vec<Ranked>,
    /// Kendall's τ for each prompt that the model ranked itself.
    taus: Vec<f64>,
}

impl State {
    fn consistency(&self) -> Option<f64> {
        (!self.taus.is_empty()).then(|| (self.taus.iter().sum::<f64>() / self.taus.len() as f64 + 1.0) / 2.0)
    }
}

impl Cream<'_> {
    fn planned_prompts(&self) -> usize {
        self.settings.prompts.min(self.data.examples.len())
    }

    /// Those that a person rated come first, since time may run out.
    fn prompt(&self, position: usize) -> &Example {
        let mut order = self.data.order("cream", self.data.examples.len(), 0);
        order.sort_by_key(|&index| !is_rated(&self.data.examples[index]));
        &self.data.examples[order[position]]
    }

    fn sample(&self, position: usize, learner: &mut Learner) -> Result<(Rollout, Vec<String>)> {
        let CreamSettings { temperature, top_p, samples, sample_tokens, .. } = self.settings;
        let (sampling, end_token) = (Sampling { temperature, top_p }, self.tokenizer.end_token());
        let sampler = Sampler { sampling, answers: samples, max_tokens: sample_tokens, end_token };
        let mut random = ragwell_task::random(self.data.seed, "cream samples", position as u64);
        let rollout = learner.sample(&self.prompt(position).prompt, sampler, &mut random)?;
        let texts = rollout.group.answers.iter().map(|answer| self.tokenizer.decode(answer)).collect::<Result<_>>()?;
        Ok((rollout, texts))
    }

    /// A person's pair. If they rated one answer only, the other is the best or the worst sample that differs from it.
    fn rated_pair(&self, position: usize, learner: &mut Learner) -> Result<Option<Ranked>> {
        let example = self.prompt(position);
        let (mut liked, mut disliked) = (example.preferred.then(|| example.target.clone()), example.disliked.clone());
        if let (Some(rated), None) | (None, Some(rated)) = (&liked, &disliked) {
            let (rated, (rollout, texts)) = (self.tokenizer.decode(rated)?, self.sample(position, learner)?);
            let mut others: Vec<_> = (0..texts.len())
                .filter(|&n| metrics::f1(&texts[n], &rated) < REPEATS)
                .map(|n| {
                    (Merit::of(&texts[n], mean(&rollout.log_probs[n]), &texts, example), &rollout.group.answers[n])
                })
                .collect();
            others.sort_by(|a, b| a.0.compare(&b.0));
            disliked = disliked.or(others.first().map(|(_, worst)| worst.to_vec()));
            liked = liked.or(others.last().filter(|(merit, _)| merit.supported).map(|(_, best)| best.to_vec()));
        }
        let Some((liked, disliked)) = liked.zip(disliked).filter(|(liked, disliked)| liked != disliked) else {
            return Ok(None);
        };
        let group = Group { prompt: example.prompt.clone(), answers: vec![liked, disliked] };
        let reference = learner.decoder().log_probs(&group)?.iter().map(|answer| total(answer)).collect();
        Ok(Some(Ranked { group, reference, chosen: 0, rejected: 1, from_person: true }))
    }

    /// The prompt's ranked answers, and Kendall's τ between the two models; `None` if it has only one answer.
    fn rank(&self, position: usize, learner: &mut Learner) -> Result<Option<(Ranked, f64)>> {
        let (example, (rollout, texts)) = (self.prompt(position), self.sample(position, learner)?);
        let distinct: Vec<usize> = (0..texts.len()).filter(|&n| !texts[..n].contains(&texts[n])).collect();
        if distinct.len() < 2 {
            return Ok(None);
        }
        let answers = distinct.iter().map(|&n| rollout.group.answers[n].clone()).collect();
        let group = Group { prompt: rollout.group.prompt, answers };
        let now: Vec<f64> = distinct.iter().map(|&n| mean(&rollout.log_probs[n])).collect();
        let before: Vec<f64> =
            learner.under(self.previous, |decoder| decoder.log_probs(&group))?.iter().map(|one| mean(one)).collect();

        let merits: Vec<_> =
            zip(&distinct, &now).map(|(&n, &own)| Merit::of(&texts[n], own, &texts, example)).collect();
        let mut order: Vec<usize> = (0..distinct.len()).collect();
        order.sort_by(|&a, &b| merits[a].compare(&merits[b]));
        let reference = distinct.iter().map(|&n| total(&rollout.log_probs[n])).collect();
        Ok(Some((
            Ranked { group, reference, chosen: order[order.len() - 1], rejected: order[0], from_person: false },
            kendall_tau(&now, &before),
        )))
    }
}

impl Stage for Cream<'_> {
    type State = State;

    fn progress(&self, state: &State, steps: usize) -> f64 {
        match state.sampling_done {
            false => 0.4 * state.prompts_sampled as f64 / self.planned_prompts() as f64,
            true => 0.4 + 0.6 * steps as f64 / state.ranked.len().div_ceil(self.settings.batch).max(1) as f64,
        }
    }

    fn advance(&self, state: &mut State, learner: &mut Learner, spent: f64) -> Result<Work> {
        if !state.sampling_done {
            if is_rated(self.prompt(state.prompts_sampled)) {
                state.ranked.extend(self.rated_pair(state.prompts_sampled, learner)?);
            } else if let Some((ranked, tau)) = self.rank(state.prompts_sampled, learner)? {
                state.ranked.push(ranked);
                state.taus.push(tau);
            }
            state.prompts_sampled += 1;
            state.sampling_done = state.prompts_sampled == self.planned_prompts() || spent > SAMPLING_SHARE;
            if state.sampling_done && state.consistency().is_some_and(|consistency| consistency <= 0.5) {
                state.ranked.retain(|ranked| ranked.from_person);
            }
            return Ok(Work::Prepared);
        }
        let Some(batch) = state.ranked.chunks(self.settings.batch).nth(learner.steps()) else {
            return Ok(Work::Finished);
        };
        let terms = self.settings.terms(batch, state.consistency().unwrap_or(1.0));
        Ok(Work::Stepped(learner.step(&terms, self.settings.learning_rate)?))
    }

    fn report(&self, state: &State, summary: &mut Summary) {
        summary.consistency = state.consistency();
        match summary.consistency {
            _ if !state.sampling_done => {}
            None if state.ranked.is_empty() => summary.note = Some("no prompt drew two different answers".into()),
            Some(consistency) if consistency <= 0.5 => {
                summary.note = Some(format!(
                    "its consistency is {consistency:.2}: the model's rankings are no better than chance"
                ));
            }
            _ => {}
        }
    }
}

fn is_rated(example: &Example) -> bool {
    example.preferred || example.disliked.is_some()
}

fn mean(log_probs: &[f32]) -> f64 {
    total(log_probs) / log_probs.len() as f64
}

/// A tie counts 0.
fn kendall_tau(a: &[f64], b: &[f64]) -> f64 {
    let sign = |difference: f64| f64::from(difference > 0.0) - f64::from(difference < 0.0);
    let pairs = (0..a.len()).flat_map(|i| (0..i).map(move |j| (i, j)));
    pairs.map(|(i, j)| sign(a[i] - a[j]) * sign(b[i] - b[j])).sum::<f64>() / (a.len() * (a.len() - 1) / 2) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn worked_values_of_tau() {
        assert_eq!(kendall_tau(&[1.0, 2.0, 3.0, 4.0, 5.0], &[1.0, 3.0, 2.0, 5.0, 4.0]), 0.6);
        assert_eq!(kendall_tau(&[1.0, 2.0], &[7.0, 7.0]), 0.0);
    }
}
