//! The decoder's memory, known from a model's shape alone.

use ragwell_kernels::{Bits, PANEL, Quantized, TILE_ROWS};
use ragwell_weights::adapter::Layout;
use ragwell_weights::architecture::Architecture;

use crate::backward::SUMMED_ROWS;
use crate::bands;
use crate::cache::PAGE_TOKENS;
use crate::forward::QUERY_ROWS;
use crate::stack::Stack;

const FLOAT: usize = size_of::<f32>();
const BF16: usize = 2;

/// Sizes are in bytes.
#[derive(Clone, Copy)]
pub struct Sizes<'a> {
    pub shape: &'a Architecture,
    /// Of the adapters.
    pub rank: usize,
    pub threads: usize,
}

impl Sizes<'_> {
    /// They are mapped from a file, and all processes share them.
    pub fn weights(&self, bits: Bits) -> usize {
        let Architecture { vocabulary, hidden, layers, tied_embeddings, .. } = *self.shape;
        let matrix =
            |bits: Bits, [outputs, inputs]: [usize; 2]| bits.size(outputs, inputs) + 2 * FLOAT * (outputs + inputs);
        let layer: usize = Stack::ALL.iter().map(|stack| matrix(bits, stack.shape(self.shape))).sum();
        layers * layer + matrix(Bits::Eight, [vocabulary, hidden]) * if tied_embeddings { 1 } else { 2 }
    }

    /// For one direction.
    pub fn adapter(&self) -> usize {
        BF16 * self.shape.layers * Layout::new(self.shape, self.rank.next_multiple_of(16)).layer_length()
    }

    /// One layer's keys and values of one sequence.
    pub fn cache(&self, tokens: usize) -> usize {
        2 * BF16 * tokens.next_multiple_of(PAGE_TOKENS) * self.shape.kv_heads * self.shape.head_size
    }

    /// The rows that the bands hold after passes of up to `rows`. Each keeps its memory, and fewer rows may make higher bands.
    pub fn held_rows(&self, rows: usize) -> usize {
        let mut held = Vec::new();
        for rows in (1..=rows).rev().step_by(rows.div_ceil(4096).max(1)) {
            let bands = bands::cut(rows, bands::height(self.shape), self.threads);
            held.resize(held.len().max(bands.len()), 0);
            held.iter_mut().zip(bands).for_each(|(held, band)| *held = band.len().max(*held));
        }
        held.iter().sum()
    }

    pub fn hidden(&self, rows: usize) -> usize {
        FLOAT * rows * self.shape.hidden
    }

    /// One layer's.
    pub fn activations(&self, rows: usize) -> usize {
        let Architecture { hidden, intermediate, heads, head_size, .. } = *self.shape;
        let floats = heads * head_size + heads + hidden + 7 * self.rank;
        rows * (FLOAT * floats + BF16 * (self.heads_width() + 2 * intermediate))
    }

    /// For passes of `rows` rows that see up to `tokens`.
    pub fn scratch(&self, rows: usize, tokens: usize) -> usize {
        let height = bands::height(self.shape).min(rows).next_multiple_of(TILE_ROWS);
        let widest = self.widest_input();
        let spares = (TILE_ROWS * widest).max(height * PANEL) + QUERY_ROWS * tokens;
        let worker = Quantized::size(height, widest) + FLOAT * spares + self.hidden(height);
        self.threads * worker + FLOAT * (rows * self.heads_width() + tokens * self.shape.head_size)
    }

    /// Besides the forward pass's.
    pub fn backward_scratch(&self, rows: usize) -> usize {
        let Architecture { intermediate, kv_heads, head_size, .. } = *self.shape;
        let height = bands::height(self.shape).min(rows).next_multiple_of(TILE_ROWS);
        let outputs = self.heads_width().max(2 * intermediate);
        let products = (height + 2 * SUMMED_ROWS) * self.widest_input() + height * (outputs + 3 * self.rank);
        let attention = rows * (2 * kv_heads * head_size + 3 * QUERY_ROWS);
        let floats = Layout::new(self.shape, self.rank).layer_length() + products + attention;
        self.threads * (Quantized::size(height, outputs) + FLOAT * floats) + self.cache(rows)
    }

    pub fn logits(&self, rows: usize) -> usize {
        FLOAT * rows * self.shape.vocabulary
    }

    fn heads_width(&self) -> usize {
        Stack::Heads.shape(self.shape)[0]
    }

    fn widest_input(&self) -> usize {
        Stack::ALL.iter().map(|stack| stack.shape(self.shape)[1]).max().unwrap_or(0)
    }
}
