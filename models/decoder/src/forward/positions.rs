//! What happens to queries and keys between their product and attention: a norm in some families, and the rotation by
//! their position.

use std::iter::zip;

use ragwell_kernels::Bf16;
use ragwell_weights::architecture::Architecture;
use rayon::prelude::*;

use super::Layer;
use crate::activations::Buffer;
use crate::spare::Spare;
use crate::stack::Stack;

/// For each position so far, a head's cosines and then its sines.
#[derive(Default)]
pub struct Angles(Vec<f32>);

impl Angles {
    pub fn cover(&mut self, shape: &Architecture, positions: usize) {
        for position in self.0.len() / shape.head_size..positions {
            let (cosines, sines): (Vec<f32>, Vec<f32>) = shape.rotation(position).unzip();
            self.0.extend(cosines.into_iter().chain(sines));
        }
    }
}

impl Layer<'_> {
    pub fn place_heads(&self, heads: &Buffer<Bf16>, positions: &[usize], placed: &mut Buffer) {
        let [width, _] = Stack::Heads.shape(self.shape);
        placed.reshape(heads.count(), width).tiles_mut().for_each(|(rows, tile)| {
            self.isa.prefetch(heads.rows(rows.clone()));
            self.isa.widen(heads.rows(rows.clone()), tile);
            for (row, values) in zip(rows, tile.chunks_exact_mut(width)) {
                for (part, weight) in zip(Stack::Heads.parts(self.shape), &self.weights.head_norms) {
                    let mut unnormed = Spare::take(part.outputs.len());
                    unnormed.copy_from_slice(&values[part.outputs.clone()]);
                    self.isa.rms_norm(&unnormed, weight, self.shape.norm_epsilon, &mut values[part.outputs]);
                }
                self.rotate(positions[row], values, 1.0);
            }
        });
    }

    /// The backward pass of `place_heads` for one row, in place.
    pub fn place_heads_backward(&self, heads: &[Bf16], position: usize, gradient: &mut [f32]) {
        self.rotate(position, gradient, -1.0);
        for (part, weight) in zip(Stack::Heads.parts(self.shape), &self.weights.head_norms) {
            let d_unnormed = &mut gradient[part.outputs.clone()];
            let mut unnormed = Spare::take(d_unnormed.len());
            let mut d_normed = Spare::take(d_unnormed.len());
            self.isa.widen(&heads[part.outputs], &mut unnormed);
            d_normed.copy_from_slice(d_unnormed);
            d_unnormed.fill(0.0);
            self.isa.rms_norm_backward(&unnormed, weight, self.shape.norm_epsilon, &mut d_normed, d_unnormed);
        }
    }

    fn rotate(&self, position: usize, heads: &mut [f32], direction: f32) {
        let size = self.shape.head_size;
        let angles = &self.angles.0[position * size..][..size];
        self.isa.rotate(&mut heads[..(self.shape.heads + self.shape.kv_heads) * size], angles, direction);
    }
}
