//! An adapter being trained: its decoder, its optimizer and the one way it changes.

use anyhow::{Result, ensure};
use ragwell_task::Random;
use ragwell_task::sampling::Sampler;
use ragwell_weights::adapter::Adapter;
use rand::RngExt;
use rayon::prelude::*;

use crate::Broken;
use crate::decoder::{Decoder, Group};
use crate::losses::Objective;
use crate::optimizer::{self, AdamW, OptimizerSettings};
use crate::rollout::{Rollout, Server};

/// One prompt's part of a step's loss.
pub struct Term {
    pub group: Group,
    pub objective: Box<dyn Objective>,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub loss: f64,
    /// Prompt and answer tokens trained on.
    pub tokens: usize,
}

pub struct Learner {
    pub(crate) decoder: Box<dyn Decoder>,
    pub(crate) adapter: Adapter,
    pub(crate) optimizer: AdamW,
    gradient: Vec<f32>,
    /// With the step whose adapter it has.
    server: Option<(Box<dyn Server>, Option<usize>)>,
}

impl Learner {
    pub fn new(mut decoder: Box<dyn Decoder>, adapter: Adapter, settings: OptimizerSettings) -> Result<Self> {
        decoder.set_adapter(&adapter)?;
        let length = adapter.values().len();
        Ok(Self {
            decoder,
            adapter,
            optimizer: AdamW::new(length, settings),
            gradient: vec![0.0; length],
            server: None,
        })
    }

    /// Answers will be sampled by `server`, and not by the decoder.
    pub fn sampling_through(self, server: Box<dyn Server>) -> Self {
        Self { server: Some((server, None)), ..self }
    }

    /// Samples under the adapter as it is now.
    pub fn sample(&mut self, prompt: &[u32], sampler: Sampler, random: &mut Random) -> Result<Rollout> {
        let Some((server, served_step)) = &mut self.server else {
            return Rollout::sample(&mut *self.decoder, prompt, sampler, random);
        };
        if *served_step != Some(self.optimizer.steps) {
            server.set_adapter(&self.adapter)?;
            *served_step = Some(self.optimizer.steps);
        }
        Rollout::rescore(&mut *self.decoder, prompt, &server.sample(prompt, sampler, random.random())?)
    }

    pub fn steps(&self) -> usize {
        self.optimizer.steps
    }

    pub fn decoder(&mut self) -> &mut dyn Decoder {
        &mut *self.decoder
    }

    /// Lends the decoder with another adapter on the same frozen weights.
    pub fn under<T>(&mut self, other: &Adapter, work: impl FnOnce(&mut dyn Decoder) -> Result<T>) -> Result<T> {
        self.decoder.set_adapter(other)?;
        let result = work(&mut *self.decoder);
        self.decoder.set_adapter(&self.adapter)?;
        result
    }

    /// One update, on the sum of the terms.
    pub fn step(&mut self, terms: &[Term], learning_rate: f64) -> Result<Step> {
        self.gradient.par_chunks_mut(1 << 16).for_each(|chunk| chunk.fill(0.0));
        let loss = self.decoder.add_gradients(terms, &mut self.gradient)?;
        let norm = optimizer::norm(&self.gradient);
        ensure!(
            loss.is_finite() && norm.is_finite(),
            Broken(format!(
                "training broke down at step {}: the loss is {loss} and the gradient's norm is {norm}; lower the \
                 stage's `learning_rate`",
                self.steps() + 1
            ))
        );
        self.optimizer.update(self.adapter.values_mut(), &self.gradient, norm, learning_rate as f32);
        self.decoder.set_adapter(&self.adapter)?;
        Ok(Step { loss, tokens: terms.iter().map(|term| term.group.tokens()).sum() })
    }
}
