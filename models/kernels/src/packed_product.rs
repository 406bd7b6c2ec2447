//! The 8-bit product with frozen weights, which is most of answering and of training.
//!
//! A panel's weights are unpacked a block at a time into the first-level cache, and all rows pass them there.
#![allow(unsafe_code)]

use std::iter::zip;
use std::mem::MaybeUninit;
use std::ops::Range;

use crate::elementwise::vectorised;
use crate::packed::{LINE, UNITS};
use crate::quantized::{BLOCK, Block};
use crate::simd::{Kernel, Simd};
use crate::unpacking::{STEP_BYTES, Unpacker};
use crate::{Isa, MatrixMut, PANEL, Packed, Quantized, zeros};

const BLOCK_SQUARES: usize = BLOCK / PANEL;
const SQUARE_STEPS: usize = PANEL / 4;
/// With no more rows than this, the product waits for memory.
const FEW_ROWS: usize = 8;
/// How far ahead of a product with few rows its weights are fetched. They lie in the order of their use.
const AHEAD_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// `input · weightsᵀ`, before the outputs' scales.
    Forward,
    /// `gradient · weights`, before the rotation is undone.
    Backward,
}

impl Packed {
    /// Computes `PANEL` columns of the product, from `PANEL * panel` on, for the rows of all `tiles`.
    pub fn multiply_panel(&self, direction: Direction, tiles: &[Quantized], panel: usize, sums: &mut [f32]) {
        let [depth, width] = match direction {
            Direction::Forward => [self.inputs, self.outputs()],
            Direction::Backward => [self.outputs(), self.inputs],
        };
        let isa = tiles[0].isa.expect("the input was filled");
        assert!(tiles.iter().all(|tile| tile.columns == depth && tile.isa == Some(isa)));
        assert_eq!(sums.len(), PANEL * tiles.iter().map(Quantized::rows).sum::<usize>());
        assert!(panel < width.div_ceil(PANEL));
        let product = Product { weights: self, direction, tiles, panel, squares: depth.div_ceil(PANEL), sums };
        match (direction, tiles) {
            (Direction::Forward, [tile]) if tile.rows <= FEW_ROWS => isa.run(FewRows(product)),
            _ => isa.run(product),
        }
    }

    /// `input · weightsᵀ + bias`, on this thread.
    pub fn multiply(&self, isa: Isa, input: &Quantized, bias: &[f32], out: &mut [f32]) {
        assert_eq!(out.len(), input.rows * self.outputs());
        let mut sums = zeros(input.rows * PANEL);
        for (outputs, mut out) in MatrixMut::new(out, self.outputs()).split_columns(PANEL) {
            self.multiply_panel(Direction::Forward, std::slice::from_ref(input), outputs.start / PANEL, &mut sums);
            self.scale_panel(isa, outputs.clone(), bias, &mut sums);
            isa.store_panel(&sums, None, &mut out);
        }
    }

    /// Turns the forward sums of these `outputs` into their values.
    pub fn scale_panel(&self, isa: Isa, outputs: Range<usize>, bias: &[f32], sums: &mut [f32]) {
        let mut scales = [0.0; PANEL];
        let mut biases = [0.0; PANEL];
        scales[..outputs.len()].copy_from_slice(&self.scales()[outputs.clone()]);
        biases[..outputs.len()].copy_from_slice(&bias[outputs]);
        vectorised!(isa, {
            for row in sums.as_chunks_mut::<PANEL>().0 {
                for (sum, (scale, bias)) in zip(row, zip(scales, biases)) {
                    *sum = sum.mul_add(scale, bias);
                }
            }
        });
    }
}

struct Product<'a> {
    weights: &'a Packed,
    direction: Direction,
    tiles: &'a [Quantized],
    panel: usize,
    /// Along the side that is summed over.
    squares: usize,
    sums: &'a mut [f32],
}

#[repr(align(64))]
struct Staged([MaybeUninit<u8>; BLOCK * PANEL]);

/// The next block's weights, which are fetched while this one is multiplied.
struct Ahead {
    squares: [*const u8; BLOCK_SQUARES],
    unit_bytes: usize,
    fetched: usize,
}

