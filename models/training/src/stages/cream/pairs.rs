//! A prompt's better and worse answer, from a person or from the model's own ranking.

use std::iter::zip;

use anyhow::Result;
use ragwell_core::context_gate::sigmoid;
use ragwell_core::example::Example;
use ragwell_core::grader::Reward;
use ragwell_core::sampling::Sampling;
use serde::{Deserialize, Serialize};

use super::{Cream, CreamSettings, SelfScore, State};
use crate::decoder::Group;
use crate::learner::Learner;
use crate::losses::total;
use crate::policy::LogProbs;
use crate::rollout::Rollout;
use crate::stages::merit::Merit;
use crate::stages::sampled;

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

/// A prompt's answers, without those that repeat another.
struct Drawn<'a> {
    example: &'a Example,
    group: Group,
    log_probs: LogProbs,
    /// Of all of its samples, and the place there of each of the group's answers.
    texts: Vec<String>,
    distinct: Vec<usize>,
}

impl Cream<'_> {
    fn sample(&self, examples: &[&Example], state: &mut State, learner: &mut Learner) -> Result<Vec<Option<Rollout>>> {
        let CreamSettings { temperature, top_p, samples, sample_tokens, .. } = self.settings;
        let sampler = self.data.sampler(Sampling { temperature, top_p }, samples, sample_tokens);
        let draws = zip((state.samples..).step_by(samples), examples);
        let draws = draws.map(|(index, example)| self.data.draw(example, sampler, "cream samples", index));
        let rollouts = learner.sample(&Vec::from_iter(draws))?;
        state.samples += samples * examples.len();
        state.cut_off += rollouts.iter().flatten().map(|one| self.data.count_cut_off(&one.group)).sum::<usize>();
        Ok(rollouts)
    }

    /// People's pairs.
    pub(super) fn rated_pairs(&self, examples: Vec<&Example>, state: &mut State, learner: &mut Learner) -> Result<()> {
        let is_half = |example: &Example| example.preferred != example.disliked.is_some();
        let halves = Vec::from_iter(examples.iter().copied().filter(|example| is_half(example)));
        let (mut rollouts, mut groups) = (self.sample(&halves, state, learner)?.into_iter(), Vec::new());
        for example in examples {
            let rollout = if is_half(example) { rollouts.next().flatten() } else { None };
            groups.extend(self.rated_pair(example, rollout)?);
        }
        for (log_probs, group) in zip(learner.policy.log_probs(&groups)?, groups) {
            let reference = log_probs.iter().map(|answer| total(answer)).collect();
            state.round.ranked.push(Ranked { group, reference, chosen: 0, rejected: 1, from_person: true });
        }
        Ok(())
    }

    /// If the person rated one answer only, the other is the best or the worst sample that differs from it.
    fn rated_pair(&self, example: &Example, rollout: Option<Rollout>) -> Result<Option<Group>> {
        let (mut liked, mut disliked) = (example.preferred.then(|| example.target.clone()), example.disliked.clone());
        if let Some((rated, rollout)) = liked.as_ref().or(disliked.as_ref()).zip(rollout) {
            let (rated, texts) = (self.data.tokenizer.decode(rated)?, self.data.texts(&rollout.group)?);
            let grader = self.data.grader;
            let merit = |n: usize| Merit::of(&texts[n], mean(&rollout.log_probs[n]).exp(), &texts, example, grader);
            let differing = (0..texts.len()).filter(|&n| grader.f1(&texts[n], &rated) < REPEATS);
            let mut others = Vec::from_iter(differing.map(|n| (merit(n), &rollout.group.answers[n])));
            others.sort_by(|a, b| a.0.compare(&b.0));
            let best = others.iter().rfind(|(merit, answer)| merit.supported && !self.data.is_cut_off(answer));
            liked = liked.or(best.map(|(_, best)| best.to_vec()));
            disliked = disliked.or(others.first().map(|(_, worst)| worst.to_vec()));
        }
        Ok(liked.zip(disliked).filter(|(liked, disliked)| liked != disliked).map(|(liked, disliked)| Group {
            prompt: example.prompt.clone(),
            images: example.features(),
            answers: vec![liked, disliked],
        }))
    }

    /// Adds each prompt's τ and its pair, unless it drew only one answer.
    pub(super) fn own_pairs(&self, examples: Vec<&Example>, state: &mut State, learner: &mut Learner) -> Result<()> {
        let (rollouts, mut drawn) = (self.sample(&examples, state, learner)?, Vec::new());
        for (example, rollout) in sampled(examples, rollouts) {
            let texts = self.data.texts(&rollout.group)?;
            let distinct: Vec<usize> = (0..texts.len()).filter(|&n| !texts[..n].contains(&texts[n])).collect();
            let (answers, log_probs) =
                distinct.iter().map(|&n| (rollout.group.answers[n].clone(), rollout.log_probs[n].clone())).unzip();
            let group = Group { answers, ..rollout.group };
            drawn.extend((distinct.len() > 1).then_some(Drawn { example, group, log_probs, texts, distinct }));
        }
        let groups = Vec::from_iter(drawn.iter().map(|one| one.group.clone()));
        let earlier = learner.earlier_log_probs(&groups)?;
        let bases = (self.settings.self_score == SelfScore::Ratio).then(|| learner.base_log_probs(&groups));
        let mut bases = bases.transpose()?.into_iter().flatten();
        for (drawn, before) in zip(drawn, earlier) {
            let base = bases.next();
            let [own, earlier] =
                [&drawn.log_probs, &before].map(|model| self_scores(model, base.as_deref(), self.settings.beta));
            state.round.taus.push(kendall_tau(&own, &earlier));
            state.round.ranked.extend(self.own_pair(drawn, own));
        }
        Ok(())
    }

    fn own_pair(&self, Drawn { example, group, log_probs, texts, distinct }: Drawn, own: Vec<f64>) -> Option<Ranked> {
        let mut merits = Vec::new();
        for (&sample, own_score) in zip(&distinct, own) {
            merits.push(Merit::of(&texts[sample], own_score, &texts, example, self.data.grader));
        }
        // No passage can support a query, so its result is all there is to rank by.
        let is_checked =
            !example.checked.is_empty() || (self.data.reward == Reward::Worth && !example.target.is_empty());
        let worth = |n: usize| if is_checked { self.data.grader.worth(&texts[distinct[n]], example) } else { 0.0 };
        let mut order: Vec<usize> = (0..distinct.len()).collect();
        order.sort_by(|&a, &b| worth(a).total_cmp(&worth(b)).then(merits[a].compare(&merits[b])));
        let (reference, rejected) = (log_probs.iter().map(|answer| total(answer)).collect(), order[0]);
        let is_whole = |n: usize| !self.data.is_cut_off(&group.answers[n]) && !texts[distinct[n]].trim().is_empty();
        let chosen = *order[1..].iter().rfind(|&&n| is_whole(n))?;
        // Between two answers of equal worth, a preference would only teach a manner.
        let differs = !is_checked || worth(chosen) > worth(rejected);
        differs.then_some(Ranked { group, reference, chosen, rejected, from_person: false })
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
