//! Frozen weights in 8 bits, laid out once in the order that the product reads them.
//!
//! Outputs are cut into panels two vectors wide. A panel is a run of slabs, one for each block of 32 inputs. A slab
//! has eight groups of four bytes for each output, and then each output's f32 scale.

use crate::quantized::{BLOCK, Block};
use crate::simd::Packing;
use crate::{Aligned, Isa, Matrix, zeros};

/// A slab's bytes for one output.
pub(crate) const SLAB_BYTES: usize = BLOCK + size_of::<f32>();

pub struct Packed {
    pub(crate) isa: Isa,
    pub(crate) outputs: usize,
    pub(crate) inputs: usize,
    pub(crate) bytes: Aligned<u8>,
    panel: usize,
    offset: u8,
}

impl Packed {
    /// All zeros.
    pub fn new(isa: Isa, outputs: usize, inputs: usize) -> Self {
        let Packing { lanes, weight_offset: offset, .. } = isa.packing();
        let bytes = zeros(outputs.next_multiple_of(2 * lanes) * inputs.div_ceil(BLOCK) * SLAB_BYTES);
        Self { isa, outputs, inputs, bytes, panel: 2 * lanes, offset }
    }

    /// The memory that a matrix of this shape takes, at most.
    pub fn size(outputs: usize, inputs: usize) -> usize {
        outputs.next_multiple_of(32) * inputs.div_ceil(BLOCK) * SLAB_BYTES
    }

    /// Sets a part of the matrix, so that a large one need never be whole in f32. `weights` has a row for each
    /// output, and its columns are whole blocks of 32 or reach the last input.
    pub fn fill(&mut self, first_output: usize, first_input: usize, weights: Matrix) {
        let end = first_input + weights.columns;
        assert!(first_input.is_multiple_of(BLOCK) && (end.is_multiple_of(BLOCK) || end == self.inputs));
        assert!(first_output + weights.rows <= self.outputs && end <= self.inputs);
        self.isa.vectorised(
            #[inline(always)]
            || {
                for column in (0..weights.columns).step_by(BLOCK) {
                    for row in 0..weights.rows {
                        let mut values = [0.0; BLOCK];
                        for (index, value) in values.iter_mut().take(weights.columns - column).enumerate() {
                            *value = weights.at(row, column + index);
                        }
                        self.put(first_output + row, (first_input + column) / BLOCK, Block::round(&values, false));
                    }
                }
            },
        );
    }

    /// Sets one output's weights from blocks that are rounded already, each with its scale.
    pub fn fill_rounded(&mut self, output: usize, blocks: impl ExactSizeIterator<Item = (f32, [i8; BLOCK])>) {
        assert!(output < self.outputs && blocks.len() * BLOCK == self.inputs);
        blocks
            .enumerate()
            .for_each(|(block, (scale, values))| self.put(output, block, Block { values, scale, start: 0 }));
    }

    #[inline(always)]
    fn put(&mut self, output: usize, block: usize, rounded: Block) {
        let start = self.start(output, block);
        for (group, values) in rounded.values.as_chunks::<4>().0.iter().enumerate() {
            let bytes = values.map(|value| (value as u8).wrapping_add(self.offset));
            self.bytes[start + 4 * group * self.panel..][..4].copy_from_slice(&bytes);
        }
        self.bytes[start + BLOCK * self.panel..][..4].copy_from_slice(&rounded.scale.to_ne_bytes());
    }

    /// One output's weights, as they were rounded.
    pub fn read_row(&self, output: usize, row: &mut [f32]) {
        assert!(output < self.outputs && row.len() == self.inputs);
        for (block, values) in row.chunks_mut(BLOCK).enumerate() {
            let slab = &self.bytes[self.start(output, block)..];
            let scale = f32::from_ne_bytes(std::array::from_fn(|byte| slab[BLOCK * self.panel + byte]));
            for (index, value) in values.iter_mut().enumerate() {
                let byte = slab[index / 4 * 4 * self.panel + index % 4];
                *value = scale * f32::from(byte.wrapping_sub(self.offset) as i8);
            }
        }
    }

    #[inline(always)]
    fn start(&self, output: usize, block: usize) -> usize {
        let slab = output / self.panel * self.inputs.div_ceil(BLOCK) + block;
        slab * self.panel * SLAB_BYTES + 4 * (output % self.panel)
    }
}
