//! The GPU decoder: candle's own kernels in bf16, a hand-written backward pass, and several prompts in each pass.
//!
//! It also runs on a CPU, slowly, which is how it is tested against the plain one.

mod attention;
mod footprint;
mod head;
mod layer;
mod ops;
mod pass;
mod weights;

use std::iter::zip;

use anyhow::{Context, Result};
use candle_core::{DType, Storage, Tensor};
use ragwell_weights::adapter::Adapter;
use ragwell_weights::base::ModelFolder;
use ragwell_weights::card::MemoryHold;
use ragwell_weights::device::Device;
use ragwell_weights::gguf::Quantization;
use rayon::prelude::*;

pub use footprint::{footprint, loading_bytes};
use layer::{Kept, Layer};
use pass::Pass;
use weights::{LoadedAdapter, Weights};

use super::rows::Target;
use super::{Decoder, Group, Pooling, Rows};
use crate::learner::Term;
use crate::losses::Objective;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GpuOptions {
    pub device: Device,
    /// Products in bf16, or else in f32. Norms, attention, the loss and the sums of gradients are always in f32.
    pub bf16: bool,
    /// The layers' frozen weights are kept in this form, and expanded one matrix at a time.
    pub quantized: Option<Quantization>,
    /// Prompts share a pass up to this many rows.
    pub packed_rows: usize,
    /// The most attention scores, and the most logits, that exist at once.
    pub piece: usize,
}

impl GpuOptions {
    pub fn new(device: Device) -> Self {
        Self { device, bf16: true, quantized: None, packed_rows: 2560, piece: 1 << 24 }
    }

    /// Candle's errors on a GPU are the driver's, and nearly always about memory.
    fn explain(self, error: anyhow::Error) -> anyhow::Error {
        if self.device == Device::Cpu || !error.is::<candle_core::Error>() {
            return error;
        }
        error.context(
            "the trainer failed on the GPU; if that ran out of memory, stop the other programs that use it, or lower \
             `gpu_memory_mb`",
        )
    }

    fn dtype(self) -> DType {
        if self.bf16 { DType::BF16 } else { DType::F32 }
    }
}

pub struct GpuDecoder {
    options: GpuOptions,
    kept_layers: usize,
    weights: Weights,
    adapter: Option<LoadedAdapter>,
    // Last, so that it is dropped after the tensors.
    _hold: Option<MemoryHold>,
}

/// Each layer's input, and its activations if they were kept.
type Saved = Vec<(Tensor, Option<Kept>)>;

/// A group laid out in rows, with its loss.
struct Job<'a> {
    group: &'a Group,
    objective: &'a dyn Objective,
    rows: Rows,
    targets: Vec<Target>,
}

impl GpuDecoder {
    pub fn load(model: &ModelFolder, options: GpuOptions, kept_layers: usize) -> Result<Self> {
        let _hold = options.device.card()?.map(|card| card.hold_freed_memory()).transpose()?;
        let weights = Weights::load(model, options).map_err(|error| options.explain(error))?;
        Ok(Self { options, kept_layers, weights, adapter: None, _hold })
    }

    fn layer<'a>(&'a self, index: usize, pass: &'a Pass) -> Result<Layer<'a>> {
        let adapter = self.adapter.as_ref().context("the decoder has no adapter yet")?;
        Ok(Layer { weights: &self.weights, adapter, index, pass })
    }

    /// The last hidden states of the rows `outputs`. `keep` is offered each layer's input and activations.
    fn forward(&self, pass: &Pass, outputs: &Tensor, mut keep: impl FnMut(usize, Tensor, Kept)) -> Result<Tensor> {
        let mut hidden = pass.embedded.clone();
        for index in 0..self.weights.shape.layers {
            let (next, kept) = self.layer(index, pass)?.forward(&hidden)?;
            keep(index, std::mem::replace(&mut hidden, next), kept);
        }
        Ok(hidden.index_select(outputs, 0)?)
    }

    fn indices(&self, values: impl IntoIterator<Item = usize>) -> Result<Tensor> {
        Ok(Tensor::from_iter(values.into_iter().map(|value| value as u32), &self.weights.device)?)
    }

