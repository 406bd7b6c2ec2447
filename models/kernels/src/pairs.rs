//! Matrices in bf16, with each two rows interleaved, as the right side of a float product takes them.

use std::iter::zip;
use std::ops::Range;

use crate::elementwise::vectorised;
use crate::{Aligned, Isa, Matrix, zeros};

/// The upper half of an f32.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bf16(u16);

impl Bf16 {
    #[inline(always)]
    pub fn round(value: f32) -> Self {
        Self((value.to_bits().wrapping_add(0x8000) >> 16) as u16)
    }

    #[inline(always)]
    pub fn widen(self) -> f32 {
        f32::from_bits(u32::from(self.0) << 16)
    }
}

#[inline(always)]
fn pair(even: f32, odd: f32) -> u32 {
    u32::from(Bf16::round(even).0) | u32::from(Bf16::round(odd).0) << 16
}

/// Each word has a column's value in an even row, and above it the value in the next row. After an odd last row, that
/// half must be finite.
#[derive(Clone, Copy, Debug)]
pub struct Pairs<'a> {
    pub(crate) words: &'a [u32],
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    /// From one pair of rows to the next.
    pub(crate) stride: usize,
}

impl<'a> Pairs<'a> {
    /// `words` holds whole pairs of rows, one after the other.
    pub fn new(words: &'a [u32], columns: usize) -> Self {
        assert_eq!(words.len() % columns, 0);
        Self { words, rows: words.len() / columns * 2, columns, stride: columns }
    }

    pub fn columns(self, range: Range<usize>) -> Self {
        assert!(range.start < range.end && range.end <= self.columns);
        Self { words: &self.words[range.start..], columns: range.len(), ..self }
    }

    /// The first must be an even one.
    pub fn rows(self, range: Range<usize>) -> Self {
        assert!(range.start.is_multiple_of(2) && range.start < range.end && range.end <= self.rows);
        Self { words: &self.words[range.start / 2 * self.stride..], rows: range.len(), ..self }
    }
}

impl Isa {
    /// Writes `from` as pairs of rows that lie `stride` words apart.
    pub fn write_pairs(self, from: Matrix, words: &mut [u32], stride: usize) {
        let Matrix { rows, columns, .. } = from;
        vectorised!(self, {
            if from.column_stride == 1 {
                for row in (0..rows).step_by(2) {
                    let words = zip(&mut words[row / 2 * stride..][..columns], from.row(row));
                    if row + 1 < rows {
                        zip(words, from.row(row + 1)).for_each(|((word, &even), &odd)| *word = pair(even, odd));
                    } else {
                        words.for_each(|(word, &even)| *word = pair(even, 0.0));
                    }
                }
                return;
            }
            // A pair lies side by side here. Pieces are rounded first, since the scattering cannot be vectorised.
            for column in 0..columns {
                for (number, values) in from.transposed().row(column).chunks(64).enumerate() {
                    let mut halves = [0; 64];
                    zip(&mut halves, values).for_each(|(half, &value)| *half = Bf16::round(value).0);
                    for (index, &[even, odd]) in halves.as_chunks().0[..values.len().div_ceil(2)].iter().enumerate() {
                        words[(32 * number + index) * stride + column] = u32::from(even) | u32::from(odd) << 16;
                    }
                }
            }
        });
    }

    /// Sets one row of a pair, and leaves the other.
    pub fn write_half(self, values: &[f32], is_odd: bool, words: &mut [u32]) {
        assert_eq!(values.len(), words.len());
        let shift = if is_odd { 16 } else { 0 };
        vectorised!(self, {
            for (word, &value) in zip(words, values) {
                *word = *word & !(0xFFFF << shift) | u32::from(Bf16::round(value).0) << shift;
            }
        });
    }
}

/// One value is filled again and again.
pub struct PairsBuffer {
    words: Aligned<u32>,
    rows: usize,
    columns: usize,
}

impl Default for PairsBuffer {
    fn default() -> Self {
        Self { words: zeros(0), rows: 0, columns: 0 }
    }
}

impl PairsBuffer {
    pub fn new(isa: Isa, from: Matrix) -> Self {
        let mut pairs = Self::default();
        pairs.fill(isa, from);
        pairs
    }

    pub fn fill(&mut self, isa: Isa, from: Matrix) {
        self.rows = from.rows;
        self.columns = from.columns;
        let stride = self.stride();
        let length = self.rows.div_ceil(2) * stride;
        if self.words.len() < length {
            self.words = zeros(length);
        }
        isa.write_pairs(from, &mut self.words, stride);
    }

    pub fn view(&self) -> Pairs<'_> {
        Pairs { words: &self.words, rows: self.rows, columns: self.columns, stride: self.stride() }
    }

    /// Long rows take an odd number of cache lines, so that a column's words do not all compete for one set.
    fn stride(&self) -> usize {
        let stride = self.columns.next_multiple_of(16);
        if stride > 128 { stride | 16 } else { stride }
    }
}
