//! Sums along a row, which the compiler does not vectorise well by itself.
#![allow(unsafe_code)]

use crate::Isa;
use crate::simd::{Kernel, Simd};

/// Sums in flight, since each addition waits for the one before.
const CHAINS: usize = 4;

impl Isa {
    pub fn dot(self, a: &[f32], b: &[f32]) -> f32 {
        assert_eq!(a.len(), b.len());
        self.run(Sum::<true> { values: a, factors: b })
    }

    pub fn sum(self, values: &[f32]) -> f32 {
        self.run(Sum::<false> { values, factors: values })
    }
}

struct Sum<'a, const WEIGHTED: bool> {
    values: &'a [f32],
    /// As many.
    factors: &'a [f32],
}

impl<const WEIGHTED: bool> Kernel for Sum<'_, WEIGHTED> {
    type Output = f32;

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "loops over constants unroll, and their arrays stay in registers")]
    unsafe fn run<S: Simd>(self) -> f32 {
        let length = self.values.len();
        let whole = length - length % (CHAINS * S::LANES);
        // SAFETY: the caller vouches for `S`. Both slices have this length, and the last loads are masked to it.
        unsafe {
            let mut sums = [S::splat(0.0); CHAINS];
            for first in (0..whole).step_by(CHAINS * S::LANES) {
                for chain in 0..CHAINS {
                    let at = first + chain * S::LANES;
                    let factors = if WEIGHTED { S::load(self.factors.as_ptr().add(at)) } else { S::splat(1.0) };
                    sums[chain] = S::mul_add(S::load(self.values.as_ptr().add(at)), factors, sums[chain]);
                }
            }
            for at in (whole..length).step_by(S::LANES) {
                let count = S::LANES.min(length - at);
                let factors =
                    if WEIGHTED { S::load_first(self.factors.as_ptr().add(at), count) } else { S::splat(1.0) };
                sums[0] = S::mul_add(S::load_first(self.values.as_ptr().add(at), count), factors, sums[0]);
            }
            across_lanes::<S, false>(S::add(S::add(sums[0], sums[1]), S::add(sums[2], sums[3])))
        }
    }
}

/// The sum of a vector's lanes, or the `LARGEST`.
///
/// # Safety
/// The CPU must have `S`.
#[inline(always)]
pub(crate) unsafe fn across_lanes<S: Simd, const LARGEST: bool>(mut values: S::Floats) -> f32 {
    let mut lanes = [0.0; 16];
    // SAFETY: the caller vouches for `S`, and no vector has more lanes.
    unsafe {
        for stage in 0..S::LANES.ilog2() {
            let others = S::swap(values, 1 << stage);
            values = if LARGEST { S::max(values, others) } else { S::add(values, others) };
        }
        S::store(lanes.as_mut_ptr(), values);
    }
    lanes[0]
}
