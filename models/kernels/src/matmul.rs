//! The f32 product, for attention and the adapters. Their matrices are small and used once, so nothing is packed.
#![allow(unsafe_code)]

use crate::simd::{Kernel, Simd};
use crate::{Isa, Matrix, MatrixMut, Write};

impl Isa {
    /// `left · right`. Only `left` may be a transposed view.
    pub fn multiply(self, left: Matrix, right: Matrix, write: Write, out: MatrixMut) {
        assert_eq!((left.rows, left.columns, right.columns), (out.rows, right.rows, out.columns));
        assert_eq!(right.column_stride, 1);
        self.run(Product { left, right, write, out });
    }
}

struct Product<'a> {
    left: Matrix<'a>,
    right: Matrix<'a>,
    write: Write,
    out: MatrixMut<'a>,
}

impl Kernel for Product<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<S: Simd>(mut self) {
        let mut column = 0;
        while column < self.out.columns {
            let remaining = self.out.columns - column;
            // SAFETY: the caller vouches for `S`, and each arm covers no more columns than remain.
            column += unsafe {
                match remaining / S::LANES {
                    0 => self.strip::<S, 8, 1, true>(column),
                    1 => self.strip::<S, 8, 1, false>(column),
                    _ if S::REGISTERS < 32 || self.out.rows <= 4 => self.strip::<S, 4, 2, false>(column),
                    _ => self.strip::<S, 8, 2, false>(column),
                }
            };
        }
    }
}

impl Product<'_> {
    /// Computes `VECTORS` vectors of columns from `column` on, `ROWS` rows at a time, and returns their number.
    ///
    /// # Safety
    /// The CPU must have `S`. The columns must exist, or with `PARTIAL` be the last ones and fewer than a vector.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "loops over constants unroll, and their arrays stay in registers")]
    unsafe fn strip<S: Simd, const ROWS: usize, const VECTORS: usize, const PARTIAL: bool>(
        &mut self,
        column: usize,
    ) -> usize {
        let (left, right, out) = (self.left, self.right, &mut self.out);
        let lanes = (out.columns - column).min(S::LANES);
        // SAFETY: every row and column index is within the shapes that `multiply` checked, and a view's elements
        // lie inside its slice.
        unsafe {
            for first in (0..out.rows).step_by(ROWS) {
                let count = ROWS.min(out.rows - first);
                let target = out.values.as_mut_ptr().add(first * out.row_stride + column);
                let mut sums = [[S::splat(0.0); VECTORS]; ROWS];
                let mut lefts = [left.values.as_ptr(); ROWS];
                for row in 0..ROWS {
                    // Past the end, the last row is computed again and not stored.
                    let clamped = row.min(count - 1);
                    lefts[row] = lefts[row].add((first + clamped) * left.row_stride);
                    if self.write == Write::Add {
                        for vector in 0..VECTORS {
                            let from = target.add(clamped * out.row_stride + vector * S::LANES);
                            sums[row][vector] = if PARTIAL { S::load_first(from, lanes) } else { S::load(from) };
                        }
                    }
                }
                for inner in 0..left.columns {
                    let mut rights = [S::splat(0.0); VECTORS];
                    for vector in 0..VECTORS {
                        let from = right.values.as_ptr().add(inner * right.row_stride + column + vector * S::LANES);
                        rights[vector] = if PARTIAL { S::load_first(from, lanes) } else { S::load(from) };
                    }
                    for row in 0..ROWS {
                        let factor = S::splat(*lefts[row].add(inner * left.column_stride));
                        for vector in 0..VECTORS {
                            sums[row][vector] = S::mul_add(factor, rights[vector], sums[row][vector]);
                        }
                    }
                }
                for row in 0..ROWS {
                    for vector in 0..VECTORS {
                        let to = target.wrapping_add(row * out.row_stride + vector * S::LANES);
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
