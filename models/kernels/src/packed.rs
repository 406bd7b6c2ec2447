//! Frozen weights in 4, 5 or 8 bits. Each row is rotated and has one scale. The layout suits every instruction set and
//! both directions of the product, so one file serves answering and training.
//!
//! The matrix is cut into squares of 64 outputs and 64 inputs, stored row by row. A square is eight units of 16 outputs
//! and 32 inputs, the outputs changing faster. In 8 bits a unit is eight lines, each with four bytes for each output. In
//! fewer, two lines share their bytes as nibbles, and a last line has the fifth bits.

use std::iter::zip;

use bytes::Bytes;

use crate::elementwise::{nearest, vectorised};
use crate::{Aligned, Isa, zeros};

/// The side of a square, and so the outputs that a product computes at once.
pub const PANEL: usize = 64;
pub(crate) const LINE: usize = 64;
pub(crate) const UNITS: usize = 8;

/// The Lloyd-Max levels of a normal distribution, which is what a rotated row follows, scaled to a byte.
const LEVELS_4: [i8; 16] = [-127, -96, -75, -58, -44, -31, -18, -6, 6, 18, 31, 44, 58, 75, 96, 127];
const LEVELS_5: [i8; 32] = [
    -127, -105, -90, -79, -70, -61, -54, -47, -41, -35, -29, -24, -18, -13, -8, -3, 3, 8, 13, 18, 24, 29, 35, 41, 47,
    54, 61, 70, 79, 90, 105, 127,
];
/// The highest of those levels, in standard deviations.
const REACH_4: f32 = 2.733;
const REACH_5: f32 = 3.263;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bits {
    Four = 4,
    Five = 5,
    Eight = 8,
}

impl Bits {
    /// What each code stands for; none in 8 bits, where it stands for itself.
    pub(crate) fn levels(self) -> &'static [i8] {
        match self {
            Self::Four => &LEVELS_4,
            Self::Five => &LEVELS_5,
            Self::Eight => &[],
        }
    }

    pub(crate) fn unit_bytes(self) -> usize {
        self as usize * LINE
    }

    fn level(self, code: u8) -> i8 {
        self.levels().get(usize::from(code)).copied().unwrap_or(code as i8)
    }

    /// The bytes of a matrix's codes.
    pub fn size(self, outputs: usize, inputs: usize) -> usize {
        outputs.div_ceil(PANEL) * inputs.div_ceil(PANEL) * UNITS * self.unit_bytes()
    }
}

#[derive(Clone)]
pub struct Packed {
    pub(crate) bits: Bits,
    pub(crate) inputs: usize,
    pub(crate) codes: Bytes,
    scales: Vec<f32>,
}

impl Packed {
    /// `weights` has a row for each output.
    pub fn round(isa: Isa, bits: Bits, weights: &[f32], inputs: usize) -> Self {
        let mut codes = zeros(bits.size(weights.len() / inputs, inputs));
        let scales = isa.round_weights(bits, weights, inputs, &mut codes);
        Self::owning(bits, inputs, codes, scales)
    }

    /// From what [`Isa::round_weights`] made.
    pub fn owning(bits: Bits, inputs: usize, codes: Aligned<u8>, scales: Vec<f32>) -> Self {
        Self::new(bits, inputs, Bytes::from_owner(codes), scales).expect("the codes fit the shape")
    }

    /// The same from a file; `None` if the sizes do not agree.
    pub fn new(bits: Bits, inputs: usize, codes: Bytes, scales: Vec<f32>) -> Option<Self> {
        (codes.len() == bits.size(scales.len(), inputs)).then_some(Self { bits, inputs, codes, scales })
    }

    pub fn outputs(&self) -> usize {
        self.scales.len()
    }

    pub fn inputs(&self) -> usize {
        self.inputs
    }

    pub fn codes(&self) -> &[u8] {
        &self.codes
    }

    /// One for each output.
    pub fn scales(&self) -> &[f32] {
        &self.scales
    }

    /// One output's weights, as they were rounded.
    pub fn read_row(&self, isa: Isa, output: usize, row: &mut [f32]) {
        let scale = self.scales[output];
        let mut rotated = vec![0.0; self.inputs.next_multiple_of(PANEL)];
        for (index, values) in rotated.as_chunks_mut::<32>().0.iter_mut().enumerate() {
            let unit = &self.codes[place(self.bits, self.inputs, output, index)..];
            for (value, code) in zip(values, read_unit(self.bits, unit)) {
                *value = scale * f32::from(self.bits.level(code));
            }
        }
        isa.hadamard_inverse(&mut rotated);
        row.copy_from_slice(&rotated[..self.inputs]);
    }
}

