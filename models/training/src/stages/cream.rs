//! Stage `cream`: one round of DPO on the model's own answers, trusted as far as two versions of it rank them alike.

use std::iter::zip;

use anyhow::Result;
use ragwell_task::examples::Example;
use ragwell_task::prompt::is_refusal;
use ragwell_task::sampling::{Sampler, Sampling};
use ragwell_task::{citations, metrics};
use ragwell_weights::adapter::Adapter;
use ragwell_weights::tokenizer::ChatTokenizer;
use serde::{Deserialize, Serialize};

use super::Data;
use crate::decoder::Group;
use crate::learner::{Learner, Term};
use crate::losses::{Preference, total};
use crate::step_loop::{Stage, Summary, Work};

/// Sampling and scoring stop at this share of the stage's time, to leave the rest for steps.
const SAMPLING_SHARE: f64 = 0.55;
/// An answer with less support than this is never preferred to one with more.
const SUPPORTED: f64 = 0.5;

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
        let term = |Ranked { group, reference, chosen, rejected }| Term {
            group,
            objective: Box::new(Preference { reference, chosen, rejected, consistency, beta, kl_weight, weight }),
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
    tau_sum: f64,
}

impl State {
    fn consistency(&self) -> Option<f64> {
        (!self.ranked.is_empty()).then(|| (self.tau_sum / self.ranked.len() as f64 + 1.0) / 2.0)
    }
}

impl Cream<'_> {
    fn planned_prompts(&self) -> usize {
        self.settings.prompts.min(self.data.examples.len())
    }

    /// The prompt's ranked answers, and Kendall's τ between the two models; `None` if it has only one answer.
    fn rank(&self, position: usize, learner: &mut Learner) -> Result<Option<(Ranked, f64)>> {
        let CreamSettings { temperature, top_p, samples, sample_tokens, .. } = self.settings;
        let (sampling, end_token) = (Sampling { temperature, top_p }, self.tokenizer.end_token());
        let sampler = Sampler { sampling, answers: samples, max_tokens: sample_tokens, end_token };
        let example = self.data.at("cream", position);
        let mut random = ragwell_task::random(self.data.seed, "cream samples", position as u64);
        let rollout = learner.sample(&example.prompt, sampler, &mut random)?;
        let texts: Vec<String> =
            rollout.group.answers.iter().map(|answer| self.tokenizer.decode(answer)).collect::<Result<_>>()?;
        let distinct: Vec<usize> = (0..samples).filter(|&n| !texts[..n].contains(&texts[n])).collect();
        if distinct.len() < 2 {
            return Ok(None);
        }
        let answers = distinct.iter().map(|&n| rollout.group.answers[n].clone()).collect();
        let group = Group { prompt: rollout.group.prompt, answers };
        let mean = |log_probs: &Vec<f32>| total(log_probs) / log_probs.len() as f64;
        let now: Vec<f64> = distinct.iter().map(|&n| mean(&rollout.log_probs[n])).collect();
        let before: Vec<f64> =
            learner.under(self.previous, |decoder| decoder.log_probs(&group))?.iter().map(mean).collect();

        let merits: Vec<_> = zip(&distinct, &now).map(|(&n, &own)| merit(n, own, &texts, example)).collect();
        let mut order: Vec<usize> = (0..distinct.len()).collect();
        order.sort_by(|&a, &b| merits[a].0.cmp(&merits[b].0).then(merits[a].1.total_cmp(&merits[b].1)));
        let reference = distinct.iter().map(|&n| total(&rollout.log_probs[n])).collect();
        Ok(Some((
            Ranked { group, reference, chosen: order[order.len() - 1], rejected: order[0] },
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
            if let Some((ranked, tau)) = self.rank(state.prompts_sampled, learner)? {
                state.ranked.push(ranked);
                state.tau_sum += tau;
            }
            state.prompts_sampled += 1;
            state.sampling_done = state.prompts_sampled == self.planned_prompts() || spent > SAMPLING_SHARE;
            return Ok(Work::Prepared);
        }
        match (state.consistency(), state.ranked.chunks(self.settings.batch).nth(learner.steps())) {
            (Some(consistency), Some(batch)) if consistency > 0.5 => {
                Ok(Work::Stepped(learner.step(&self.settings.terms(batch, consistency), self.settings.learning_rate)?))
            }
            _ => Ok(Work::Finished),
        }
    }

    fn report(&self, state: &State, summary: &mut Summary) {
        summary.consistency = state.consistency();
        match summary.consistency {
            _ if !state.sampling_done => {}
            None => summary.note = Some("no prompt drew two different answers".into()),
            Some(consistency) if consistency <= 0.5 => {
                summary.note = Some(format!(
                    "its consistency is {consistency:.2}: the model's rankings are no better than chance"
                ));
            }
            Some(_) => {}
        }
    }
}

/// Whether an answer is supported, and then the sum of its mean probability, its support and its agreement with
/// the other samples. A refusal claims nothing, so it stands at the threshold.
fn merit(index: usize, mean_log_prob: f64, texts: &[String], example: &Example) -> (bool, f64) {
    let text = &texts[index];
    let support = if !text.trim().is_empty() && is_refusal(text) {
        SUPPORTED
    } else {
        citations::support(&example.question, text, &example.passages)
    };
    let others = texts.iter().enumerate().filter(|&(other, _)| other != index);
    let agreement = others.map(|(_, other)| metrics::f1(text, other)).sum::<f64>() / (texts.len() - 1) as f64;
    (support >= SUPPORTED, mean_log_prob.exp() + support + agreement)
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

    #[test]
    fn a_confident_and_popular_invention_ranks_under_a_supported_answer() {
        let passages = vec![ragwell_task::Passage { text: "Bay 4 closes at 17:40.".into(), ..Default::default() }];
        let example = Example { question: "Is bay 4 closed at 17:40?".into(), passages, ..Example::default() };
        let texts = ["noon", "noon", "noon", "17:40"].map(String::from);
        assert!(merit(0, 0.0, &texts, &example) < merit(3, -9.0, &texts, &example));
        let texts = ["Yes", "Yes", ragwell_task::prompt::REFUSAL].map(String::from);
        assert!(merit(0, -1.0, &texts, &example) > merit(2, -1.0, &texts, &example));
    }
}
