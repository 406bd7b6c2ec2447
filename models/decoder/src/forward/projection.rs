//! A stack's product with its adapter.

use std::iter::zip;
use std::ops::Range;

use ragwell_kernels::{Bf16, Matrix, MatrixMut, PANEL, Quantized, Write};
use rayon::prelude::*;

use super::Layer;
use crate::activations::{Activations, Buffer};
use crate::linear::{Panel, tiles_for};
use crate::spare::Spare;
use crate::stack::Stack;

/// What a stack's input is made from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// Hidden states, and their norm's weight.
    Normed(&'a Buffer, &'a [f32]),
    Plain(&'a Buffer),
    Gated(&'a Buffer<Bf16>),
}

impl Layer<'_> {
    /// Some rows of what a stack read in the pass that had this input and left these activations.
    pub fn stack_input(&self, stack: Stack, input: &Buffer, activations: &Activations, rows: Range<usize>) -> Spare {
        let source = match stack {
            Stack::Heads => Source::Normed(input, &self.weights.norms[0]),
            Stack::Output => Source::Plain(&activations.attended),
            Stack::GateAndUp => Source::Normed(&activations.middle, &self.weights.norms[1]),
            Stack::Down => Source::Gated(&activations.gate_and_up),
        };
        self.read(stack, source, rows)
    }

    fn read(&self, stack: Stack, source: Source, rows: Range<usize>) -> Spare {
        let [_, width] = stack.shape(self.shape);
        match source {
            Source::Normed(values, _) | Source::Plain(values) => self.isa.prefetch(values.rows(rows.clone())),
            Source::Gated(values) => self.isa.prefetch(values.rows(rows.clone())),
        }
        let mut input = Spare::take(rows.len() * width);
        match source {
            Source::Normed(hidden, weight) => {
                self.isa.rms_norm(hidden.rows(rows), weight, self.shape.norm_epsilon, &mut input)
            }
            Source::Plain(values) => input.copy_from_slice(values.rows(rows)),
            Source::Gated(gate_and_up) => {
                for (row, gated) in zip(rows, input.chunks_exact_mut(width)) {
                    let (gate, up) = gate_and_up.row(row).split_at(width);
                    self.isa.swiglu(gate, up, gated);
                }
            }
        }
        input
    }

    /// `W·input + bias + scale·B·A·input`, which `store` puts into `out`. `low` gets `scale·A·input`.
    pub(super) fn project<T: Clone + Default + Send>(
        &self,
        stack: Stack,
        source: Source,
        low: &mut Buffer,
        out: &mut Buffer<T>,
        tiles: &mut Vec<Quantized>,
        store: impl Fn(Panel<T>) + Sync,
    ) {
        let isa = self.isa;
        let linear = &self.weights.linears[stack as usize];
        let [outputs, inputs] = stack.shape(self.shape);
        let count = match source {
            Source::Normed(rows, _) | Source::Plain(rows) => rows.count(),
            Source::Gated(rows) => rows.count(),
        };
        let low_width = self.adapter.map_or(1, |adapter| adapter.layout.rank * stack.projections().len());
        let tiles = tiles_for(tiles, count);
        tiles.par_iter_mut().zip(low.reshape(count, low_width).tiles_mut()).for_each(|(tile, (rows, low))| {
            let mut input = self.read(stack, source, rows);
            if let Some(adapter) = self.adapter {
                let a = adapter.forward[self.index][stack as usize].a.view();
                isa.multiply(Matrix::new(&input, inputs), a, Write::Replace, MatrixMut::new(low, low_width));
                low.iter_mut().for_each(|value| *value *= adapter.scale);
            }
            linear.round_input(isa, &mut input, tile);
        });
        linear.forward(isa, tiles, out.reshape(count, outputs).matrix_mut(), |panel| {
            self.add_adapter(stack, low.matrix(), &panel.columns, panel.sums);
            store(panel);
        });
    }

    fn add_adapter(&self, stack: Stack, low: Matrix, columns: &Range<usize>, sums: &mut [f32]) {
        let Some(adapter) = self.adapter else { return };
        for part in stack.parts(self.shape) {
            let start = columns.start.max(part.outputs.start);
            let end = columns.end.min(part.outputs.end);
            if start < end {
                let b = adapter.forward[self.index][stack as usize].b[part.index].view();
                let b = b.columns(start - part.outputs.start..end - part.outputs.start);
                let sums = MatrixMut::new(sums, PANEL).columns(start - columns.start..end - columns.start);
                self.isa.multiply(low.columns(part.low(adapter.layout.rank)), b, Write::Add, sums);
            }
        }
    }
}
