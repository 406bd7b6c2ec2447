//! The decoder's working memory, which is allocated once and reused, and the sum of it.

use std::ops::Range;

use ragwell_kernels::{Aligned, AttentionScratch, Bf16, Packed, Quantized, TILE_ROWS, zeros};
use ragwell_weights::adapter::Layout;
use ragwell_weights::architecture::{Architecture, Projection};
use ragwell_weights::tensors::ROWS_AT_ONCE;

use crate::memory::{Footprint, Needs};

/// A matrix with room for a tile's rows.
pub struct TileBuffer<T = f32> {
    values: Aligned<T>,
    width: usize,
}

impl<T: Clone + Default> TileBuffer<T> {
    pub fn new(width: usize) -> Self {
        Self { values: zeros(TILE_ROWS * width), width }
    }

    pub fn rows(&self, count: usize) -> &[T] {
        &self.values[..count * self.width]
    }

    pub fn rows_mut(&mut self, count: usize) -> &mut [T] {
        &mut self.values[..count * self.width]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.values[row * self.width..][..self.width]
    }
}

/// What one layer's backward pass needs from its forward pass, for one tile.
pub struct Kept {
    /// The queries and the keys before their heads' norms, if there are such.
    pub unnormed: Vec<TileBuffer>,
    pub queries: TileBuffer,
    pub attended: TileBuffer,
    pub log_sums: Vec<[f32; TILE_ROWS]>,
    /// The hidden state between attention and the MLP.
    pub middle: TileBuffer,
    pub gate: TileBuffer<Bf16>,
    pub up: TileBuffer<Bf16>,
    /// Each projection's `scale · A · input`.
    pub low: [TileBuffer; 7],
}

impl Kept {
    pub fn new(shape: &Architecture, rank: usize) -> Self {
        Self {
            unnormed: unnormed_widths(shape).into_iter().map(TileBuffer::new).collect(),
            queries: TileBuffer::new(shape.heads * shape.head_size),
            attended: TileBuffer::new(shape.heads * shape.head_size),
            log_sums: vec![[0.0; TILE_ROWS]; shape.heads],
            middle: TileBuffer::new(shape.hidden),
            gate: TileBuffer::new(shape.intermediate),
            up: TileBuffer::new(shape.intermediate),
            low: std::array::from_fn(|_| TileBuffer::new(rank)),
        }
    }
}

fn unnormed_widths(shape: &Architecture) -> Vec<usize> {
    let heads: &[usize] = if shape.has_head_norms() { &[shape.heads, shape.kv_heads] } else { &[] };
    heads.iter().map(|heads| heads * shape.head_size).collect()
}

/// Some consecutive rows, which one thread takes through a half of a layer at a time.
pub struct Tile {
    pub rows: Range<usize>,
    pub hidden: TileBuffer,
    pub d_hidden: TileBuffer,
    pub d_queries: TileBuffer,
    /// Each layer's input.
    pub inputs: Vec<TileBuffer>,
    pub kept: Vec<Kept>,
}

impl Tile {
    pub fn new(shape: &Architecture) -> Self {
        Self {
            rows: 0..0,
            hidden: TileBuffer::new(shape.hidden),
            d_hidden: TileBuffer::new(shape.hidden),
            d_queries: TileBuffer::new(shape.heads * shape.head_size),
            inputs: Vec::new(),
            kept: Vec::new(),
        }
    }
}

/// Cuts rows into tiles, as many for each thread, in whole groups of the four rows that the 8-bit product takes.
pub fn cut(rows: Range<usize>, threads: usize) -> Vec<Range<usize>> {
    let groups = rows.len().div_ceil(4);
    let tiles = rows.len().div_ceil(TILE_ROWS).next_multiple_of(threads).min(groups);
    let edge = |tile: usize| rows.end.min(rows.start + 4 * (groups * tile / tiles));
    (0..tiles).map(|tile| edge(tile)..edge(tile + 1)).collect()
}

/// Keys and values for all rows, or their gradients.
pub struct KeysAndValues(pub [Aligned<f32>; 2]);

