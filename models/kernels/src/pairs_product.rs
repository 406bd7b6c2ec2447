//! The float product, for attention and the adapters. Its right side is in bf16, and its sums are in f32.
//!
//! Each sum runs over its terms in order, so a row's result does not depend on the other rows.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use crate::simd::{Kernel, Simd};
use crate::{Isa, Matrix, MatrixMut, Pairs, TILE_ROWS, Write};

/// The terms of each sum that are taken at once.
const DEPTH: usize = 256;
/// The room for a tile's rows, in whole vectors.
const PADDED_ROWS: usize = 32;

impl Isa {
    /// `left · right`. A CPU with bf16 products rounds `left` to bf16 too.
    pub fn multiply(self, left: Matrix, right: Pairs, write: Write, out: MatrixMut) {
        assert_eq!((left.rows, left.columns, right.columns), (out.rows, right.rows, out.columns));
        self.run(Product { left, right, write, out });
    }
}

struct Product<'a> {
    left: Matrix<'a>,
    right: Pairs<'a>,
    write: Write,
    out: MatrixMut<'a>,
}

#[repr(align(64))]
struct Narrowed([MaybeUninit<f32>; PADDED_ROWS * DEPTH / 2]);

impl Kernel for Product<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<S: Simd>(self) {
        let Self { left, right, write, out } = self;
        let mut narrowed = Narrowed([MaybeUninit::uninit(); PADDED_ROWS * DEPTH / 2]);
        for first_row in (0..left.rows).step_by(TILE_ROWS) {
            for first_term in (0..left.columns).step_by(DEPTH) {
                // SAFETY: the caller vouches for `S`. The piece lies within the shapes that `multiply` checked, and a
                // view's elements lie inside what it borrows.
                unsafe {
                    let mut piece = Piece {
                        left: left.values.as_ptr().add(first_row * left.row_stride + first_term * left.column_stride),
                        left_strides: [left.row_stride, left.column_stride],
                        right: right.words.as_ptr().add(first_term / 2 * right.stride).cast(),
                        right_stride: right.stride,
                        out: out.start.add(first_row * out.row_stride),
                        out_stride: out.row_stride,
                        rows: TILE_ROWS.min(left.rows - first_row),
                        terms: DEPTH.min(left.columns - first_term),
                        columns: out.columns,
                        adds: write == Write::Add || first_term > 0,
                    };
                    if S::HAS_BF16 {
                        piece.narrow::<S>(narrowed.0.as_mut_ptr().cast());
                    }
                    piece.compute::<S>();
                }
            }
        }
    }
}

/// A tile's rows and some of their terms. Pairs of bf16 are moved as the f32 with the same bits.
struct Piece {
    left: *const f32,
    /// From row to row, and from term to term or, once it is narrowed, from pair to pair.
    left_strides: [usize; 2],
    right: *const f32,
    right_stride: usize,
    out: *mut f32,
    out_stride: usize,
    rows: usize,
    terms: usize,
    columns: usize,
    adds: bool,
}

impl Piece {
    /// Replaces the left side with its pairs of bf16, in `buffer`.
    ///
    /// # Safety
    /// The CPU must have `S`, the pointers must be valid for the piece's shape, and `buffer` must be a `Narrowed`.
    #[inline(always)]
    unsafe fn narrow<S: Simd>(&mut self, buffer: *mut f32) {
        let [row_stride, term_stride] = self.left_strides;
        // SAFETY: loads are masked to the piece. The buffer has room for whole vectors of rows, and of pairs.
        unsafe {
            if term_stride == 1 {
                for row in 0..self.rows {
                    for term in (0..self.terms).step_by(2 * S::LANES) {
                        let from = self.left.add(row * row_stride + term);
                        let count = self.terms - term;
                        let low = S::load_first(from, count.min(S::LANES));
                        let high =
                            S::load_first(from.wrapping_add(S::LANES), count.clamp(S::LANES, 2 * S::LANES) - S::LANES);
                        S::store(buffer.add((row * DEPTH + term) / 2), S::pair_neighbours(low, high));
                    }
                }
                self.left_strides = [DEPTH / 2, 1];
            } else {
                for row in (0..self.rows).step_by(S::LANES) {
                    let count = S::LANES.min(self.rows - row);
                    for term in (0..self.terms).step_by(2) {
                        let from = self.left.add(row + term * term_stride);
                        let even = S::load_first(from, count);
                        let odd_count = if term + 1 < self.terms { count } else { 0 };
                        let odd = S::load_first(from.wrapping_add(term_stride), odd_count);
                        S::store(buffer.add(term / 2 * PADDED_ROWS + row), S::pair_lanes(even, odd));
                    }
                }
                self.left_strides = [1, PADDED_ROWS];
            }
        }
        self.left = buffer;
    }