impl Ahead {
    #[inline(always)]
    fn fetch<S: Simd>(&mut self, units: usize) {
        let end = (self.fetched + units).min(BLOCK_SQUARES * UNITS);
        for unit in self.fetched..end {
            let start = self.squares[unit / UNITS].wrapping_add(unit % UNITS * self.unit_bytes);
            for offset in (0..self.unit_bytes).step_by(LINE) {
                // SAFETY: only a kernel that runs on `S` calls this, and a hint may name any address.
                unsafe { S::prefetch(start.wrapping_add(offset)) }
            }
        }
        self.fetched = end;
    }
}

impl Product<'_> {
    /// It may lie past the end.
    #[inline(always)]
    fn square(&self, panel: usize, index: usize) -> *const u8 {
        let across = self.weights.inputs.div_ceil(PANEL);
        let number = match self.direction {
            Direction::Forward => panel * across + index,
            Direction::Backward => index * across + panel,
        };
        self.weights.codes.as_ptr().wrapping_add(number * UNITS * self.weights.bits.unit_bytes())
    }

    /// The squares from `first` on, and then those of the next panel.
    #[inline(always)]
    fn ahead(&self, first: usize) -> Ahead {
        let mut squares = [std::ptr::null(); BLOCK_SQUARES];
        for (index, square) in zip(first.., &mut squares) {
            *square = match index.checked_sub(self.squares) {
                Some(index) => self.square(self.panel + 1, index),
                None => self.square(self.panel, index),
            };
        }
        Ahead { squares, unit_bytes: self.weights.bits.unit_bytes(), fetched: 0 }
    }
}

impl Kernel for Product<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<S: Simd>(self) {
        let mut staged = Staged([MaybeUninit::uninit(); BLOCK * PANEL]);
        let staged = staged.0.as_mut_ptr().cast::<u8>();
        let rows = self.sums.len() / PANEL;
        let units_for_a_patch = (BLOCK_SQUARES * UNITS).div_ceil(rows.div_ceil(S::PATCH_ROWS).max(1));
        // SAFETY: the caller vouches for `S`. `multiply_panel` checked that the panel exists and that the tiles and the
        // sums fit it, and a patch reads only the steps that were just unpacked.
        unsafe {
            let unpacker = Unpacker::<S>::new(self.weights.bits);
            for first in (0..self.squares).step_by(BLOCK_SQUARES) {
                let count = BLOCK_SQUARES.min(self.squares - first);
                let mut ahead = self.ahead(first + count);
                for index in 0..count {
                    let square = self.square(self.panel, first + index);
                    let steps = staged.add(index * SQUARE_STEPS * STEP_BYTES);
                    for unit in 0..UNITS {
                        match self.direction {
                            Direction::Forward => unpacker.unpack::<false>(square, unit, steps),
                            Direction::Backward => unpacker.unpack::<true>(square, unit, steps),
                        }
                    }
                }
                let mut patch = Patch {
                    weights: staged,
                    steps: count * SQUARE_STEPS,
                    inputs: std::ptr::null(),
                    sums: self.sums.as_mut_ptr(),
                    is_first: first == 0,
                };
                for tile in self.tiles {
                    patch.inputs = tile.blocks.as_ptr().add(first / BLOCK_SQUARES * tile.rows);
                    let mut left = tile.rows;
                    while left > 0 {
                        ahead.fetch::<S>(units_for_a_patch);
                        left -= patch.advance::<S>(left);
                    }
                }
            }
        }
    }
}

/// A forward product with few rows, as in decoding. Weights are used straight from their registers, so that fetching the
/// next ones never pauses.
struct FewRows<'a>(Product<'a>);

