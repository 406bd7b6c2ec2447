//! From a square of packed codes to the bytes that the product multiplies.
#![allow(unsafe_code)]

use crate::packed::LINE;
use crate::simd::Simd;
use crate::{Bits, PANEL};

/// The unpacked bytes for four inputs of a panel's outputs.
pub(crate) const STEP_BYTES: usize = 4 * PANEL;

pub(crate) struct Unpacker<S: Simd> {
    bits: Bits,
    /// The levels of the codes under 16, and of the others, with the instruction set's offset.
    tables: [S::Ints; 2],
}

impl<S: Simd> Unpacker<S> {
    /// # Safety
    /// The CPU must have `S`.
    #[inline(always)]
    pub unsafe fn new(bits: Bits) -> Self {
        let mut levels = [0; 32];
        for (to, &level) in levels.iter_mut().zip(bits.levels()) {
            *to = level as u8 ^ S::WEIGHT_OFFSET;
        }
        // SAFETY: the caller vouches for `S`, and each table has its 16 bytes.
        unsafe { Self { bits, tables: [S::load_table(levels.as_ptr()), S::load_table(levels[16..].as_ptr())] } }
    }

    /// Writes one unit of a square to its place among the square's 16 steps. `TRANSPOSED` swaps outputs and inputs.
    ///
    /// # Safety
    /// `square` must be a whole square in these bits, `steps` must have room for 16, and `unit` must be under 8.
    #[inline(always)]
    pub unsafe fn unpack<const TRANSPOSED: bool>(&self, square: *const u8, unit: usize, steps: *mut u8) {
        let first_step = unit / 4 * 8;
        let quarter = unit % 4;
        // SAFETY: a `Self` exists only where the CPU has `S`. Offsets stay within the unit's lines, and within 16 steps.
        unsafe {
            for offset in (0..LINE).step_by(4 * S::LANES) {
                let lines = self.lines(square.add(unit * self.bits.unit_bytes() + offset));
                for (step, line) in (first_step..).zip(lines) {
                    if TRANSPOSED {
                        let to = steps.add((4 * quarter + offset / 16) * STEP_BYTES + 16 * step);
                        S::store_transposed(to, STEP_BYTES, line);
                    } else {
                        S::store_ints(steps.add(step * STEP_BYTES + quarter * LINE + offset), line);
                    }
                }
            }
        }
    }

    /// One vector of each of a unit's eight lines.
    ///
    /// # Safety
    /// `from` must be the place of a vector in the first line of a unit.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "loops over constants unroll, and their arrays stay in registers")]
    pub unsafe fn lines(&self, from: *const u8) -> [S::Ints; 8] {
        let mut lines = [self.tables[0]; 8];
        // SAFETY: each arm reads as many lines as a unit has in its bits.
        unsafe {
            match self.bits {
                Bits::Eight => {
                    let offsets = S::splat_int(i32::from_ne_bytes([S::WEIGHT_OFFSET; 4]));
                    for step in 0..8 {
                        lines[step] = S::xor(S::load_ints(from.add(step * LINE)), offsets);
                    }
                }
                Bits::Five => {
                    let fifths = S::load_ints(from.add(4 * LINE));
                    for step in 0..8 {
                        let nibbles = S::nibbles(S::load_ints(from.add(step / 2 * LINE)))[step % 2];
                        lines[step] = S::look_up_either(self.tables, nibbles, fifths, step as i32);
                    }
                }
                Bits::Four => {
                    for step in 0..8 {
                        let nibbles = S::nibbles(S::load_ints(from.add(step / 2 * LINE)))[step % 2];
                        lines[step] = S::look_up(self.tables[0], nibbles);
                    }
                }
            }
        }
        lines
    }
}