    /// # Safety
    /// The CPU must have `S`, and the pointers must be valid for the piece's shape.
    #[inline(always)]
    unsafe fn compute<S: Simd>(&self) {
        let mut column = 0;
        while column < self.columns {
            // SAFETY: each arm covers no more columns than remain.
            column += unsafe {
                match (self.columns - column) / S::LANES {
                    0 => self.strip::<S, 8, 1, true>(column),
                    1 if self.rows > 16 && S::REGISTERS == 32 => self.strip::<S, 12, 1, false>(column),
                    1 => self.strip::<S, 8, 1, false>(column),
                    8.. if self.rows == 1 && S::REGISTERS < 32 => self.strip::<S, 1, 8, false>(column),
                    4.. if self.rows <= 2 => self.strip::<S, 2, 4, false>(column),
                    3.. if self.rows == 3 && S::REGISTERS < 32 => self.strip::<S, 3, 3, false>(column),
                    _ if self.rows <= 4 && S::REGISTERS < 32 => self.strip::<S, 4, 2, false>(column),
                    _ if S::REGISTERS < 32 => self.strip::<S, 6, 2, false>(column),
                    2 => self.strip::<S, 8, 2, false>(column),
                    3 => self.strip::<S, 8, 3, false>(column),
                    _ => self.strip::<S, 6, 4, false>(column),
                }
            };
        }
    }

    /// Computes `VECTORS` vectors of columns from `column` on, `ROWS` rows at a time, and returns their number.
    ///
    /// # Safety
    /// As for `compute`. The columns must exist, or with `PARTIAL` be the last ones and fewer than a vector.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "loops over constants unroll, and their arrays stay in registers")]
    unsafe fn strip<S: Simd, const ROWS: usize, const VECTORS: usize, const PARTIAL: bool>(
        &self,
        column: usize,
    ) -> usize {
        let [row_stride, term_stride] = self.left_strides;
        let lanes = (self.columns - column).min(S::LANES);
        // SAFETY: every row, term and column is within the piece.
        unsafe {
            for first in (0..self.rows).step_by(ROWS) {
                let count = ROWS.min(self.rows - first);
                let target = self.out.add(first * self.out_stride + column);
                let mut sums = [[S::splat(0.0); VECTORS]; ROWS];
                let mut lefts = [self.left; ROWS];
                for row in 0..ROWS {
                    // Past the end, the last row is computed again and not stored.
                    let clamped = row.min(count - 1);
                    lefts[row] = lefts[row].add((first + clamped) * row_stride);
                    if self.adds {
                        for vector in 0..VECTORS {
                            let from = target.add(clamped * self.out_stride + vector * S::LANES);
                            sums[row][vector] = if PARTIAL { S::load_first(from, lanes) } else { S::load(from) };
                        }
                    }
                }
                // It takes `is_odd` as a constant, so that the loop has no branch.
                macro_rules! add_step {
                    ($pair:expr, $step:expr, $is_odd:literal) => {
                        let mut rights = [S::splat(0.0); VECTORS];
                        for vector in 0..VECTORS {
                            let from = self.right.add($pair * self.right_stride + column + vector * S::LANES);
                            let pairs = if PARTIAL { S::load_first(from, lanes) } else { S::load(from) };
                            rights[vector] = if S::HAS_BF16 { pairs } else { S::widen(pairs, $is_odd) };
                        }
                        for row in 0..ROWS {
                            let factor = S::splat(*lefts[row].add($step * term_stride));
                            for vector in 0..VECTORS {
                                sums[row][vector] = match S::HAS_BF16 {
                                    true => S::dot_pairs(sums[row][vector], factor, rights[vector]),
                                    false => S::mul_add(factor, rights[vector], sums[row][vector]),
                                };
                            }
                        }
                    };
                }
                if S::HAS_BF16 {
                    for pair in 0..self.terms.div_ceil(2) {
                        add_step!(pair, pair, false);
                    }
                } else {
                    for pair in 0..self.terms / 2 {
                        add_step!(pair, 2 * pair, false);
                        add_step!(pair, 2 * pair + 1, true);
                    }
                    if self.terms % 2 == 1 {
                        add_step!(self.terms / 2, self.terms - 1, false);
                    }
                }
                for row in 0..ROWS {
                    for vector in 0..VECTORS {
                        let to = target.wrapping_add(row * self.out_stride + vector * S::LANES);
                        if row < count && PARTIAL {
                            S::store_first(to, sums[row][vector], lanes);
                        } else if row < count {
                            S::store(to, sums[row][vector]);
                        }
                    }
                }
            }
        }
        VECTORS * S::LANES
    }
}
