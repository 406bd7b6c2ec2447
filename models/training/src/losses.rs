//! Losses, as functions of the answer tokens' log-probabilities.

use std::iter::zip;

use ragwell_core::mean;
use serde::{Deserialize, Serialize};

pub struct Loss {
    pub value: f64,
    /// The derivative by each log-probability.
    pub slopes: Vec<Vec<f32>>,
}

pub trait Objective {
    /// `log_probs` has each token of each answer of one prompt.
    fn loss(&self, log_probs: &[Vec<f32>]) -> Loss;

    /// Label smoothing: this share of each log-probability that it is given is the mean over the vocabulary.
    fn smoothing(&self) -> f32 {
        0.0
    }
}

/// Their sum.
impl<A: Objective, B: Objective> Objective for (A, B) {
    fn loss(&self, log_probs: &[Vec<f32>]) -> Loss {
        let (mut sum, other) = (self.0.loss(log_probs), self.1.loss(log_probs));
        zip(sum.slopes.iter_mut().flatten(), other.slopes.concat()).for_each(|(sum, slope)| *sum += slope);
        Loss { value: sum.value + other.value, ..sum }
    }
}

/// Any objective, as a value that can be sent to another machine.
#[derive(Clone, Serialize, Deserialize)]
pub enum Goal {
    CrossEntropy(CrossEntropy),
    AnswerMeans(AnswerMeans),
    Grounded(Grounded),
    Preference(Preference),
    Clipped(Clipped),
    Anchored((Clipped, Divergence)),
}

impl Goal {
    pub fn objective(&self) -> &dyn Objective {
        match self {
            Self::CrossEntropy(objective) => objective,
            Self::AnswerMeans(objective) => objective,
            Self::Grounded(objective) => objective,
            Self::Preference(objective) => objective,
            Self::Clipped(objective) => objective,
            Self::Anchored(objective) => objective,
        }
    }
}

pub fn total(log_probs: &[f32]) -> f64 {
    log_probs.iter().map(|&log_prob| f64::from(log_prob)).sum()
}

/// `−weight · Σ log π`
#[derive(Clone, Serialize, Deserialize)]
pub struct CrossEntropy {
    pub weight: f64,
}

impl Objective for CrossEntropy {
    fn loss(&self, log_probs: &[Vec<f32>]) -> Loss {
        Loss {
            value: -self.weight * total(&log_probs.concat()),
            slopes: log_probs.iter().map(|answer| vec![-self.weight as f32; answer.len()]).collect(),
        }
    }
}

/// `−Σ weight · mean log π` over answers, each from its token `starts[answer]` on. What comes before is its question.
#[derive(Clone, Serialize, Deserialize)]
pub struct AnswerMeans {
    pub weights: Vec<f64>,
    pub starts: Vec<usize>,
    pub smoothing: f32,
}

impl Objective for AnswerMeans {
    fn loss(&self, log_probs: &[Vec<f32>]) -> Loss {
        let (mut value, mut slopes) = (0.0, Vec::new());
        for (tokens, (&start, weight)) in zip(log_probs, zip(&self.starts, &self.weights)) {
            let weight = weight / (tokens.len() - start) as f64;
            value -= weight * total(&tokens[start..]);
            slopes.push((0..tokens.len()).map(|index| if index < start { 0.0 } else { -weight as f32 }).collect());
        }
        Loss { value, slopes }
    }

    fn smoothing(&self) -> f32 {
        self.smoothing
    }
}

/// `weight · L_LM + consistency_weight · L_consistency`. The first answer is the right one, and the others were
/// sampled. The samples' mean inconsistency has no gradient of its own, so theirs is REINFORCE's, with that mean as
/// the baseline.
#[derive(Clone, Serialize, Deserialize)]
pub struct Grounded {
    pub weight: f64,
    pub consistency_weight: f64,
    /// Each one's inconsistency, and its tokens' importance.
    pub samples: Vec<(f64, Vec<f32>)>,
}

impl Grounded {
    pub fn inconsistency(&self) -> f64 {
        mean(&Vec::from_iter(self.samples.iter().map(|(cost, _)| *cost)))
    }
}

impl Objective for Grounded {
    fn loss(&self, log_probs: &[Vec<f32>]) -> Loss {
        let mut loss =
            AnswerMeans { weights: vec![self.weight], starts: vec![0], smoothing: 0.0 }.loss(&log_probs[..1]);
        let (weight, baseline) = (self.consistency_weight, self.inconsistency());
        for (cost, importance) in &self.samples {
            let slope = (weight * (cost - baseline) / self.samples.len() as f64) as f32;
            loss.slopes.push(importance.iter().map(|importance| slope * importance).collect());
        }
        Loss { value: loss.value + weight * baseline, ..loss }
    }
}

