//! The left side of a product with packed weights: rows in 8 bits, with a scale for each block.

use std::iter::zip;

use crate::elementwise::{nearest, vectorised};
use crate::{Aligned, Isa, PANEL, zeros};

/// The inputs whose products are summed in integers.
pub(crate) const BLOCK: usize = 256;

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Block {
    pub values: [i8; BLOCK],
    pub scale: f32,
    /// What a sum starts from to cancel the offset of unsigned weights.
    pub start: i32,
}

impl Block {
    const ZERO: Self = Self { values: [0; BLOCK], scale: 0.0, start: 0 };

    /// With `sums_pairs`, the scale also keeps each pair's sum within ±128, at about half a bit of precision.
    #[inline(always)]
    fn round(&mut self, values: &[f32], sums_pairs: bool) {
        // Magnitudes order as their bits do. That vectorises, and lets a NaN through to the scale.
        let mut largest = values.iter().fold(0, |largest, value| largest.max(value.abs().to_bits()));
        if sums_pairs {
            let pairs = values.as_chunks::<2>().0.iter();
            largest = pairs.fold(largest, |largest, [left, right]| largest.max((left + right).abs().to_bits()));
        }
        let largest = f32::from_bits(largest);
        let inverse = if largest > 1e-30 { 127.0 / largest } else { 0.0 };
        let mut sum = 0i32;
        for (rounded, value) in zip(&mut self.values, values) {
            let integer = nearest(value * inverse);
            *rounded = integer as i8;
            sum = sum.wrapping_add(integer);
        }
        self.scale = largest * (1.0 / 127.0);
        self.start = sum.wrapping_mul(-128);
    }
}

/// One value is filled again and again.
pub struct Quantized {
    /// Every row's first block, then every row's second.
    pub(crate) blocks: Vec<Block>,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) isa: Option<Isa>,
    /// The row that is being rounded, padded to whole panels.
    row: Aligned<f32>,
}

impl Default for Quantized {
    fn default() -> Self {
        Self { blocks: Vec::new(), rows: 0, columns: 0, isa: None, row: zeros(0) }
    }
}

impl Quantized {
    /// The bytes that it takes for this shape.
    pub fn size(rows: usize, columns: usize) -> usize {
        rows * columns.div_ceil(BLOCK) * size_of::<Block>() + columns.next_multiple_of(PANEL) * size_of::<f32>()
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// For the forward product. The rows are rotated as the weights were.
    pub fn fill(&mut self, isa: Isa, values: &[f32], columns: usize) {
        self.fill_with(isa, values, columns, |row| isa.hadamard(row));
    }

    /// For the backward product, which sums over the outputs and so needs their `scales` on this side.
    pub fn fill_gradient(&mut self, isa: Isa, values: &[f32], scales: &[f32]) {
        self.fill_with(isa, values, scales.len(), |row| isa.scale_by(scales, &mut row[..scales.len()]));
    }

    fn fill_with(&mut self, isa: Isa, values: &[f32], columns: usize, prepare: impl Fn(&mut [f32])) {
        assert_eq!(values.len() % columns, 0);
        let sums_pairs = isa.sums_pairs();
        self.rows = values.len() / columns;
        self.columns = columns;
        self.isa = Some(isa);
        let length = self.rows * columns.div_ceil(BLOCK);
        if self.blocks.len() < length {
            self.blocks.reserve_exact(length - self.blocks.len());
            self.blocks.resize(length, Block::ZERO);
        }
        let padded = columns.next_multiple_of(PANEL);
        if self.row.len() < padded {
            self.row = zeros(padded);
        }
        let row = &mut self.row[..padded];
        for (index, values) in values.chunks_exact(columns).enumerate() {
            row[..columns].copy_from_slice(values);
            row[columns..].fill(0.0);
            prepare(row);
            vectorised!(isa, {
                for (number, values) in row.chunks(BLOCK).enumerate() {
                    self.blocks[number * self.rows + index].round(values, sums_pairs);
                }
            });
        }
    }
}
