//! Several sampled answers to one prompt, from the trainer's own model or from the one that serves.

use std::iter::zip;
use std::path::PathBuf;

use anyhow::Result;
use ragwell_core::Random;
use ragwell_core::sampling::{Drawn, Sampler};
use ragwell_weights::adapter::Adapter;
use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use crate::decoder::{Decoder, Group, Rows};

/// A token that the server all but overlooked must not outweigh the batch.
const MAX_IMPORTANCE: f32 = 2.0;

/// A model that samples faster than the trainer's, but rounds differently.
pub trait Server: Send {
    fn set_adapter(&mut self, adapter: &Adapter) -> Result<()>;

    fn sample(&mut self, prompt: &[u32], images: &[PathBuf], sampler: Sampler, seed: u64) -> Result<Vec<Drawn>>;
}

/// An order for one prompt's answers. It gives the same ones wherever it is carried out.
#[derive(Clone, Serialize, Deserialize)]
pub struct Draw {
    pub prompt: Vec<u32>,
    pub images: Vec<PathBuf>,
    pub sampler: Sampler,
    seed: [u8; 32],
}

impl Draw {
    /// `random` must be unused.
    pub fn new(prompt: &[u32], images: &[PathBuf], sampler: Sampler, random: &Random) -> Self {
        Self { prompt: prompt.into(), images: images.into(), sampler, seed: random.get_seed() }
    }

    pub(crate) fn random(&self) -> Random {
        Random::from_seed(self.seed)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rollout {
    /// An answer that ended by itself includes its end token.
    pub group: Group,
    /// The trainer's own, whatever the temperature and whoever sampled.
    pub log_probs: Vec<Vec<f32>>,
    /// For each token, `min(π_trainer / π_sampler, 2)`.
    pub importance: Vec<Vec<f32>>,
}

impl Rollout {
    /// From the decoder itself, with the prompt computed once.
    pub fn sample(
        decoder: &mut dyn Decoder,
        prompt: &[u32],
        images: &[PathBuf],
        sampler: Sampler,
        random: &mut Random,
    ) -> Result<Self> {
        let (mut rows, mut known) = (Rows::new(prompt, images, sampler.answers)?, 0);
        let (mut drawn, mut open) = (vec![Drawn::default(); sampler.answers], Vec::from_iter(0..sampler.answers));
        while !open.is_empty() {
            let tips: Vec<usize> = open.iter().map(|&answer| rows.tip(answer)).collect();
            let logits = decoder.next_logits(&rows, known, &tips)?;
            known = rows.count();
            for (answer, logits) in zip(std::mem::take(&mut open), logits) {
                if let Some(token) = sampler.extend(&mut drawn[answer], &logits, random) {
                    rows.push(answer, token);
                    open.push(answer);
                }
            }
        }
        let log_probs = drawn.iter().map(|answer| answer.log_probs.clone()).collect();
        Ok(Self::weighted(group(prompt, images, &drawn), log_probs, &drawn))
    }

    /// From answers that another model drew.
    pub fn rescore(decoder: &mut dyn Decoder, prompt: &[u32], images: &[PathBuf], drawn: &[Drawn]) -> Result<Self> {
        let group = group(prompt, images, drawn);
        let log_probs = decoder.log_probs(&group)?;
        Ok(Self::weighted(group, log_probs, drawn))
    }

    fn weighted(group: Group, log_probs: Vec<Vec<f32>>, drawn: &[Drawn]) -> Self {
        let ratio = |(own, sampler): (&f32, &f32)| (own - sampler).exp().min(MAX_IMPORTANCE);
        let importance = zip(&log_probs, drawn).map(|(own, drawn)| zip(own, &drawn.log_probs).map(ratio).collect());
        Self { importance: importance.collect(), group, log_probs }
    }
}

fn group(prompt: &[u32], images: &[PathBuf], drawn: &[Drawn]) -> Group {
    Group {
        prompt: prompt.into(),
        images: images.into(),
        answers: drawn.iter().map(|answer| answer.tokens.clone()).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn importance_is_the_ratio_of_probabilities_up_to_two() {
        let drawn = [Drawn { tokens: vec![1, 2, 3], log_probs: [0.4, 0.2, 0.1].map(f32::ln).into() }];
        let rollout = Rollout::weighted(group(&[0], &[], &drawn), vec![[0.1, 0.3, 0.9].map(f32::ln).into()], &drawn);
        assert!(zip(&rollout.importance[0], [0.25, 1.5, 2.0]).all(|(found, expected)| (found - expected).abs() < 1e-6));
    }
}