/// CREAM's DPO: `C·softplus(−Δ) + (1 − C)·softplus(Δ) + kl_weight·KL(p_π ‖ p_ref)`, where
/// `Δ = β·(gain(chosen) − gain(rejected))`, `gain = log π − log π_ref`, and `p` is the softmax of `β·log π` over the
/// answers. It is ln 2 while the policy is the reference.
#[derive(Clone, Serialize, Deserialize)]
pub struct Preference {
    /// Each answer's log-probability under the reference.
    pub reference: Vec<f64>,
    pub chosen: usize,
    pub rejected: usize,
    pub consistency: f64,
    pub beta: f64,
    pub kl_weight: f64,
    pub weight: f64,
}

impl Objective for Preference {
    fn loss(&self, log_probs: &[Vec<f32>]) -> Loss {
        let policy: Vec<f64> = log_probs.iter().map(|answer| self.beta * total(answer)).collect();
        let reference: Vec<f64> = self.reference.iter().map(|total| self.beta * total).collect();
        let margin =
            (policy[self.chosen] - reference[self.chosen]) - (policy[self.rejected] - reference[self.rejected]);
        let pair = self.consistency * softplus(-margin) + (1.0 - self.consistency) * softplus(margin);
        let by_margin = 1.0 / (1.0 + (-margin).exp()) - self.consistency;

        let (log_p, log_q) = (log_softmax(&policy), log_softmax(&reference));
        let kl: f64 = zip(&log_p, &log_q).map(|(p, q)| p.exp() * (p - q)).sum();
        let slope = |answer: usize| {
            let side = f64::from(answer == self.chosen) - f64::from(answer == self.rejected);
            let by_kl = log_p[answer].exp() * (log_p[answer] - log_q[answer] - kl);
            self.weight * self.beta * (side * by_margin + self.kl_weight * by_kl)
        };
        Loss {
            value: self.weight * (pair + self.kl_weight * kl),
            slopes: log_probs
                .iter()
                .enumerate()
                .map(|(answer, tokens)| vec![slope(answer) as f32; tokens.len()])
                .collect(),
        }
    }
}

/// DAPO: `−Σ weight · importance · min(ρ·A, clip(ρ, low, high)·A)` over tokens, where `ρ = π / π_old`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Clipped {
    pub old: Vec<Vec<f32>>,
    pub importance: Vec<Vec<f32>>,
    /// These two have one for each answer.
    pub advantages: Vec<f64>,
    pub weights: Vec<f64>,
    pub low: f64,
    pub high: f64,
}

impl Objective for Clipped {
    fn loss(&self, log_probs: &[Vec<f32>]) -> Loss {
        let (mut value, mut slopes) = (0.0, Vec::new());
        for ((new, old), (importance, (advantage, weight))) in
            zip(zip(log_probs, &self.old), zip(&self.importance, zip(&self.advantages, &self.weights)))
        {
            let token = |((new, old), &importance): ((&f32, &f32), &f32)| {
                let (ratio, weight) = (f64::from(new - old).exp(), weight * f64::from(importance));
                let (free, clipped) = (ratio * advantage, ratio.clamp(self.low, self.high) * advantage);
                value -= weight * if free > clipped { clipped } else { free };
                if free > clipped { 0.0 } else { (-weight * free) as f32 }
            };
            slopes.push(zip(zip(new, old), importance).map(token).collect());
        }
        Loss { value, slopes }
    }
}

/// GRPO's estimate of the KL to a reference: `Σ weight · (r − log r − 1)` over tokens, where `r = π_ref / π`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Divergence {
    pub reference: Vec<Vec<f32>>,
    /// One for each answer.
    pub weights: Vec<f64>,
}

impl Objective for Divergence {
    fn loss(&self, log_probs: &[Vec<f32>]) -> Loss {
        let (mut value, mut slopes) = (0.0, Vec::new());
        for ((own, reference), weight) in zip(zip(log_probs, &self.reference), &self.weights) {
            let token = |(own, reference): (&f32, &f32)| {
                let log_ratio = f64::from(reference - own);
                value += weight * (log_ratio.exp_m1() - log_ratio);
                (-weight * log_ratio.exp_m1()) as f32
            };
            slopes.push(zip(own, reference).map(token).collect());
        }
        Loss { value, slopes }
    }
}

pub(crate) fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

