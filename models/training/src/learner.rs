//! An adapter being trained: its model, its optimizer and the one way it changes.

use std::cmp::Reverse;

use anyhow::{Context, Result, ensure};
use ragwell_core::Broken;
use ragwell_weights::adapter::Adapter;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::decoder::Group;
use crate::dropout::Mask;
use crate::losses::Goal;
use crate::optimizer::{self, AdamW, OptimizerSettings};
use crate::policy::{LogProbs, Policy};
use crate::rollout::{Draw, Rollout};

/// One prompt's part of a step's loss. Its weights are set from the whole batch, so parts need only be added.
#[derive(Clone, Serialize, Deserialize)]
pub struct Term {
    pub group: Group,
    pub goal: Goal,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub loss: f64,
    /// Prompt and answer tokens trained on.
    pub tokens: usize,
}

pub struct Learner {
    pub(crate) policy: Box<dyn Policy>,
    pub(crate) adapter: Adapter,
    pub(crate) optimizer: AdamW,
    /// An adapter that the stage compares with, or may go back to.
    pub(crate) earlier: Option<Adapter>,
    gradient: Vec<f32>,
}

impl Learner {
    pub fn new(mut policy: Box<dyn Policy>, adapter: Adapter, settings: OptimizerSettings) -> Result<Self> {
        policy.set_adapter(&adapter)?;
        let length = adapter.values().len();
        Ok(Self {
            policy,
            adapter,
            optimizer: AdamW::new(length, settings),
            earlier: None,
            gradient: vec![0.0; length],
        })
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

    pub(crate) fn earlier_log_probs(&mut self, groups: &[Group]) -> Result<Vec<LogProbs>> {
        let earlier = self.earlier.take().context("there is no earlier adapter to compare with")?;
        let found = self.log_probs_under(&earlier, groups);
        self.earlier = Some(earlier);
        found
    }

    pub(crate) fn base_log_probs(&mut self, groups: &[Group]) -> Result<Vec<LogProbs>> {
        self.log_probs_under(&self.adapter.scaled(0.0), groups)
    }

    /// With another adapter on the same frozen weights.
    pub(crate) fn log_probs_under(&mut self, other: &Adapter, groups: &[Group]) -> Result<Vec<LogProbs>> {
        if groups.is_empty() {
            return Ok(Vec::new());
        }
        self.policy.set_adapter(other)?;
        let found = self.policy.log_probs(groups);
        self.policy.set_adapter(&self.adapter)?;
        found
    }

    /// Samples under the adapter as it is now.
    pub fn sample(&mut self, draws: &[Draw]) -> Result<Vec<Option<Rollout>>> {
        let rollouts = self.policy.sample(&self.adapter, self.optimizer.steps, draws)?;
        let is_finite = |rollout: &Rollout| rollout.log_probs.iter().flatten().all(|log_prob| log_prob.is_finite());
        ensure!(
            rollouts.iter().flatten().all(is_finite),
            self.breakdown("a sampled answer's probability is not a number")
        );
        Ok(rollouts)
    }

    pub fn steps(&self) -> usize {
        self.optimizer.steps
    }

    pub fn kernels(&self) -> &'static str {
        self.policy.name()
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
        further: impl FnOnce(&mut dyn Policy, &mut [f32]) -> Result<f64>,
    ) -> Result<Step> {
        if let Some(mask) = &mask {
            let mut masked = self.adapter.clone();
            mask.apply(masked.values_mut());
            self.policy.set_adapter(&masked)?;
        }
        self.gradient.par_chunks_mut(1 << 16).for_each(|chunk| chunk.fill(0.0));
        // The longest first, so that several machines end at about the same time.
        let mut terms = terms.to_vec();
        terms.sort_by_key(|term| Reverse(term.group.tokens()));
        let loss =
            self.policy.add_gradients(&terms, &mut self.gradient)? + further(&mut *self.policy, &mut self.gradient)?;
        mask.iter().for_each(|mask| mask.apply(&mut self.gradient));
        let norm = optimizer::norm(&self.gradient);
        ensure!(
            loss.is_finite() && norm.is_finite(),
            self.breakdown(&format!("the loss is {loss} and the gradient's norm is {norm}"))
        );
        self.optimizer.update(self.adapter.values_mut(), &self.gradient, norm, learning_rate as f32);
        self.policy.set_adapter(&self.adapter)?;
        Ok(Step { loss, tokens: terms.iter().map(|term| term.group.tokens()).sum() })
    }
}
