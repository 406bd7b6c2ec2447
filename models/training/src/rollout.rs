//! Samples several answers to one prompt from the trainer's own model, with the prompt computed once.

use anyhow::Result;
use ragwell_task::Random;
use ragwell_task::sampling::Sampling;
use serde::{Deserialize, Serialize};

use crate::decoder::{Decoder, Group, Rows};

#[derive(Clone, Copy, Debug)]
pub struct Sampler {
    pub sampling: Sampling,
    pub answers: usize,
    pub max_tokens: usize,
    pub end_token: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rollout {
    /// An answer that ended by itself includes its end token.
    pub group: Group,
    /// The model's own, whatever the temperature.
    pub log_probs: Vec<Vec<f32>>,
}

impl Sampler {
    pub fn sample(&self, decoder: &mut dyn Decoder, prompt: &[u32], random: &mut Random) -> Result<Rollout> {
        let (mut rows, mut known) = (Rows::new(prompt, self.answers)?, 0);
        let (mut answers, mut log_probs) = (vec![Vec::new(); self.answers], vec![Vec::new(); self.answers]);
        let mut open: Vec<usize> = (0..self.answers).collect();
        while !open.is_empty() {
            let tips: Vec<usize> = open.iter().map(|&answer| rows.tip(answer)).collect();
            let logits = decoder.next_logits(&rows, known, &tips)?;
            known = rows.count();
            for (answer, logits) in std::mem::take(&mut open).into_iter().zip(logits) {
                let token = self.sampling.draw(&logits, random);
                answers[answer].push(token);
                log_probs[answer].push(log_prob(&logits, token));
                if token != self.end_token && answers[answer].len() < self.max_tokens {
                    rows.push(answer, token);
                    open.push(answer);
                }
            }
        }
        Ok(Rollout { group: Group { prompt: prompt.into(), answers }, log_probs })
    }
}

fn log_prob(logits: &[f32], token: u32) -> f32 {
    let top = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let total: f64 = logits.iter().map(|logit| f64::from((logit - top).exp())).sum();
    logits[token as usize] - top - total.ln() as f32
}