impl Kernel for FewRows<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<S: Simd>(self) {
        let Self(product) = self;
        let rows = product.tiles[0].rows;
        let unit_bytes = product.weights.bits.unit_bytes();
        let in_a_line = LINE / (4 * S::LANES);
        // SAFETY: the caller vouches for `S`. `multiply_panel` checked that the panel exists and that the rows and the
        // sums fit it.
        unsafe {
            let unpacker = Unpacker::<S>::new(product.weights.bits);
            let mut dots = [[S::splat_int(0); PANEL / 4]; FEW_ROWS];
            for first in (0..product.squares).step_by(BLOCK_SQUARES) {
                let blocks = &product.tiles[0].blocks[first / BLOCK_SQUARES * rows..][..rows];
                for (dots, block) in zip(&mut dots, blocks) {
                    dots[..PANEL / S::LANES].fill(S::splat_int(if S::WEIGHT_OFFSET == 0 { 0 } else { block.start }));
                }
                let start = product.square(product.panel, first);
                for number in 0..BLOCK_SQUARES.min(product.squares - first) * UNITS {
                    let unit = start.add(number * unit_bytes);
                    for offset in (0..unit_bytes).step_by(LINE) {
                        S::prefetch(unit.wrapping_add(AHEAD_BYTES + offset));
                    }
                    // A unit has eight steps of a quarter of the outputs.
                    for vector in 0..in_a_line {
                        let lines = unpacker.lines(unit.add(4 * vector * S::LANES));
                        for (dots, block) in zip(&mut dots, blocks) {
                            let inputs = block.values.as_ptr().cast::<i32>().add(number / 4 * lines.len());
                            let dots = &mut dots[number % 4 * in_a_line + vector];
                            for (step, weights) in lines.into_iter().enumerate() {
                                *dots = S::dot(*dots, weights, S::splat_int(inputs.add(step).read()));
                            }
                        }
                    }
                }
                for (row, (dots, block)) in zip(&dots, blocks).enumerate() {
                    for (vector, &dots) in dots[..PANEL / S::LANES].iter().enumerate() {
                        let to = product.sums.as_mut_ptr().add(row * PANEL + vector * S::LANES);
                        let old = if first == 0 { S::splat(0.0) } else { S::load(to) };
                        S::store(to, S::mul_add(S::to_floats(dots), S::splat(block.scale), old));
                    }
                }
            }
        }
    }
}

/// Some rows against one unpacked block.
struct Patch {
    weights: *const u8,
    steps: usize,
    inputs: *const Block,
    sums: *mut f32,
    is_first: bool,
}

impl Patch {
    /// Computes as many of the next `rows` rows as the registers hold, and returns their number.
    ///
    /// # Safety
    /// The CPU must have `S`, and the pointers must be valid for the steps and for `rows` rows.
    #[inline(always)]
    unsafe fn advance<S: Simd>(&mut self, rows: usize) -> usize {
        // SAFETY: no arm takes more rows than there are.
        unsafe {
            match rows.min(S::PATCH_ROWS) {
                6.. if S::REGISTERS == 32 => self.add::<S, 6, 4>(),
                4.. if S::REGISTERS == 32 => self.add::<S, 4, 4>(),
                6.. => self.add::<S, 6, 2>(),
                4.. => self.add::<S, 4, 2>(),
                2.. => self.add::<S, 2, 4>(),
                _ => self.add::<S, 1, 4>(),
            }
        }
    }

    /// # Safety
    /// As for `advance`, with `ROWS` rows.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "loops over constants unroll, and their arrays stay in registers")]
    unsafe fn add<S: Simd, const ROWS: usize, const VECTORS: usize>(&mut self) -> usize {
        // SAFETY: the columns stay within a panel, and the steps within a block.
        unsafe {
            for column in (0..PANEL).step_by(VECTORS * S::LANES) {
                let mut dots = [[S::splat_int(0); VECTORS]; ROWS];
                if S::WEIGHT_OFFSET != 0 {
                    for row in 0..ROWS {
                        dots[row] = [S::splat_int((*self.inputs.add(row)).start); VECTORS];
                    }
                }
                for step in 0..self.steps {
                    let mut weights = [S::splat_int(0); VECTORS];
                    for vector in 0..VECTORS {
                        let offset = step * STEP_BYTES + 4 * (column + vector * S::LANES);
                        weights[vector] = S::load_ints(self.weights.add(offset));
                    }
                    for row in 0..ROWS {
                        let four = S::splat_int(self.inputs.add(row).cast::<i32>().add(step).read());
                        for vector in 0..VECTORS {
                            dots[row][vector] = S::dot(dots[row][vector], weights[vector], four);
                        }
                    }
                    if ROWS * VECTORS >= 24 {
                        S::prefetch(self.inputs.wrapping_add(ROWS).cast::<u8>().wrapping_add(32 * step));
                    }
                }
                for row in 0..ROWS {
                    let scale = S::splat((*self.inputs.add(row)).scale);
                    for vector in 0..VECTORS {
                        let to = self.sums.add(row * PANEL + column + vector * S::LANES);
                        let old = if self.is_first { S::splat(0.0) } else { S::load(to) };
                        S::store(to, S::mul_add(S::to_floats(dots[row][vector]), scale, old));
                    }
                }
            }
            self.inputs = self.inputs.add(ROWS);
            self.sums = self.sums.add(ROWS * PANEL);
        }
        ROWS
    }
}