    fn score(&self, group: &Group) -> Result<Vec<Vec<f32>>> {
        let (rows, targets) = Rows::scoring(group, &self.weights.shape)?;
        let pass = Pass::new(&[&rows], &self.weights, self.options.piece)?;
        let hidden = self.forward(&pass, &self.indices(targets.iter().map(|target| target.row))?, |_, _, _| {})?;
        let tokens = self.indices(targets.iter().map(|target| target.token as usize))?;
        Ok(group.by_answer(&self.weights.score(&hidden, &tokens, self.options.piece, None)?.log_probs))
    }

    /// One pass, forward and backward. It adds each layer's gradient to its sum, and returns the loss.
    fn train(&self, jobs: &[Job], sums: &mut [Option<Tensor>]) -> Result<f64> {
        let weights = &self.weights;
        let pass = Pass::new(&jobs.iter().map(|job| &job.rows).collect::<Vec<_>>(), weights, self.options.piece)?;
        let targets =
            || zip(jobs, &pass.starts).flat_map(|(job, start)| job.targets.iter().map(move |one| (start, one)));
        let outputs = self.indices(targets().map(|(start, target)| start + target.row))?;
        let tokens = self.indices(targets().map(|(_, target)| target.token as usize))?;

        let smoothing = jobs.iter().flat_map(|job| vec![job.objective.smoothing(); job.targets.len()]);
        let smoothing = Tensor::from_iter(smoothing, &weights.device)?;

        let (hidden, saved) = self.forward_to_train(&pass, &outputs)?;
        let scored = weights.score(&hidden, &tokens, self.options.piece, Some(&smoothing))?;

        let (mut loss, mut slopes) = (0.0, Vec::new());
        for job in jobs {
            let own = job.objective.loss(&job.group.by_answer(&scored.log_probs[slopes.len()..]));
            loss += own.value;
            slopes.extend(own.slopes.concat());
        }
        let slopes = Tensor::new(slopes, &weights.device)?.unsqueeze(1)?;
        let d_outputs = Tensor::cat(&scored.directions, 0)?.broadcast_mul(&slopes)?;
        drop((hidden, scored));
        self.backward(&pass, saved, (outputs, d_outputs), sums).map(|()| loss)
    }

    fn forward_to_train(&self, pass: &Pass, outputs: &Tensor) -> Result<(Tensor, Saved)> {
        let (mut saved, first_kept) = (Vec::new(), self.weights.shape.layers.saturating_sub(self.kept_layers));
        let keep = |index, input, kept| saved.push((input, (index >= first_kept).then_some(kept)));
        Ok((self.forward(pass, outputs, keep)?, saved))
    }

    /// From some rows, and the gradient of their last hidden states.
    fn backward(
        &self,
        pass: &Pass,
        saved: Saved,
        (rows, slopes): (Tensor, Tensor),
        sums: &mut [Option<Tensor>],
    ) -> Result<()> {
        let blank = Tensor::zeros((pass.rows(), self.weights.shape.hidden), DType::F32, &self.weights.device)?;
        let mut d_hidden = blank.index_add(&rows, &slopes, 0)?;
        drop((blank, slopes));
        for (index, (input, kept)) in saved.into_iter().enumerate().rev() {
            let layer = self.layer(index, pass)?;
            let kept = kept.map_or_else(|| layer.forward(&input).map(|(_, kept)| kept), Ok)?;
            let gradient;
            (d_hidden, gradient) = layer.backward(&input, kept, d_hidden)?;
            sums[index] = Some(sums[index].take().map_or(Ok(gradient.clone()), |sum| sum + &gradient)?);
        }
        Ok(())
    }

    /// The pass, and the rows that are pooled.
    fn pooled_pass(&self, Pooling { prompt, images, rows }: &Pooling) -> Result<(Pass, Tensor)> {
        let pass = Pass::new(&[&Rows::new(prompt, images, 0)?], &self.weights, self.options.piece)?;
        Ok((pass, self.indices(rows.iter().copied())?))
    }

