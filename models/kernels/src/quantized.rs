//! Rows rounded to 8 bits in blocks of 32, each with its own scale, as llama.cpp rounds them when it serves.

use crate::Isa;

pub(crate) const BLOCK: usize = 32;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Block {
    pub values: [i8; BLOCK],
    pub scale: f32,
    /// What a sum starts from to cancel the offset of unsigned weights.
    pub start: i32,
}

impl Block {
    /// With `sums_pairs`, the scale also keeps each pair's sum within ±128, at about a third of a bit of precision.
    #[inline(always)]
    pub fn round(values: &[f32; BLOCK], sums_pairs: bool) -> Self {
        // Magnitudes order as their bits do. That vectorises, and lets a NaN through to the scale.
        let mut largest = values.iter().fold(0, |largest, value| largest.max(value.abs().to_bits()));
        if sums_pairs {
            let pairs = values.as_chunks::<2>().0.iter();
            largest = pairs.fold(largest, |largest, [left, right]| largest.max((left + right).abs().to_bits()));
        }
        let largest = f32::from_bits(largest);
        let inverse = if largest > 1e-30 { 127.0 / largest } else { 0.0 };
        let (mut rounded, mut sum) = ([0; BLOCK], 0i32);
        for (rounded, value) in rounded.iter_mut().zip(values) {
            // Adding 1.5 × 2²³ leaves the nearest integer in the low bits.
            let integer = (value.mul_add(inverse, 12_582_912.0).to_bits() as i32).wrapping_sub(0x4B40_0000);
            *rounded = integer as i8;
            sum = sum.wrapping_add(integer);
        }
        Self { values: rounded, scale: largest * (1.0 / 127.0), start: sum.wrapping_mul(-128) }
    }
}

/// The left side of a product with [`Packed`](crate::Packed) weights. One value is filled again and again.
#[derive(Default)]
pub struct Quantized {
    /// `columns.div_ceil(BLOCK)` for each row.
    pub(crate) blocks: Vec<Block>,
    pub(crate) columns: usize,
    pub(crate) isa: Option<Isa>,
}

impl Quantized {
    pub fn fill(&mut self, isa: Isa, values: &[f32], columns: usize) {
        assert_eq!(values.len() % columns, 0);
        let (per_row, sums_pairs) = (columns.div_ceil(BLOCK), isa.sums_pairs());
        (self.columns, self.isa) = (columns, Some(isa));
        self.blocks.resize(values.len() / columns * per_row, Block::default());
        isa.vectorised(
            #[inline(always)]
            || {
                for (row, blocks) in values.chunks_exact(columns).zip(self.blocks.chunks_exact_mut(per_row)) {
                    let (whole, rest) = row.as_chunks::<BLOCK>();
                    for (values, block) in whole.iter().zip(blocks.iter_mut()) {
                        *block = Block::round(values, sums_pairs);
                    }
                    if !rest.is_empty() {
                        let mut padded = [0.0; BLOCK];
                        padded[..rest.len()].copy_from_slice(rest);
                        blocks[whole.len()] = Block::round(&padded, sums_pairs);
                    }
                }
            },
        );
    }
}
