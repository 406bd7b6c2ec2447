//! Choosing the next token from logits.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::hashing::Random;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sampling {
    pub temperature: f32,
    pub top_p: f32,
}

/// The likeliest token; the first among equals.
pub fn greedy(logits: &[f32]) -> u32 {
    let top = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    logits.iter().position(|&logit| logit == top).unwrap_or(0) as u32
}

/// What turns logits into log-probabilities, when it is subtracted from them.
pub fn log_sum_exp(logits: &[f32]) -> f32 {
    let top = logits[greedy(logits) as usize];
    // Tokens this unlikely have no weight in f32.
    let weights = logits.iter().filter(|&&logit| logit > top - 20.0).map(|logit| (logit - top).exp());
    top + weights.sum::<f32>().ln()
}

impl Sampling {
    pub fn draw(&self, logits: &[f32], random: &mut Random) -> u32 {
        let top = logits[greedy(logits) as usize];
        // Tokens this unlikely have no weight in f32, and leaving them out spares most of the sort.
        let floor = top - 20.0 * self.temperature;
        let mut weights: Vec<(u32, f32)> = (0..)
            .zip(logits)
            .filter(|&(_, &logit)| logit >= floor)
            .map(|(token, &logit)| (token, ((logit - top) / self.temperature).exp()))
            .collect();
        let mut total: f32 = weights.iter().map(|&(_, weight)| weight).sum();
        if self.top_p < 1.0 {
            weights.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
            let wanted = std::mem::take(&mut total) * self.top_p;
            weights.retain(|&(_, weight)| {
                let needed = total < wanted;
                total += if needed { weight } else { 0.0 };
                needed
            });
        }
        let mut left = random.random::<f32>() * total;
        let drawn = weights.iter().find(|&&(_, weight)| {
            left -= weight;
            left < 0.0
        });
        drawn.map_or_else(|| greedy(logits), |&(token, _)| token)
    }
}

/// How to draw several answers to one prompt.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sampler {
    pub sampling: Sampling,
    pub answers: usize,
    pub max_tokens: usize,
    pub end_token: u32,
}

/// A sampled answer. One that ended by itself includes its end token.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Drawn {
    pub tokens: Vec<u32>,
    /// The sampling model's own, whatever the temperature.
    pub log_probs: Vec<f32>,
}

impl Sampler {
    /// Adds a token to the answer, and returns it if the answer goes on.
    pub fn extend(&self, answer: &mut Drawn, logits: &[f32], random: &mut Random) -> Option<u32> {
        let token = self.sampling.draw(logits, random);
        answer.tokens.push(token);
        answer.log_probs.push(logits[token as usize] - log_sum_exp(logits));
        (token != self.end_token && answer.tokens.len() < self.max_tokens).then_some(token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(sampling: Sampling) -> [f32; 3] {
        let (logits, mut random) = ([0.1f32.ln(), 0.6f32.ln(), 0.3f32.ln()], crate::random(1, "test", 0));
        let mut shares = [0.0; 3];
        (0..10_000).for_each(|_| shares[sampling.draw(&logits, &mut random) as usize] += 1e-4);
        shares
    }

    #[test]
    fn draws_follow_temperature_and_top_p() {
        for (temperature, top_p, expected) in
            [(1.0, 1.0, [0.1, 0.6, 0.3]), (1.0, 0.8, [0.0, 0.667, 0.333]), (0.5, 1.0, [0.022, 0.783, 0.196])]
        {
            let found = shares(Sampling { temperature, top_p });
            assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.015), "{found:?} for {expected:?}");
        }
    }
}
