//! An adapter being trained: its decoder, its optimizer and the one way it changes.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ragwell_task::Random;
use ragwell_task::sampling::Sampler;
use ragwell_weights::adapter::Adapter;
use rand::RngExt;
use rayon::prelude::*;

use crate::Broken;
use crate::decoder::{Decoder, Group};
use crate::dropout::Mask;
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
    /// An adapter that the stage compares with, or may go back to.
    pub(crate) earlier: Option<Adapter>,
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
            earlier: None,
            gradient: vec![0.0; length],
            server: None,
        })
    }

    /// Answers will be sampled by `server`, and not by the decoder.
    pub fn sampling_through(self, server: Box<dyn Server>) -> Self {
        Self { server: Some((server, None)), ..self }
    }

    /// With the adapter that came before the one that it starts from.
    pub fn after(self, earlier: Adapter) -> Self {
        Self { earlier: Some(earlier), ..self }
    }

    /// The adapter as it is now becomes the earlier one.
    pub(crate) fn remember(&mut self) {
        self.earlier = None;
        self.earlier = Some(self.adapter.without_gate());
    }

    /// Makes the earlier adapter the result.
    pub(crate) fn go_back(&mut self) {
        self.earlier.iter().for_each(|earlier| self.adapter.values_mut().copy_from_slice(earlier.values()));
    }

    pub(crate) fn earlier_log_probs(&mut self, group: &Group) -> Result<Vec<Vec<f32>>> {
        let earlier = self.earlier.take().context("there is no earlier adapter to compare with")?;
        let found = self.under(&earlier, |decoder| decoder.log_probs(group));
        self.earlier = Some(earlier);
        found
    }

    pub(crate) fn base_log_probs(&mut self, group: &Group) -> Result<Vec<Vec<f32>>> {
        self.under(&self.adapter.scaled(0.0), |decoder| decoder.log_probs(group))
    }

    /// Samples under the adapter as it is now.
    pub fn sample(
        &mut self,
        prompt: &[u32],
        images: &[PathBuf],
        sampler: Sampler,
        random: &mut Random,
    ) -> Result<Rollout> {
        let rollout = self.draw(prompt, images, sampler, random)?;
        let is_finite = rollout.log_probs.iter().flatten().all(|log_prob| log_prob.is_finite());
        ensure!(is_finite, self.breakdown("a sampled answer's probability is not a number"));
        Ok(rollout)
    }

    fn draw(&mut self, prompt: &[u32], images: &[PathBuf], sampler: Sampler, random: &mut Random) -> Result<Rollout> {
        let Some((server, served_step)) = &mut self.server else {
            return Rollout::sample(&mut *self.decoder, prompt, images, sampler, random);
        };
        if *served_step != Some(self.optimizer.steps) {
            server.set_adapter(&self.adapter)?;
            *served_step = Some(self.optimizer.steps);
        }
        Rollout::rescore(&mut *self.decoder, prompt, images, &server.sample(prompt, images, sampler, random.random())?)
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

    fn breakdown(&self, sign: &str) -> Broken {
        Broken(format!("training broke down at step {}: {sign}; lower the stage's `learning_rate`", self.steps() + 1))
    }

    /// One update, on the sum of the terms.
    pub fn step(&mut self, terms: &[Term], learning_rate: f64) -> Result<Step> {
        self.step_through(None, terms, learning_rate, |_, _| Ok(0.0))
    }

    /// `further` returns a loss that is not of one prompt, and adds its gradient.
    pub(crate) fn step_through(
        &mut self,
        mask: Option<Mask>,
        terms: &[Term],
        learning_rate: f64,
        further: impl FnOnce(&mut dyn Decoder, &mut [f32]) -> Result<f64>,
    ) -> Result<Step> {
        if let Some(mask) = &mask {
            let mut masked = self.adapter.clone();
            mask.apply(masked.values_mut());
            self.decoder.set_adapter(&masked)?;
        }
        self.gradient.par_chunks_mut(1 << 16).for_each(|chunk| chunk.fill(0.0));
        let loss =
            self.decoder.add_gradients(terms, &mut self.gradient)? + further(&mut *self.decoder, &mut self.gradient)?;
        mask.iter().for_each(|mask| mask.apply(&mut self.gradient));
        let norm = optimizer::norm(&self.gradient);
        ensure!(
            loss.is_finite() && norm.is_finite(),
            self.breakdown(&format!("the loss is {loss} and the gradient's norm is {norm}"))
        );
        self.optimizer.update(self.adapter.values_mut(), &self.gradient, norm, learning_rate as f32);
        self.decoder.set_adapter(&self.adapter)?;
        Ok(Step { loss, tokens: terms.iter().map(|term| term.group.tokens()).sum() })
    }
}
