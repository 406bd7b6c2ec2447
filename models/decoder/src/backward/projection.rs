//! The backward pass of a stack's product with its adapter.

use std::ops::Range;

use ragwell_kernels::{Aligned, Matrix, MatrixMut, PairsBuffer, Quantized, TILE_ROWS, Write, zeros};
use rayon::prelude::*;

use crate::activations::{Activations, Buffer};
use crate::adapter::LoadedAdapter;
use crate::forward::Layer;
use crate::linear::tiles_for;
use crate::stack::Stack;

/// The rows whose gradients are summed in registers.
pub const SUMMED_ROWS: usize = 72;

/// What one thread's products work in.
pub struct Products {
    /// Its part of the layer's gradient, which is all zeros between layers.
    pub gradient: Aligned<f32>,
    tiles: Vec<Quantized>,
    pairs: PairsBuffer,
    d_low: Buffer,
    rotated: Buffer,
}

impl Default for Products {
    fn default() -> Self {
        Self {
            gradient: zeros(0),
            tiles: Vec::new(),
            pairs: PairsBuffer::default(),
            d_low: Buffer::default(),
            rotated: Buffer::default(),
        }
    }
}

/// A layer's stacks, with what one band's forward pass read and left.
pub struct Projections<'a> {
    pub layer: &'a Layer<'a>,
    pub input: &'a Buffer,
    pub kept: &'a Activations,
    pub products: &'a mut Products,
}

impl<'a> Projections<'a> {
    fn adapter(&self) -> &'a LoadedAdapter {
        self.layer.adapter.expect("there is an adapter to train")
    }

    /// Adds the gradients of the stack's A and B, and prepares `pass_on`.
    pub fn add_gradients(&mut self, stack: Stack, d_out: &Buffer) {
        let Layer { isa, shape, weights, index, .. } = *self.layer;
        let LoadedAdapter { layout, scale, backward, .. } = self.adapter();
        let Products { gradient, tiles, pairs, d_low, .. } = self.products;
        let rank = layout.rank;
        let low_width = rank * stack.projections().len();
        let [_, inputs] = stack.shape(shape);
        let d_low = d_low.reshape(d_out.count(), low_width).all_mut();
        let scales = weights.linears[stack as usize].packed.scales();
        let tiles = tiles_for(tiles, d_out.count()).par_iter_mut().zip(d_low.par_chunks_mut(TILE_ROWS * low_width));
        tiles.zip(d_out.all().par_chunks(TILE_ROWS * scales.len())).for_each(|((tile, d_low), d_out)| {
            tile.fill_gradient(isa, d_out, scales);
            for part in stack.parts(shape) {
                let d_out = Matrix::new(d_out, scales.len()).columns(part.outputs.clone());
                let b = backward[index][stack as usize].b[part.index].view();
                isa.multiply(d_out, b, Write::Replace, MatrixMut::new(d_low, low_width).columns(part.low(rank)));
            }
            d_low.iter_mut().for_each(|value| *value *= scale);
        });
        for first in (0..d_out.count()).step_by(SUMMED_ROWS) {
            let rows = first..d_out.count().min(first + SUMMED_ROWS);
            pairs.fill(isa, self.kept.low[stack as usize].matrix().rows(rows.clone()));
            for part in stack.parts(shape) {
                let [_, d_b] = layout.ranges(0, part.projection);
                let d_out = d_out.matrix().rows(rows.clone()).columns(part.outputs.clone()).transposed();
                isa.multiply(
                    d_out,
                    pairs.view().columns(part.low(rank)),
                    Write::Add,
                    MatrixMut::new(&mut gradient[d_b], rank),
                );
            }
            pairs.fill(isa, Matrix::new(&self.layer.stack_input(stack, self.input, self.kept, rows.clone()), inputs));
            for part in stack.parts(shape) {
                let [d_a, _] = layout.ranges(0, part.projection);
                let d_low = Matrix::new(d_low, low_width).rows(rows.clone()).columns(part.low(rank)).transposed();
                isa.multiply(d_low, pairs.view(), Write::Add, MatrixMut::new(&mut gradient[d_a], inputs));
            }
        }
    }

    /// Gives `then` the gradient by the stack's input, a tile at a time, with that tile of `target`.
    pub fn pass_on(
        &mut self,
        stack: Stack,
        target: &mut Buffer,
        then: impl Fn(Range<usize>, &mut [f32], &mut [f32]) + Sync,
    ) {
        let Layer { isa, shape, weights, index, .. } = *self.layer;
        let a = self.adapter().backward[index][stack as usize].a.view();
        let Products { tiles, d_low, rotated, .. } = self.products;
        let linear = &weights.linears[stack as usize];
        let [_, inputs] = stack.shape(shape);
        linear.backward(isa, tiles_for(tiles, target.count()), rotated);
        rotated.tiles_mut().zip(target.tiles_mut()).for_each(|((rows, rotated), (_, target))| {
            let d_input = linear.read_gradient(isa, rotated);
            isa.multiply(d_low.matrix().rows(rows.clone()), a, Write::Add, MatrixMut::new(d_input, inputs));
            then(rows, d_input, target);
        });
    }
}
