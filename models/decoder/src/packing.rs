//! Makes a decoder's packed file from its checkpoint, one layer at a time.
//!
//! A layer is first rounded plainly to 8 bits, and reads the calibration text. What reached its matrices then decides
//! how they are rounded for good.

use std::iter::zip;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ragwell_kernels::{Bits, Isa, PANEL, Packed, zeros};
use ragwell_weights::architecture::{self, Architecture};
use ragwell_weights::base::ModelFolder;
use ragwell_weights::gguf::OnTensor;
use ragwell_weights::packed_file::PackedWriter;
use ragwell_weights::tensors::Checkpoint;
use rayon::prelude::*;

use crate::bands::{Band, Span};
use crate::cache::Cache;
use crate::calibration::{self, Spread};
use crate::decoder::{Input, Row, lay_out};
use crate::forward::{Angles, Layer, Sequence, Slots, Workspace};
use crate::linear::Linear;
use crate::stack::Stack;
use crate::weights::LayerWeights;

pub const HEAD: &str = "head";
pub const EMBEDDING: &str = "embedding";
/// The most panels of a matrix that are read to estimate the size of its columns.
const SAMPLED_PANELS: usize = 32;

/// Where packed files are kept, and who is told while one is made.
#[derive(Clone, Copy)]
pub struct Packing<'a> {
    pub cache: &'a Path,
    pub progress: OnTensor<'a>,
}

impl<'a> Packing<'a> {
    pub fn quietly(cache: &'a Path) -> Self {
        Self { cache, progress: &|_, _| Ok(()) }
    }
}

pub fn pack(
    model: &ModelFolder,
    checkpoint: &Checkpoint,
    bits: Bits,
    progress: OnTensor,
    file: &mut PackedWriter,
) -> Result<()> {
    // Any instruction set reads the file, so `train.kernels` has no say in how it is made.
    let isa = *Isa::available().first().context("this CPU has none of ragwell's instruction sets")?;
    let shape = &model.architecture;
    let table =
        |name: &str| Tensors { isa, checkpoint, parts: vec![(name.into(), 0..shape.vocabulary)], inputs: shape.hidden };
    let embedding = table(architecture::EMBEDDING);
    let tokens = calibration::tokens(model)?;
    let rows = Vec::from_iter(zip(0.., tokens).map(|(position, token)| Row { input: Input::Token(token), position }));
    let span = Span { first: 0, count: rows.len(), wanted: rows.len() };
    let sequences = &mut [Sequence { span, cache: &mut Cache::default(), branches: &[] }];
    let mut angles = Angles::default();
    angles.cover(shape, rows.len());
    let mut workspace = Workspace::default();
    lay_out(&mut workspace, shape, &rows, sequences, |token, hidden| {
        hidden.copy_from_slice(&embedding.rows(token as usize..token as usize + 1)?);
        Ok(())
    })?;

    for index in 0..shape.layers {
        progress(index, shape.layers + 1)?;
        let stacks = Stack::ALL.map(|stack| Tensors::of_stack(isa, checkpoint, shape, index, stack));
        let biases =
            Stack::ALL.into_iter().map(|stack| bias(checkpoint, shape, index, stack)).collect::<Result<Vec<_>>>()?;
        let plain = zip(&stacks, &biases).map(|(tensors, bias)| tensors.round_plainly(bias)).collect::<Result<_>>()?;
        let weights = &LayerWeights::new(checkpoint, shape, index, plain)?;
        let layer = Layer { isa, shape, weights, index, adapter: None, angles: &angles };
        layer.forward(&mut workspace, sequences, Slots::default());
        for (stack, (tensors, bias)) in zip(Stack::ALL, zip(&stacks, &biases)) {
            let read =
                |band: &Band| layer.stack_input(stack, &band.inputs[0], &band.kept[0], 0..band.hidden.count()).to_vec();
            let inputs = Vec::from_iter(workspace.bands().iter().map(read)).concat();
            tensors.round_for(&Spread::of(&inputs, tensors.inputs), bits, bias)?.write(file, &stack.name(index))?;
        }
    }

    // The embedding and the head suffer most from rounding, so they always have 8 bits.
    progress(shape.layers, shape.layers + 1)?;
    let no_bias = vec![0.0; shape.vocabulary];
    let final_norm = checkpoint.vector(architecture::FINAL_NORM, shape.hidden)?;
    let hidden = Vec::from_iter(workspace.bands().iter().map(|band| band.hidden.all())).concat();
    let mut normed = vec![0.0; hidden.len()];
    isa.rms_norm(&hidden, &final_norm, shape.norm_epsilon, &mut normed);
    table(shape.head()).round_for(&Spread::of(&normed, shape.hidden), Bits::Eight, &no_bias)?.write(file, HEAD)?;
    if !shape.tied_embeddings {
        file.put_matrix(EMBEDDING, &embedding.round_plainly(&no_bias)?.packed)?;
    }
    Ok(())
}

