//! The 8-bit product with frozen weights, which is most of training's work.
#![allow(unsafe_code)]

use std::ops::Range;

use crate::packed::SLAB_BYTES;
use crate::quantized::BLOCK;
use crate::simd::{Kernel, Simd};
use crate::{Packed, Quantized, Write};

const MOST_ROWS: usize = 4;
/// This many slabs stay in the first-level cache while all rows pass them.
const SLABS_AT_ONCE: usize = 18;

impl Packed {
    /// `input · weightsᵀ`; `out` holds a row of outputs for each row of the input.
    pub fn multiply(&self, input: &Quantized, write: Write, out: &mut [f32]) {
        assert_eq!((input.columns, input.isa), (self.inputs, Some(self.isa)));
        let rows = input.blocks.len() / self.inputs.div_ceil(BLOCK);
        assert_eq!(out.len(), rows * self.outputs);
        self.isa.run(Product { weights: self, input, rows, write, out });
    }
}

struct Product<'a> {
    weights: &'a Packed,
    input: &'a Quantized,
    rows: usize,
    write: Write,
    out: &'a mut [f32],
}

impl Kernel for Product<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<S: Simd>(mut self) {
        let blocks = self.weights.inputs.div_ceil(BLOCK);
        let at_once = blocks.div_ceil(blocks.div_ceil(SLABS_AT_ONCE));
        let is_few = self.rows <= 3 * MOST_ROWS;
        for panel in 0..self.weights.outputs.div_ceil(2 * S::LANES) {
            for first_block in (0..blocks).step_by(at_once) {
                for first_row in (0..self.rows).step_by(MOST_ROWS) {
                    let (blocks, is_first_of_few) =
                        (first_block..blocks.min(first_block + at_once), is_few && first_row == 0);
                    // SAFETY: the caller vouches for `S`, and the loops stay within the panels, blocks and rows.
                    unsafe {
                        match self.rows - first_row {
                            1 if is_few => self.patch::<S, 1, true>(panel, blocks, first_row),
                            2 if is_few => self.patch::<S, 2, true>(panel, blocks, first_row),
                            _ if is_first_of_few => self.patch::<S, MOST_ROWS, true>(panel, blocks, first_row),
                            _ => self.patch::<S, MOST_ROWS, false>(panel, blocks, first_row),
                        }
                    }
                }
            }
        }
    }
}

impl Product<'_> {
    /// Adds some blocks' share of one panel's outputs to `ROWS` rows. With few rows the product waits for memory, so one
    /// patch `STREAMS` all of the next slabs in.
    ///
    /// # Safety
    /// The CPU must have `S`, and the panel, the blocks and the first row must exist.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "loops over constants unroll, and their arrays stay in registers")]
    unsafe fn patch<S: Simd, const ROWS: usize, const STREAMS: bool>(
        &mut self,
        panel: usize,
        blocks: Range<usize>,
        first_row: usize,
    ) {
        let (outputs, per_row) = (self.weights.outputs, self.weights.inputs.div_ceil(BLOCK));
        let (vector_bytes, slab_bytes) = (4 * S::LANES, 2 * S::LANES * SLAB_BYTES);
        let count = ROWS.min(self.rows - first_row);
        let width = outputs - panel * 2 * S::LANES;
        let lanes = [width.min(S::LANES), width.saturating_sub(S::LANES).min(S::LANES)];
        // SAFETY: the weights were packed for `S`, since `multiply` runs on their own instruction set, so whole slabs
        // exist. `multiply` checked the other shapes, rows are clamped, and `lanes` masks the outputs past the last.
        unsafe {
            let mut slab = self.weights.bytes.as_ptr().add((panel * per_row + blocks.start) * slab_bytes);
            // Each group of rows fetches its part of the slabs that come next.
            let (share, part) = if STREAMS { (slab_bytes, 0) } else { (192, first_row / ROWS) };
            let mut ahead = slab.wrapping_add(blocks.len() * (slab_bytes + part * share));
            let target = self.out.as_mut_ptr().add(first_row * outputs + panel * 2 * S::LANES);
            let mut sums = [[S::splat(0.0); 2]; ROWS];
            let mut inputs = [self.input.blocks.as_ptr(); ROWS];
            for row in 0..ROWS {
                // Past the end, the last row is computed again and not stored.
                let clamped = row.min(count - 1);
                inputs[row] = inputs[row].add((first_row + clamped) * per_row);
                if self.write == Write::Add || blocks.start > 0 {
                    for vector in 0..2 {
                        let from = target.wrapping_add(clamped * outputs + vector * S::LANES);
                        sums[row][vector] = S::load_first(from, lanes[vector]);
                    }
                }
            }
            // Unrolled, the sums are regrouped until they no longer fit into 16 registers.
            let groups = if S::REGISTERS < 32 { std::hint::black_box(BLOCK / 4) } else { BLOCK / 4 };
            for block in blocks {
                let mut dots = [[S::splat_int(0); 2]; ROWS];
                if S::WEIGHT_OFFSET != 0 {
                    for row in 0..ROWS {
                        dots[row] = [S::splat_int((*inputs[row].add(block)).start); 2];
                    }
                }
                for group in 0..groups {
                    let from = slab.add(2 * group * vector_bytes);
                    let weights = [S::load_ints(from), S::load_ints(from.add(vector_bytes))];
                    for row in 0..ROWS {
                        let four = S::splat_int(inputs[row].add(block).cast::<i32>().add(group).read());
                        for vector in 0..2 {
                            dots[row][vector] = S::dot(dots[row][vector], weights[vector], four);
                        }
                    }
                }
                let scales = slab.add(2 * S::LANES * BLOCK).cast::<f32>();
                let scales = [S::load(scales), S::load(scales.add(S::LANES))];
                for row in 0..ROWS {
                    let input_scale = S::splat((*inputs[row].add(block)).scale);
                    for vector in 0..2 {
                        let scale = S::mul(scales[vector], input_scale);
                        sums[row][vector] = S::mul_add(S::to_floats(dots[row][vector]), scale, sums[row][vector]);
                    }
                }
                for line in 0..share / 64 {
                    S::prefetch(ahead.wrapping_add(64 * line));
                }
                (slab, ahead) = (slab.add(slab_bytes), ahead.wrapping_add(share));
            }
            for row in 0..ROWS {
                for vector in 0..2 {
                    if row < count {
                        let to = target.wrapping_add(row * outputs + vector * S::LANES);
                        S::store_first(to, sums[row][vector], lanes[vector]);
                    }
                }
            }
        }
    }
}
