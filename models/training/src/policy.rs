//! What a learner asks of the model. Each request is for many prompts, so that it can be spread over machines.

use std::iter::zip;

use anyhow::Result;
use ragwell_weights::adapter::Adapter;
use rand::RngExt;

use crate::decoder::{Decoder, Group, Pooling};
use crate::learner::Term;
use crate::rollout::{Draw, Rollout, Server};
use crate::shares;

/// For each answer of a group, each token's log-probability.
pub type LogProbs = Vec<Vec<f32>>;

pub trait Policy: Send {
    /// The kernels that it runs on.
    fn name(&self) -> &'static str;

    /// How many prompts it takes to keep it busy.
    fn width(&self) -> usize;

    /// Must come before any other work.
    fn set_adapter(&mut self, adapter: &Adapter) -> Result<()>;

    /// `adapter` is the one that was set, and `version` changes when it does. A draw gives `None` if it had to be given up.
    fn sample(&mut self, adapter: &Adapter, version: usize, draws: &[Draw]) -> Result<Vec<Option<Rollout>>>;

    fn log_probs(&mut self, groups: &[Group]) -> Result<Vec<LogProbs>>;

    /// Returns the sum of the losses, and adds their gradients to `gradient`, share by share.
    fn add_gradients(&mut self, terms: &[Term], gradient: &mut [f32]) -> Result<f64>;

    fn pool(&mut self, poolings: &[Pooling]) -> Result<Vec<Vec<f32>>>;

    /// Each pooling comes with a loss's slopes by its state.
    fn add_pooled_gradients(&mut self, sloped: &[(Pooling, Vec<f32>)], gradient: &mut [f32]) -> Result<()>;
}

/// A decoder in this process.
pub struct Local {
    decoder: Box<dyn Decoder>,
    /// With the version of the adapter that it has.
    server: Option<(Box<dyn Server>, Option<usize>)>,
}

impl Local {
    /// With a `server`, that samples in the decoder's place.
    pub fn new(decoder: Box<dyn Decoder>, server: Option<Box<dyn Server>>) -> Self {
        Self { decoder, server: server.map(|server| (server, None)) }
    }

    /// The same as `add_gradients` for terms that are one share.
    pub fn add_share(&mut self, terms: &[Term], gradient: &mut [f32]) -> Result<f64> {
        self.decoder.add_gradients(terms, gradient)
    }

    fn draw(&mut self, adapter: &Adapter, version: usize, draw: &Draw) -> Result<Rollout> {
        let (Draw { prompt, images, sampler, .. }, mut random) = (draw, draw.random());
        let Some((server, served)) = &mut self.server else {
            return Rollout::sample(&mut *self.decoder, prompt, images, *sampler, &mut random);
        };
        if *served != Some(version) {
            server.set_adapter(adapter)?;
            *served = Some(version);
        }
        Rollout::rescore(&mut *self.decoder, prompt, images, &server.sample(prompt, images, *sampler, random.random())?)
    }
}

impl Policy for Local {
    fn name(&self) -> &'static str {
        self.decoder.name()
    }

    fn width(&self) -> usize {
        1
    }

    fn set_adapter(&mut self, adapter: &Adapter) -> Result<()> {
        self.decoder.set_adapter(adapter)
    }

    fn sample(&mut self, adapter: &Adapter, version: usize, draws: &[Draw]) -> Result<Vec<Option<Rollout>>> {
        draws.iter().map(|draw| self.draw(adapter, version, draw).map(Some)).collect()
    }

    fn log_probs(&mut self, groups: &[Group]) -> Result<Vec<LogProbs>> {
        groups.iter().map(|group| self.decoder.log_probs(group)).collect()
    }

    fn add_gradients(&mut self, terms: &[Term], gradient: &mut [f32]) -> Result<f64> {
        if self.decoder.packs_prompts() {
            return self.add_share(terms, gradient);
        }
        let (mut loss, mut own) = (0.0, Vec::new());
        for share in shares::deal(terms, shares::count_for(terms.len()), |term| term.group.tokens()) {
            if share.len() == 1 {
                loss += self.add_share(&share, gradient)?;
                continue;
            }
            own.resize(gradient.len(), 0.0);
            loss += self.add_share(&share, &mut own)?;
            zip(&mut *gradient, &mut own).for_each(|(sum, value)| *sum += std::mem::take(value));
        }
        Ok(loss)
    }

    fn pool(&mut self, poolings: &[Pooling]) -> Result<Vec<Vec<f32>>> {
        poolings.iter().map(|pooling| self.decoder.pool(pooling)).collect()
    }

    fn add_pooled_gradients(&mut self, sloped: &[(Pooling, Vec<f32>)], gradient: &mut [f32]) -> Result<()> {
        sloped.iter().try_for_each(|(pooling, slopes)| self.decoder.add_pooled_gradient(pooling, slopes, gradient))
    }
}
