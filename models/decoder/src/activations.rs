//! What a layer computes on its way, which is also what its backward pass needs.

use std::ops::Range;

use ragwell_kernels::{Aligned, Bf16, Matrix, MatrixMut, TILE_ROWS, zeros};
use rayon::prelude::*;

/// A matrix whose memory is used again and again.
pub struct Buffer<T = f32> {
    values: Aligned<T>,
    rows: usize,
    width: usize,
}

impl<T: Clone + Default> Default for Buffer<T> {
    fn default() -> Self {
        Self { values: zeros(0), rows: 0, width: 0 }
    }
}

impl<T: Clone + Default + Send> Buffer<T> {
    /// Takes this shape, with any values.
    pub fn reshape(&mut self, rows: usize, width: usize) -> &mut Self {
        if self.values.len() < rows * width {
            // The old memory goes first, so that the two are never held together.
            self.values = zeros(0);
            self.values = zeros(rows * width);
        }
        self.rows = rows;
        self.width = width;
        self
    }

    pub fn count(&self) -> usize {
        self.rows
    }

    pub fn all(&self) -> &[T] {
        self.rows(0..self.rows)
    }

    pub fn all_mut(&mut self) -> &mut [T] {
        &mut self.values[..self.rows * self.width]
    }

    pub fn rows(&self, rows: Range<usize>) -> &[T] {
        &self.values[rows.start * self.width..rows.end * self.width]
    }

    pub fn row(&self, row: usize) -> &[T] {
        self.rows(row..row + 1)
    }

    pub fn matrix_mut(&mut self) -> MatrixMut<'_, T> {
        let width = self.width;
        MatrixMut::new(self.all_mut(), width)
    }

    /// Each tile's rows, with their numbers.
    pub fn tiles_mut(&mut self) -> impl IndexedParallelIterator<Item = (Range<usize>, &mut [T])> {
        let width = self.width;
        let tiles = self.all_mut().par_chunks_mut(TILE_ROWS * width).enumerate();
        tiles.map(move |(index, tile)| (index * TILE_ROWS..index * TILE_ROWS + tile.len() / width, tile))
    }
}

impl Buffer {
    pub fn matrix(&self) -> Matrix<'_> {
        Matrix::new(self.all(), self.width)
    }
}

/// From `attended` on, it has only the rows whose output is wanted.
#[derive(Default)]
pub struct Activations {
    /// Queries, keys and values, before their norms and positions.
    pub heads: Buffer<Bf16>,
    pub attended: Buffer,
    /// The logarithm of each head's softmax denominator.
    pub log_sums: Buffer,
    /// The hidden state between attention and the MLP.
    pub middle: Buffer,
    pub gate_and_up: Buffer<Bf16>,
    /// For each stack, its projections' `scale · A · input` side by side.
    pub low: [Buffer; 4],
}
