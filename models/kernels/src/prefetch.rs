//! Hints that memory will soon be used. Many lines are then on their way at once, where a loop would wait for each few.
#![allow(unsafe_code)]

use crate::packed::LINE;
use crate::simd::{Kernel, Simd};
use crate::{Isa, MatrixMut};

impl Isa {
    pub fn prefetch<T>(self, values: &[T]) {
        self.run(Rows { start: values.as_ptr().cast(), count: 1, bytes: size_of_val(values), stride: 0 });
    }

    pub fn prefetch_matrix<T>(self, matrix: &MatrixMut<T>) {
        let [bytes, stride] = [matrix.columns, matrix.row_stride].map(|count| count * size_of::<T>());
        self.run(Rows { start: matrix.start.cast(), count: matrix.rows, bytes, stride });
    }
}

struct Rows {
    start: *const u8,
    count: usize,
    bytes: usize,
    stride: usize,
}

impl Kernel for Rows {
    type Output = ();

    #[inline(always)]
    unsafe fn run<S: Simd>(self) {
        for row in 0..self.count {
            let start = self.start.wrapping_add(row * self.stride);
            for offset in (0..self.bytes + start.addr() % LINE).step_by(LINE) {
                // SAFETY: the caller vouches for `S`, and a hint may name any address.
                unsafe { S::prefetch(start.wrapping_add(offset)) }
            }
        }
    }
}
