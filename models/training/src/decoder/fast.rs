//! Training on the decoder that also answers on a CPU.

use std::iter::zip;

use anyhow::{Context, Result};
use ragwell_decoder::{Cache, Input, Keep, LoadedAdapter, Row, Sequence, Sizes, Span, Weights};
use ragwell_kernels::{Bits, Isa, Quantized, TILE_ROWS};
use ragwell_weights::adapter::Adapter;
use ragwell_weights::architecture::Architecture;
use rayon::prelude::*;

use super::rows::Target;
use super::{Decoder, Group, Pooling, Rows};
use crate::losses::Objective;
use crate::memory::{Footprint, Needs};

/// No more rows of logits than this ever exist.
const LOGIT_ROWS: usize = 2 * TILE_ROWS;

pub struct FastDecoder {
    decoder: ragwell_decoder::Decoder,
    adapter: Option<LoadedAdapter>,
    cache: Cache,
    kept_layers: usize,
}

/// The last hidden states of a pass's rows from `first` on, or the gradient by them.
struct Outputs {
    first: usize,
    width: usize,
    values: Vec<f32>,
}

impl Outputs {
    fn of(&self, rows: impl Iterator<Item = usize>) -> Vec<f32> {
        Vec::from_iter(rows.map(|row| &self.values[(row - self.first) * self.width..][..self.width])).concat()
    }

    /// Becomes a gradient, from rows that each have a direction and its factor.
    fn into_gradient<'a>(mut self, rows: impl Iterator<Item = (usize, (&'a [f32], f32))>) -> Self {
        self.values.fill(0.0);
        for (row, (direction, slope)) in rows {
            let sums = &mut self.values[(row - self.first) * self.width..];
            zip(sums, direction).for_each(|(sum, value)| *sum += slope * value);
        }
        self
    }
}

impl FastDecoder {
    pub fn new(weights: Weights, kept_layers: usize) -> Self {
        Self { decoder: ragwell_decoder::Decoder::new(weights), adapter: None, cache: Cache::default(), kept_layers }
    }

    /// Computes the rows from `known` on, and returns the outputs from `first_output` on.
    fn forward(&mut self, rows: &Rows, known: usize, first_output: usize, keep: Keep) -> Result<Outputs> {
        let row = |row: usize| Row {
            input: rows.vector(row).map_or(Input::Token(rows.tokens[row]), Input::Vector),
            position: rows.positions[row],
        };
        let new = Vec::from_iter((known..rows.count()).map(row));
        let span = Span { first: known, count: new.len(), wanted: rows.count() - first_output };
        let sequence = Sequence { span, cache: &mut self.cache, branches: &rows.branches };
        let values = self.decoder.forward(self.adapter.as_ref(), &new, &mut [sequence], keep)?;
        Ok(Outputs { first: first_output, width: self.decoder.shape().hidden, values })
    }

    fn backward(&mut self, rows: &Rows, d_outputs: Outputs, gradient: &mut [f32]) -> Result<()> {
        let adapter = self.adapter.as_ref().context("there is no adapter to train")?;
        let span = Span { first: 0, count: rows.count(), wanted: rows.count() - d_outputs.first };
        let sequence = &mut Sequence { span, cache: &mut self.cache, branches: &rows.branches };
        self.decoder.backward(adapter, sequence, self.kept_layers, &d_outputs.values, gradient);
        Ok(())
    }

    /// The targets' log-probabilities. `directions` gets the gradient of each by its hidden state: any loss is a
    /// function of the former, so its gradient is a sum of multiples of the latter.
    fn score(
        &mut self,
        outputs: &Outputs,
        targets: &[Target],
        smoothing: f32,
        mut directions: Option<&mut Vec<f32>>,
    ) -> Vec<f32> {
        let isa = self.decoder.isa();
        let vocabulary = self.decoder.shape().vocabulary;
        let mut log_probs = Vec::new();
        for targets in targets.chunks(LOGIT_ROWS) {
            let hidden = outputs.of(targets.iter().map(|target| target.row));
            let rows = self.decoder.logits(&hidden).par_chunks_mut(vocabulary).zip(targets);
            log_probs.par_extend(rows.map(|(logits, target)| smoothed(isa, logits, target.token as usize, smoothing)));
            if let Some(directions) = &mut directions {
                directions.extend(self.decoder.logits_backward(&hidden));
            }
        }
        log_probs
    }
}