    /// The gradient is summed on the device, and crosses to the host once.
    fn train_in_passes(&self, terms: &[(&Group, &dyn Objective)], gradient: &mut [f32]) -> Result<f64> {
        let mut passes: Vec<Vec<Job>> = Vec::new();
        for &(group, objective) in terms {
            let (rows, targets) = Rows::scoring(group, &self.weights.shape)?;
            let job = Job { group, objective, rows, targets };
            let joined = |pass: &[Job]| pass.iter().chain([&job]).map(|job| job.rows.count()).sum::<usize>();
            match passes.last_mut() {
                Some(pass) if joined(pass) <= self.options.packed_rows => pass.push(job),
                _ => passes.push(vec![job]),
            }
        }
        let mut sums = vec![None; self.weights.shape.layers];
        let loss = passes.iter().map(|jobs| self.train(jobs, &mut sums)).sum::<Result<f64>>()?;
        add_on_host(sums, gradient).map(|()| loss)
    }
}

fn add_on_host(sums: Vec<Option<Tensor>>, gradient: &mut [f32]) -> Result<()> {
    let length = gradient.len() / sums.len();
    for (sum, layer) in zip(sums.into_iter().flatten(), gradient.chunks_exact_mut(length)) {
        let sum = sum.to_device(&candle_core::Device::Cpu)?;
        let (storage, _) = sum.storage_and_layout();
        let Storage::Cpu(values) = &*storage else { unreachable!("it was just moved there") };
        layer.par_iter_mut().zip(values.as_slice::<f32>()?).with_min_len(1 << 16).for_each(|(to, value)| *to += value);
    }
    Ok(())
}

impl Decoder for GpuDecoder {
    fn name(&self) -> &'static str {
        match (self.options.bf16, self.options.quantized) {
            (true, None) => "bf16",
            (true, Some(_)) => "bf16-quantized",
            (false, _) => "f32",
        }
    }

    fn set_adapter(&mut self, adapter: &Adapter) -> Result<()> {
        self.adapter = None;
        self.adapter = Some(LoadedAdapter::new(adapter, &self.weights).map_err(|error| self.options.explain(error))?);
        Ok(())
    }

    fn log_probs(&mut self, group: &Group) -> Result<Vec<Vec<f32>>> {
        self.score(group).map_err(|error| self.options.explain(error))
    }

    fn add_gradient(&mut self, group: &Group, objective: &dyn Objective, gradient: &mut [f32]) -> Result<f64> {
        self.train_in_passes(&[(group, objective)], gradient).map_err(|error| self.options.explain(error))
    }

    fn packs_prompts(&self) -> bool {
        true
    }

    fn add_gradients(&mut self, terms: &[Term], gradient: &mut [f32]) -> Result<f64> {
        let terms: Vec<_> = terms.iter().map(|term| (&term.group, term.goal.objective())).collect();
        self.train_in_passes(&terms, gradient).map_err(|error| self.options.explain(error))
    }

    fn pool(&mut self, pooling: &Pooling) -> Result<Vec<f32>> {
        let attempt = || {
            let (pass, rows) = self.pooled_pass(pooling)?;
            Ok(self.forward(&pass, &rows, |_, _, _| {})?.to_dtype(DType::F32)?.mean(0)?.to_vec1()?)
        };
        attempt().map_err(|error| self.options.explain(error))
    }

    fn add_pooled_gradient(&mut self, pooling: &Pooling, slopes: &[f32], gradient: &mut [f32]) -> Result<()> {
        let mut attempt = || {
            let ((pass, rows), count) = (self.pooled_pass(pooling)?, pooling.rows.len());
            let slopes = (Tensor::from_vec(slopes.repeat(count), (count, ()), &self.weights.device)? / count as f64)?;
            let ((_, saved), mut sums) = (self.forward_to_train(&pass, &rows)?, vec![None; self.weights.shape.layers]);
            self.backward(&pass, saved, (rows, slopes), &mut sums)?;
            add_on_host(sums, gradient)
        };
        attempt().map_err(|error| self.options.explain(error))
    }

    /// It keeps no cache, because llama.cpp samples for it.
    fn next_logits(&mut self, rows: &Rows, _known: usize, outputs: &[usize]) -> Result<Vec<Vec<f32>>> {
        let pass = Pass::new(&[rows], &self.weights, self.options.piece)?;
        let hidden = self.forward(&pass, &self.indices(outputs.iter().copied())?, |_, _, _| {})?;
        Ok(self.weights.logits(&hidden)?.to_vec2()?)
    }
}