pub(crate) fn log_softmax(values: &[f64]) -> Vec<f64> {
    let top = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let log_total = top + values.iter().map(|value| (value - top).exp()).sum::<f64>().ln();
    values.iter().map(|value| value - log_total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn preference(reference: Vec<f64>, kl_weight: f64) -> Preference {
        Preference { reference, chosen: 0, rejected: 1, consistency: 0.8, beta: 0.1, kl_weight, weight: 1.0 }
    }

    fn clipped(old: Vec<Vec<f32>>, advantages: Vec<f64>) -> Clipped {
        let importance = old.iter().map(|answer| vec![1.0; answer.len()]).collect();
        Clipped { weights: vec![1.0; old.len()], old, importance, advantages, low: 0.8, high: 1.28 }
    }

    #[test]
    fn worked_values() {
        let near = |loss: Loss, expected: f64| assert!((loss.value - expected).abs() < 1e-6, "{}", loss.value);
        let ahead = [vec![-1.0, -1.0], vec![-12.0]];
        near(
            AnswerMeans { weights: vec![0.5, 0.25], starts: vec![1, 0], smoothing: 0.0 }
                .loss(&[vec![-9.0, -1.0, -3.0], vec![-4.0]]),
            2.0,
        );
        near(preference(vec![-5.0, -5.0], 0.0).loss(&ahead), 0.513262);
        near(preference(vec![-2.0, -12.0], 0.1).loss(&ahead), std::f64::consts::LN_2);
        // The KL from (0.731059, 0.268941) to a half each is 0.110944.
        near(preference(vec![-5.0, -5.0], 1.0).loss(&ahead), 0.513262 + 0.110944);
        near(clipped(vec![vec![0.0]], vec![1.0]).loss(&[vec![1.5f32.ln()]]), -1.28);
        near(clipped(vec![vec![0.0]], vec![-1.0]).loss(&[vec![0.5f32.ln()]]), 0.8);
        let weighted = Clipped { importance: vec![vec![0.5, 2.0]], ..clipped(vec![vec![0.0; 2]], vec![1.0]) };
        near(weighted.loss(&[vec![0.0, 1.5f32.ln()]]), -0.5 - 2.0 * 1.28);
        // r = 2: 2 − ln 2 − 1.
        near(
            Divergence { reference: vec![vec![0.5f32.ln()]], weights: vec![1.0] }.loss(&[vec![0.25f32.ln()]]),
            0.306853,
        );
    }

    #[test]
    fn the_sample_that_strays_further_than_the_others_is_made_less_likely() {
        let samples = vec![(0.0, vec![1.0]), (0.5, vec![1.0, 2.0])];
        let objective = Grounded { weight: 1.0, consistency_weight: 0.4, samples };
        let loss = objective.loss(&[vec![-1.0, -3.0], vec![-9.0], vec![-9.0, -9.0]]);
        assert!((loss.value - (2.0 + 0.4 * 0.25)).abs() < 1e-9);
        assert_eq!(loss.slopes, [vec![-0.5, -0.5], vec![-0.05], vec![0.05, 0.1]]);
    }

    #[test]
    fn slopes_match_finite_differences() {
        let at = vec![vec![-0.5, -1.0, -2.0], vec![-0.2, -1.0, -3.0], vec![-1.5]];
        let old = vec![vec![-1.0; 3], vec![-1.1; 3], vec![-1.4]];
        let objectives: [&dyn Objective; 5] = [
            &AnswerMeans { weights: vec![0.5, 1.0, 0.25], starts: vec![1, 2, 0], smoothing: 0.0 },
            &(CrossEntropy { weight: 2.0 }, Divergence { reference: old.clone(), weights: vec![0.5, 1.0, 2.0] }),
            &CrossEntropy { weight: 0.25 },
            &preference(vec![-9.0, -2.0, -4.0], 0.7),
            &Clipped { importance: vec![vec![0.7; 3], vec![2.0; 3], vec![1.0]], ..clipped(old, vec![1.0, -0.5, 2.0]) },
        ];
        for objective in objectives {
            let slopes = objective.loss(&at).slopes;
            for (answer, token) in (0..3).flat_map(|answer| (0..at[answer].len()).map(move |token| (answer, token))) {
                let moved = |step: f32| {
                    let mut moved = at.clone();
                    moved[answer][token] += step;
                    objective.loss(&moved).value
                };
                let expected = (moved(1.0 / 512.0) - moved(-1.0 / 512.0)) * 256.0;
                assert!((f64::from(slopes[answer][token]) - expected).abs() < 1e-4, "{slopes:?} for {expected}");
            }
        }
    }
}