impl KeysAndValues {
    pub fn new() -> Self {
        Self([zeros(0), zeros(0)])
    }

    /// Keeps the rows that are there.
    pub fn resize(&mut self, rows: usize, width: usize) {
        for values in &mut self.0 {
            values.reserve_exact((rows.next_multiple_of(128) * width).saturating_sub(values.len()));
            values.resize(rows * width, 0.0);
        }
    }
}

/// What a projection's passes work in.
pub struct LinearScratch {
    pub quantized: Quantized,
    pub d_low: TileBuffer,
    /// This thread's part of the current layer's gradient.
    pub gradient: Aligned<f32>,
}

/// One thread's scratch space.
pub struct Worker {
    pub linear: LinearScratch,
    pub attention: AttentionScratch,
    pub normed: TileBuffer,
    pub d_normed: TileBuffer,
    pub d_attended: TileBuffer,
    pub d_shared: TileBuffer,
    pub gate: TileBuffer,
    pub up: TileBuffer,
    pub gated: TileBuffer,
    pub d_gated: TileBuffer,
    pub logits: TileBuffer,
}

impl Worker {
    pub fn new(shape: &Architecture, layout: &Layout) -> Self {
        let (d_low, gradient) = (TileBuffer::new(layout.rank), zeros(layout.layer_length()));
        Self {
            linear: LinearScratch { quantized: Quantized::default(), d_low, gradient },
            attention: AttentionScratch::default(),
            normed: TileBuffer::new(shape.hidden),
            d_normed: TileBuffer::new(shape.hidden),
            d_attended: TileBuffer::new(shape.heads * shape.head_size),
            d_shared: TileBuffer::new(shape.kv_heads * shape.head_size),
            gate: TileBuffer::new(shape.intermediate),
            up: TileBuffer::new(shape.intermediate),
            gated: TileBuffer::new(shape.intermediate),
            d_gated: TileBuffer::new(shape.intermediate),
            logits: TileBuffer::new(shape.vocabulary),
        }
    }
}

pub fn footprint(shape: &Architecture, needs: Needs) -> Footprint {
    let Architecture { hidden, intermediate, vocabulary, layers, .. } = *shape;
    let (queries, shared) = (shape.heads * shape.head_size, 2 * shape.kv_heads * shape.head_size);
    let both_ways = |[outputs, inputs]: [usize; 2]| Packed::size(outputs, inputs) + Packed::size(inputs, outputs);
    let weights = layers * Projection::ALL.map(|projection| both_ways(shape.shape(projection))).iter().sum::<usize>()
        + both_ways([vocabulary, hidden])
        + if shape.tied_embeddings { 0 } else { Packed::size(vocabulary, hidden) };
    let adapter_layer = Layout::new(shape, needs.rank).layer_length();

    let rows = needs.rows.div_ceil(TILE_ROWS).next_multiple_of(needs.threads) * TILE_ROWS;
    let unnormed: usize = unnormed_widths(shape).iter().sum();
    let per_layer = 4 * rows * (unnormed + 2 * queries + shape.heads + hidden + intermediate + 7 * needs.rank);
    let flowing = 4 * rows * (2 * hidden + queries + layers * hidden + 2 * shape.head_size);
    let cached = 4 * needs.rows.next_multiple_of(128) * shared * (layers + needs.threads);
    let scratch = TILE_ROWS * (2 * hidden + 2 * queries + 4 * intermediate + vocabulary * 3 / 2 + 6 * rows);
    let worker = 4 * (scratch + adapter_layer + 4 * ROWS_AT_ONCE * intermediate);
    Footprint {
        least: weights + 8 * layers * adapter_layer + per_layer + flowing + cached + needs.threads * worker,
        per_layer,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_cover_the_rows_once_and_none_is_empty_or_too_large() {
        for (length, threads) in (1..300).flat_map(|length| [1, 2, 3, 16].map(|threads| (length, threads))) {
            let tiles = cut(7..7 + length, threads);
            assert!(tiles.iter().all(|tile| (1..=TILE_ROWS).contains(&tile.len())));
            assert!(tiles.into_iter().flatten().eq(7..7 + length));
        }
    }
}
