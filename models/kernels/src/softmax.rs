//! Softmax over a row of attention's scores, forward and backward, and over logits.
#![allow(unsafe_code)]

use crate::Isa;
use crate::elementwise::{EXP_FLOOR, EXP_SERIES, ROUNDER, exp, vectorised};
use crate::simd::{Kernel, Simd};
use crate::sums::across_lanes;

/// A row of scores is a multiple of this long. Those that are not seen are −∞, and change no bit of the result.
pub const SCORE_LANES: usize = 16;

impl Isa {
    /// The softmax of `scale` times the row, but for the division. Returns the sum to divide by, and the logarithm of
    /// the true denominator.
    pub fn exponentiate(self, row: &mut [f32], scale: f32) -> [f32; 2] {
        assert!(row.len().is_multiple_of(SCORE_LANES));
        self.run(Forward { row, scale })
    }

    /// Turns `scores` into attention's weights, and the weights' gradient into that of the scores. `mean` is the sum of
    /// the weights times their gradients.
    pub fn softmax_backward(self, scores: &mut [f32], gradient: &mut [f32], scale: f32, log_sum: f32, mean: f32) {
        assert!(scores.len() == gradient.len() && scores.len().is_multiple_of(SCORE_LANES));
        self.run(Backward { scores, gradient, scale, log_sum, mean });
    }

    /// Returns the log-probability of `target`, and replaces the logits with its gradient.
    pub fn log_prob(self, logits: &mut [f32], target: usize) -> f32 {
        let shifted = vectorised!(self, {
            // Integers, unlike floats, let a maximum vectorise.
            let top = logits.iter().map(|logit| ordered(logit.to_bits() as i32)).fold(i32::MIN, i32::max);
            let top = f32::from_bits(ordered(top) as u32);
            let shifted = logits[target] - top;
            logits.iter_mut().for_each(|logit| *logit = exp(*logit - top));
            shifted
        });
        let total = self.sum(logits);
        let factor = -total.recip();
        vectorised!(self, { logits.iter_mut().for_each(|weight| *weight *= factor) });
        logits[target] += 1.0;
        shifted - total.ln()
    }
}

/// Turns a float's bits into an integer that orders as the float does, and back.
#[inline(always)]
fn ordered(bits: i32) -> i32 {
    bits ^ ((bits >> 31) & i32::MAX)
}

/// As [`exp`], for values that are not far above 0.
///
/// # Safety
/// The CPU must have `S`.
#[inline(always)]
unsafe fn exp_lanes<S: Simd>(x: S::Floats) -> S::Floats {
    // SAFETY: the caller vouches for `S`.
    unsafe {
        // The bias of an exponent is added with the rounding, so that a shift makes the power of two.
        let rounder = S::splat(ROUNDER + 127.0);
        let shifted = S::mul_add(x, S::splat(std::f32::consts::LOG2_E), rounder);
        let rest = S::mul_add(S::sub(shifted, rounder), S::splat(-std::f32::consts::LN_2), x);
        let mut series = S::splat(EXP_SERIES[0]);
        for &coefficient in &EXP_SERIES[1..] {
            series = S::mul_add(series, rest, S::splat(coefficient));
        }
        S::zero_where_under(S::mul(series, S::low_bits_as_exponent(shifted)), x, S::splat(EXP_FLOOR))
    }
}

struct Forward<'a> {
    row: &'a mut [f32],
    scale: f32,
}

impl Kernel for Forward<'_> {
    type Output = [f32; 2];

    #[inline(always)]
    unsafe fn run<S: Simd>(self) -> [f32; 2] {
        // SAFETY: the caller vouches for `S`, and each chunk is one vector.
        unsafe {
            let mut tops = S::splat(f32::NEG_INFINITY);
            for scores in self.row.chunks_exact(S::LANES) {
                tops = S::max(tops, S::load(scores.as_ptr()));
            }
            let top = across_lanes::<S, true>(tops) * self.scale;
            let mut sums = S::splat(0.0);
            for scores in self.row.chunks_exact_mut(S::LANES) {
                let weights =
                    exp_lanes::<S>(S::mul_add(S::load(scores.as_ptr()), S::splat(self.scale), S::splat(-top)));
                S::store(scores.as_mut_ptr(), weights);
                sums = S::add(sums, weights);
            }
            let sum = across_lanes::<S, false>(sums);
            [sum, top + sum.ln()]
        }
    }
}

struct Backward<'a> {
    scores: &'a mut [f32],
    gradient: &'a mut [f32],
    scale: f32,
    log_sum: f32,
    mean: f32,
}

impl Kernel for Backward<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<S: Simd>(self) {
        // SAFETY: the caller vouches for `S`, and each chunk is one vector.
        unsafe {
            let scale = S::splat(self.scale);
            for (scores, gradient) in
                self.scores.chunks_exact_mut(S::LANES).zip(self.gradient.chunks_exact_mut(S::LANES))
            {
                let weights = exp_lanes::<S>(S::mul_add(S::load(scores.as_ptr()), scale, S::splat(-self.log_sum)));
                let slopes = S::mul_add(S::load(gradient.as_ptr()), scale, S::splat(-self.mean * self.scale));
                S::store(scores.as_mut_ptr(), weights);
                S::store(gradient.as_mut_ptr(), S::mul(weights, slopes));
            }
        }
    }
}
