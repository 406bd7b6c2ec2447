//! A fixed rotation that spreads each value of a row over the whole row: a Hadamard transform with random signs.
//!
//! Rotating both sides of a product leaves it unchanged, and leaves no outliers. So one scale serves a whole row of
//! weights, and sums stay in integers for long.
#![allow(unsafe_code)]

use crate::simd::{Kernel, Simd};
use crate::{Isa, PANEL};

const SIGN_COUNT: usize = 4096;
/// Packed files rest on these.
static SIGNS: [f32; SIGN_COUNT] = {
    let mut signs = [1.0; SIGN_COUNT];
    let mut state: u64 = 1;
    let mut index = 0;
    while index < SIGN_COUNT {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        if state >> 63 == 1 {
            signs[index] = -1.0;
        }
        index += 1;
    }
    signs
};

/// For the distances 1, 2, 4 and 8: −1 in the lanes that get a difference.
static LANE_SIGNS: [[f32; 16]; 4] = {
    let mut signs = [[1.0; 16]; 4];
    let mut index = 0;
    while index < 64 {
        if (index % 16) >> (index / 16) & 1 == 1 {
            signs[index / 16][index % 16] = -1.0;
        }
        index += 1;
    }
    signs
};

impl Isa {
    /// The row's length must be a multiple of `PANEL`.
    pub fn hadamard(self, row: &mut [f32]) {
        self.run(Rotation::<false>(row));
    }

    pub fn hadamard_inverse(self, row: &mut [f32]) {
        self.run(Rotation::<true>(row));
    }
}

struct Rotation<'a, const INVERSE: bool>(&'a mut [f32]);

impl<const INVERSE: bool> Kernel for Rotation<'_, INVERSE> {
    type Output = ();

    /// A length that is no power of two is covered by two windows that overlap.
    #[inline(always)]
    unsafe fn run<S: Simd>(self) {
        let length = self.0.len();
        assert!(length > 0 && length.is_multiple_of(PANEL));
        let window = 1 << length.ilog2();
        let windows = if window == length { 1 } else { 2 };
        for turn in 0..windows {
            let index = if INVERSE { windows - 1 - turn } else { turn };
            let values = &mut self.0[index * (length - window)..][..window];
            // SAFETY: the caller vouches for `S`, and the window is a power of two of at least `PANEL`.
            unsafe { transform::<S, INVERSE>(values, index * SIGN_COUNT / 2) }
        }
    }
}

/// # Safety
/// The CPU must have `S`. The length must be a power of two of at least four vectors, and `first_sign` a multiple of
/// `PANEL`.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "loops over constants unroll, and their arrays stay in registers")]
unsafe fn transform<S: Simd, const INVERSE: bool>(values: &mut [f32], first_sign: usize) {
    let length = values.len();
    let values = values.as_mut_ptr();
    // SAFETY: every index is a multiple of a vector, and is under the length or, for signs, under their count.
    unsafe {
        let norm = S::splat((length as f32).sqrt().recip());
        for first in (0..length).step_by(4 * S::LANES) {
            let mut vectors = [norm; 4];
            for index in 0..4 {
                let at = first + index * S::LANES;
                let mut vector = S::load(values.add(at));
                if !INVERSE {
                    vector = S::mul(vector, S::mul(norm, S::load(SIGNS.as_ptr().add((first_sign + at) % SIGN_COUNT))));
                }
                for stage in 0..S::LANES.ilog2() as usize {
                    vector = S::mul_add(vector, S::load(LANE_SIGNS[stage].as_ptr()), S::swap(vector, 1 << stage));
                }
                vectors[index] = vector;
            }
            store_butterflies::<S>(vectors, values.add(first), S::LANES);
        }
        let mut distance = 4 * S::LANES;
        while 4 * distance <= length {
            for group in (0..length).step_by(4 * distance) {
                for first in (group..group + distance).step_by(S::LANES) {
                    let mut vectors = [norm; 4];
                    for index in 0..4 {
                        vectors[index] = S::load(values.add(first + index * distance));
                    }
                    store_butterflies::<S>(vectors, values.add(first), distance);
                }
            }
            distance *= 4;
        }
        if distance < length {
            for first in (0..distance).step_by(S::LANES) {
                let low = S::load(values.add(first));
                let high = S::load(values.add(first + distance));
                S::store(values.add(first), S::add(low, high));
                S::store(values.add(first + distance), S::sub(low, high));
            }
        }
        if INVERSE {
            for at in (0..length).step_by(S::LANES) {
                let factor = S::mul(norm, S::load(SIGNS.as_ptr().add((first_sign + at) % SIGN_COUNT)));
                S::store(values.add(at), S::mul(S::load(values.add(at)), factor));
            }
        }
    }
}

/// Two stages of the transform, on four vectors that belong `distance` apart.
///
/// # Safety
/// The CPU must have `S`, and the four places must be writable.
#[inline(always)]
unsafe fn store_butterflies<S: Simd>([a, b, c, d]: [S::Floats; 4], to: *mut f32, distance: usize) {
    // SAFETY: the caller vouches for both.
    unsafe {
        let sums = [S::add(a, b), S::add(c, d)];
        let differences = [S::sub(a, b), S::sub(c, d)];
        S::store(to, S::add(sums[0], sums[1]));
        S::store(to.add(distance), S::add(differences[0], differences[1]));
        S::store(to.add(2 * distance), S::sub(sums[0], sums[1]));
        S::store(to.add(3 * distance), S::sub(differences[0], differences[1]));
    }
}