/// Replaces the logits with the gradient of what it returns.
fn smoothed(isa: Isa, logits: &mut [f32], token: usize, smoothing: f32) -> f32 {
    if smoothing == 0.0 {
        return isa.log_prob(logits, token);
    }
    let count = logits.len() as f32;
    let lead = logits[token] - isa.sum(logits) / count;
    let log_prob = isa.log_prob(logits, token);
    logits.iter_mut().for_each(|slope| *slope += smoothing / count);
    logits[token] -= smoothing;
    log_prob - smoothing * lead
}

impl Decoder for FastDecoder {
    fn name(&self) -> &'static str {
        self.decoder.isa().name()
    }

    fn set_adapter(&mut self, adapter: &Adapter) -> Result<()> {
        match &mut self.adapter {
            Some(loaded) => loaded.set(self.decoder.isa(), adapter),
            None => self.adapter = Some(LoadedAdapter::for_training(self.decoder.isa(), adapter)),
        }
        Ok(())
    }

    fn log_probs(&mut self, group: &Group) -> Result<Vec<Vec<f32>>> {
        let (rows, targets) = Rows::scoring(group, self.decoder.shape())?;
        let outputs = self.forward(&rows, 0, group.prompt.len() - 1, Keep::Nothing)?;
        Ok(group.by_answer(&self.score(&outputs, &targets, 0.0, None)))
    }

    fn add_gradient(&mut self, group: &Group, objective: &dyn Objective, gradient: &mut [f32]) -> Result<f64> {
        let (rows, targets) = Rows::scoring(group, self.decoder.shape())?;
        let outputs = self.forward(&rows, 0, group.prompt.len() - 1, Keep::Activations(self.kept_layers))?;
        let mut directions = Vec::new();
        let log_probs = self.score(&outputs, &targets, objective.smoothing(), Some(&mut directions));
        let loss = objective.loss(&group.by_answer(&log_probs));
        let directions = zip(directions.chunks_exact(outputs.width), loss.slopes.concat());
        self.backward(
            &rows,
            outputs.into_gradient(zip(targets.iter().map(|target| target.row), directions)),
            gradient,
        )?;
        Ok(loss.value)
    }

    fn pool(&mut self, pooling: &Pooling) -> Result<Vec<f32>> {
        let rows = Rows::new(&pooling.prompt, &pooling.images, 0)?;
        let outputs = self.forward(&rows, 0, pooling.rows[0], Keep::Nothing)?;
        let mut mean = vec![0.0; outputs.width];
        for state in outputs.of(pooling.rows.iter().copied()).chunks_exact(outputs.width) {
            zip(&mut mean, state).for_each(|(mean, value)| *mean += value / pooling.rows.len() as f32);
        }
        Ok(mean)
    }

    fn add_pooled_gradient(&mut self, pooling: &Pooling, slopes: &[f32], gradient: &mut [f32]) -> Result<()> {
        let rows = Rows::new(&pooling.prompt, &pooling.images, 0)?;
        let outputs = self.forward(&rows, 0, pooling.rows[0], Keep::Activations(self.kept_layers))?;
        let share = 1.0 / pooling.rows.len() as f32;
        self.backward(&rows, outputs.into_gradient(pooling.rows.iter().map(|&row| (row, (slopes, share)))), gradient)
    }

    fn next_logits(&mut self, rows: &Rows, known: usize, outputs: &[usize]) -> Result<Vec<Vec<f32>>> {
        let vocabulary = self.decoder.shape().vocabulary;
        let states = self.forward(rows, known, outputs.iter().copied().min().unwrap_or(rows.count()), Keep::Caches)?;
        let mut logits = Vec::new();
        for outputs in outputs.chunks(LOGIT_ROWS) {
            logits.extend(
                self.decoder.logits(&states.of(outputs.iter().copied())).chunks_exact(vocabulary).map(Vec::from),
            );
        }
        Ok(logits)
    }
}

pub fn footprint(shape: &Architecture, bits: Bits, needs: Needs) -> Footprint {
    let Needs { rows, answer_rows, rank, threads } = needs;
    let sizes = Sizes { shape, rank, threads };
    let held = sizes.held_rows(rows);
    let per_layer = sizes.activations(held);
    let flowing = (shape.layers + 2) * sizes.hidden(held) + shape.layers * sizes.cache(rows);
    let logit_rows = LOGIT_ROWS.min(answer_rows);
    let head = 4 * sizes.hidden(answer_rows) + sizes.logits(logit_rows) + Quantized::size(logit_rows, shape.vocabulary);
    let scratch = sizes.scratch(held, rows) + sizes.backward_scratch(rows) + head;
    Footprint { least: sizes.weights(bits) + 2 * sizes.adapter() + per_layer + flowing + scratch, per_layer }
}
