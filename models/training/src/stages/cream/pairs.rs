//! A prompt's better and worse answer, from a person or from the model's own ranking.

use std::iter::zip;

use anyhow::Result;
use ragwell_task::context_gate::sigmoid;
use ragwell_task::examples::Example;
use ragwell_task::metrics;
use ragwell_task::sampling::Sampling;
use serde::{Deserialize, Serialize};

use super::{Cream, CreamSettings, SelfScore, State};
use crate::decoder::Group;
use crate::learner::Learner;
use crate::losses::total;
use crate::rollout::Rollout;
use crate::stages::merit::Merit;

/// From this F1 on, a sample only repeats the answer that a person rated.
const REPEATS: f64 = 0.5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ranked {
    pub group: Group,
    /// Each answer's log-probability at the start of the round. Being stored, it cannot drift with the policy.
    pub reference: Vec<f64>,
    pub chosen: usize,
    pub rejected: usize,
    pub from_person: bool,
}

impl Cream<'_> {
    fn sample(&self, example: &Example, state: &mut State, learner: &mut Learner) -> Result<(Rollout, Vec<String>)> {
        let CreamSettings { temperature, top_p, samples, sample_tokens, .. } = self.settings;
        let sampler = self.data.sampler(Sampling { temperature, top_p }, samples, sample_tokens);
        let mut random = ragwell_task::random(self.data.seed, "cream samples", state.samples as u64);
        let rollout = learner.sample(&example.prompt, &example.features(), sampler, &mut random)?;
        state.samples += samples;
        state.cut_off += self.data.count_cut_off(&rollout.group);
        self.data.texts(&rollout.group).map(|texts| (rollout, texts))
    }

    /// A person's pair. If they rated one answer only, the other is the best or the worst sample that differs from it.
    pub(super) fn rated_pair(&self, example: &Example, state: &mut State, learner: &mut Learner) -> Result<()> {
        let (mut liked, mut disliked) = (example.preferred.then(|| example.target.clone()), example.disliked.clone());
        if let (Some(rated), None) | (None, Some(rated)) = (&liked, &disliked) {
            let (rated, (rollout, texts)) = (self.data.tokenizer.decode(rated)?, self.sample(example, state, learner)?);
            let merit = |n: usize| Merit::of(&texts[n], mean(&rollout.log_probs[n]).exp(), &texts, example);
            let differing = (0..texts.len()).filter(|&n| metrics::f1(&texts[n], &rated) < REPEATS);
            let mut others = Vec::from_iter(differing.map(|n| (merit(n), &rollout.group.answers[n])));
            others.sort_by(|a, b| a.0.compare(&b.0));
            let best = others.iter().rfind(|(merit, answer)| merit.supported && !self.data.is_cut_off(answer));
            liked = liked.or(best.map(|(_, best)| best.to_vec()));
            disliked = disliked.or(others.first().map(|(_, worst)| worst.to_vec()));
        }
        if let Some((liked, disliked)) = liked.zip(disliked).filter(|(liked, disliked)| liked != disliked) {
            let group =
                Group { prompt: example.prompt.clone(), images: example.features(), answers: vec![liked, disliked] };
            let reference = learner.decoder().log_probs(&group)?.iter().map(|answer| total(answer)).collect();
            state.round.ranked.push(Ranked { group, reference, chosen: 0, rejected: 1, from_person: true });
        }
        Ok(())
    }

    /// Adds the prompt's τ and its pair, unless it drew only one answer.
    pub(super) fn own_pair(&self, example: &Example, state: &mut State, learner: &mut Learner) -> Result<()> {
        let (rollout, texts) = self.sample(example, state, learner)?;
        let distinct: Vec<usize> = (0..texts.len()).filter(|&n| !texts[..n].contains(&texts[n])).collect();
        if distinct.len() < 2 {
            return Ok(());
        }
        let (answers, now): (_, Vec<_>) =
            distinct.iter().map(|&n| (rollout.group.answers[n].clone(), rollout.log_probs[n].clone())).unzip();
        let group = Group { answers, ..rollout.group };
        let before = learner.earlier_log_probs(&group)?;
        let base =
            (self.settings.self_score == SelfScore::Ratio).then(|| learner.base_log_probs(&group)).transpose()?;
        let [own, earlier] = [&now, &before].map(|model| self_scores(model, base.as_deref(), self.settings.beta));
        state.round.taus.push(kendall_tau(&own, &earlier));

        let merits = Vec::from_iter(zip(&distinct, own).map(|(&n, own)| Merit::of(&texts[n], own, &texts, example)));
        let mut order: Vec<usize> = (0..distinct.len()).collect();
        order.sort_by(|&a, &b| merits[a].compare(&merits[b]));
        let (reference, rejected) = (now.iter().map(|answer| total(answer)).collect(), order[0]);
        let is_whole = |n: usize| !self.data.is_cut_off(&group.answers[n]) && !texts[distinct[n]].trim().is_empty();
        if let Some(&chosen) = order[1..].iter().rfind(|&&n| is_whole(n)) {
            state.round.ranked.push(Ranked { group, reference, chosen, rejected, from_person: false });
        }
        Ok(())
    }
}

fn mean(log_probs: &[f32]) -> f64 {
    total(log_probs) / log_probs.len() as f64
}

/// From 0 to 1: each answer's mean probability or, against a `base`, `σ(β·(log M − log M_base))`.
fn self_scores(model: &[Vec<f32>], base: Option<&[Vec<f32>]>, beta: f64) -> Vec<f64> {
    match base {
        Some(base) => zip(model, base).map(|(own, base)| sigmoid(beta * (total(own) - total(base)))).collect(),
        None => model.iter().map(|answer| mean(answer).exp()).collect(),
    }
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
    fn the_paper_s_score_favours_what_the_base_found_unlikely() {
        let (model, base) = ([vec![-0.5, -1.5], vec![-4.0]], [vec![-1.0, -1.0], vec![-14.0]]);
        let near = |found: Vec<f64>, expected: [f64; 2]| zip(found, expected).all(|(a, b)| (a - b).abs() < 1e-6);
        assert!(near(self_scores(&model, None, 0.1), [0.367879, 0.018316]));
        assert!(near(self_scores(&model, Some(&base), 0.1), [0.5, 0.731059]));
    }
}
