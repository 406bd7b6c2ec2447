//! The most that a core can compute, to state the trainer's speed as a share of it.
#![allow(unsafe_code)]

use std::hint::black_box;
use std::time::Instant;

use crate::Isa;
use crate::simd::{Kernel, Simd};

const CHAINS: usize = 12;
const ROUNDS: usize = 20_000_000;
/// The best counts, since a neighbour on the machine can only slow one down.
const BURSTS: usize = 8;

impl Isa {
    /// 8-bit operations a second on this thread, with every operand in a register.
    pub fn measure_peak(self) -> f64 {
        let burst = |_| {
            let start = Instant::now();
            self.run(Spin) as f64 / start.elapsed().as_secs_f64()
        };
        (0..BURSTS).map(burst).fold(0.0, f64::max)
    }
}

struct Spin;

impl Kernel for Spin {
    type Output = usize;

    #[inline(always)]
    unsafe fn run<S: Simd>(self) -> usize {
        // SAFETY: the caller vouches for `S`, and nothing here takes a pointer.
        unsafe {
            let weights = S::splat_int(black_box(1));
            let mut sums = black_box([weights; CHAINS]);
            for _ in 0..ROUNDS {
                for sum in &mut sums {
                    // Feeding the sum back in keeps the compiler from hoisting the product.
                    *sum = S::dot(*sum, weights, *sum);
                }
            }
            black_box(sums);
        }
        ROUNDS * CHAINS * S::LANES * 8
    }
}