impl Isa {
    /// Writes the codes of some whole panels of a matrix, or of its last rows, and returns their scales.
    pub fn round_weights(self, bits: Bits, weights: &[f32], inputs: usize, codes: &mut [u8]) -> Vec<f32> {
        assert!(weights.len().is_multiple_of(inputs) && codes.len() == bits.size(weights.len() / inputs, inputs));
        let mut rotated = zeros(inputs.next_multiple_of(PANEL));
        let mut row_codes = vec![0; rotated.len()];
        let mut scales = Vec::new();
        for (output, row) in weights.chunks_exact(inputs).enumerate() {
            rotated[..inputs].copy_from_slice(row);
            rotated[inputs..].fill(0.0);
            self.hadamard(&mut rotated);
            scales.push(match bits {
                Bits::Four => self.round_to_levels(&LEVELS_4, REACH_4, &rotated, &mut row_codes),
                Bits::Five => self.round_to_levels(&LEVELS_5, REACH_5, &rotated, &mut row_codes),
                Bits::Eight => vectorised!(self, { round_to_bytes(&rotated, &mut row_codes) }),
            });
            for (index, unit) in row_codes.as_chunks::<32>().0.iter().enumerate() {
                write_unit(bits, unit, &mut codes[place(bits, inputs, output, index)..]);
            }
        }
        scales
    }

    /// The scale makes the rounded row as long, along the true one, as that is.
    fn round_to_levels<const COUNT: usize>(
        self,
        levels: &[i8; COUNT],
        reach: f32,
        row: &[f32],
        codes: &mut [u8],
    ) -> f32 {
        let squares = self.dot(row, row);
        let inverse = 127.0 / (reach * (squares / row.len() as f32).sqrt());
        let levels = levels.map(f32::from);
        let mut rounded = vec![0.0; row.len()];
        vectorised!(self, {
            for (value, (code, rounded)) in zip(row, zip(codes, &mut rounded)) {
                let size = value.abs() * inverse;
                let mut steps = 0;
                let mut level = levels[COUNT / 2];
                for index in COUNT / 2 + 1..COUNT {
                    let is_past = size > (levels[index - 1] + levels[index]) / 2.0;
                    steps += i32::from(is_past);
                    level = if is_past { levels[index] } else { level };
                }
                *code = (COUNT as i32 / 2 + if value.is_sign_negative() { -1 - steps } else { steps }) as u8;
                *rounded = level.copysign(*value);
            }
        });
        if squares == 0.0 { 0.0 } else { squares / self.dot(row, &rounded) }
    }
}

#[inline(always)]
fn round_to_bytes(row: &[f32], codes: &mut [u8]) -> f32 {
    let largest = f32::from_bits(row.iter().fold(0, |largest, value| largest.max(value.abs().to_bits())));
    let inverse = if largest > 1e-30 { 127.0 / largest } else { 0.0 };
    zip(codes, row).for_each(|(code, value)| *code = nearest(value * inverse) as u8);
    largest / 127.0
}

/// Where an output's bytes begin in the unit that has its `index`th 32 inputs.
fn place(bits: Bits, inputs: usize, output: usize, index: usize) -> usize {
    let square = output / PANEL * inputs.div_ceil(PANEL) + index / 2;
    let unit = square * UNITS + index % 2 * 4 + output % PANEL / 16;
    unit * bits.unit_bytes() + output % 16 * 4
}

fn write_unit(bits: Bits, codes: &[u8; 32], unit: &mut [u8]) {
    let words: [u32; 8] = std::array::from_fn(|step| u32::from_le_bytes(codes.as_chunks().0[step]));
    let mut put = |line: usize, word: u32| unit[line * LINE..][..4].copy_from_slice(&word.to_le_bytes());
    if bits == Bits::Eight {
        return (0..8).for_each(|line| put(line, words[line]));
    }
    for line in 0..4 {
        put(line, words[2 * line] & 0x0F0F_0F0F | (words[2 * line + 1] & 0x0F0F_0F0F) << 4);
    }
    if bits == Bits::Five {
        put(4, (0..8).fold(0, |fifths, step| fifths | (words[step] >> 4 & 0x0101_0101) << step));
    }
}

fn read_unit(bits: Bits, unit: &[u8]) -> [u8; 32] {
    std::array::from_fn(|input| {
        let step = input / 4;
        let byte = |line: usize| unit[line * LINE + input % 4];
        let nibble = || byte(step / 2) >> (step % 2 * 4) & 15;
        match bits {
            Bits::Four => nibble(),
            Bits::Five => nibble() | (byte(4) >> step & 1) << 4,
            Bits::Eight => byte(step),
        }
    })
}