fn bias(checkpoint: &Checkpoint, shape: &Architecture, layer: usize, stack: Stack) -> Result<Vec<f32>> {
    let mut bias = vec![0.0; stack.shape(shape)[0]];
    for part in stack.parts(shape).filter(|part| shape.has_bias(part.projection)) {
        let name = format!("{}.bias", part.projection.module(layer));
        bias[part.outputs.clone()].copy_from_slice(&checkpoint.vector(&name, part.outputs.len())?);
    }
    Ok(bias)
}

/// Tensors of a checkpoint that make one matrix. It is read a panel at a time, and is never whole in f32.
struct Tensors<'a> {
    isa: Isa,
    checkpoint: &'a Checkpoint,
    /// Each name, with its rows of the matrix.
    parts: Vec<(String, Range<usize>)>,
    inputs: usize,
}

impl<'a> Tensors<'a> {
    fn of_stack(isa: Isa, checkpoint: &'a Checkpoint, shape: &Architecture, layer: usize, stack: Stack) -> Self {
        let parts = stack.parts(shape).map(|part| (format!("{}.weight", part.projection.module(layer)), part.outputs));
        Self { isa, checkpoint, parts: parts.collect(), inputs: stack.shape(shape)[1] }
    }

    fn outputs(&self) -> usize {
        self.parts.iter().map(|(_, rows)| rows.len()).sum()
    }

    fn rows(&self, wanted: Range<usize>) -> Result<Vec<f32>> {
        let mut values = Vec::new();
        for (name, rows) in &self.parts {
            let start = wanted.start.max(rows.start);
            let end = wanted.end.min(rows.end);
            if start < end {
                let own = start - rows.start..end - rows.start;
                self.checkpoint.append_rows(name, &[rows.len(), self.inputs], own, &mut values)?;
            }
        }
        Ok(values)
    }

    fn panel(&self, panel: usize) -> Result<Vec<f32>> {
        self.rows(panel * PANEL..(panel + 1) * PANEL)
    }

    fn round_plainly(&self, bias: &[f32]) -> Result<Linear> {
        self.round(Bits::Eight, vec![0.0; self.inputs], vec![1.0; self.inputs], bias)
    }

    fn round_for(&self, spread: &Spread, bits: Bits, bias: &[f32]) -> Result<Linear> {
        self.round(bits, spread.means.clone(), spread.factors(&self.columns()?), bias)
    }

    /// Each column's sum of squares. Every row counts the same, since each has a scale of its own.
    fn columns(&self) -> Result<Vec<f32>> {
        let panels = self.outputs().div_ceil(PANEL);
        let of_panel = |panel: usize| {
            let mut sums = vec![0.0; self.inputs];
            for row in self.panel(panel)?.chunks_exact(self.inputs) {
                let inverse = self.isa.dot(row, row).max(f32::MIN_POSITIVE).recip();
                zip(&mut sums, row).for_each(|(sum, value)| *sum += value * value * inverse);
            }
            Ok(sums)
        };
        let sampled = (0..panels).into_par_iter().step_by(panels.div_ceil(SAMPLED_PANELS));
        let mut sums = vec![0.0; self.inputs];
        sampled.map(of_panel).collect::<Result<Vec<_>>>()?.iter().for_each(|part| self.isa.add(part, &mut sums));
        Ok(sums)
    }

    fn round(&self, bits: Bits, centres: Vec<f32>, factors: Vec<f32>, bias: &[f32]) -> Result<Linear> {
        let Self { isa, inputs, .. } = *self;
        let inverses = Vec::from_iter(factors.iter().map(|factor| factor.recip()));
        let mut codes = zeros(bits.size(self.outputs(), inputs));
        let mut bias = bias.to_vec();
        let panels = codes.par_chunks_mut(bits.size(PANEL, inputs)).zip(bias.par_chunks_mut(PANEL)).enumerate();
        let scales = panels.map(|(panel, (codes, bias))| {
            let mut weights = self.panel(panel)?;
            for (row, bias) in zip(weights.chunks_exact_mut(inputs), bias) {
                *bias += isa.dot(row, &centres);
                isa.scale_by(&inverses, row);
            }
            Ok(isa.round_weights(bits, &weights, inputs, codes))
        });
        let scales = scales.collect::<Result<Vec<_>>>()?.concat();
        ensure!(
            scales.iter().all(|scale| scale.is_finite()),
            "`{}` or a matrix beside it holds a value that is no number; fetch the model again",
            self.parts[0].0
        );
        Ok(Linear { packed: Packed::owning(bits, inputs, codes, scales), centres, factors, bias })
    }
}
