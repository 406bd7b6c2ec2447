//! Norm, rotation, SwiGLU and cross-entropy, forward and backward. They are plain loops that the compiler vectorises.

use std::iter::zip;

use crate::Isa;

/// Sums are kept in this many lanes, since a single running sum cannot be vectorised.
const LANES: usize = 16;

/// The upper half of an f32, for values that are kept until the backward pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bf16(u16);

impl Bf16 {
    #[inline(always)]
    fn round(value: f32) -> Self {
        Self((value.to_bits().saturating_add(0x8000) >> 16) as u16)
    }

    #[inline(always)]
    fn widen(self) -> f32 {
        f32::from_bits(u32::from(self.0) << 16)
    }
}

/// Exactly 0 under −40, which keeps masked scores out of sums and slow subnormal numbers out of products.
#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    const ROUNDER: f32 = 12_582_912.0;
    let bounded = if x > 60.0 { 60.0 } else { x };
    let shifted = bounded.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let rest = (shifted - ROUNDER).mul_add(-std::f32::consts::LN_2, bounded);
    let mut series = 1.0f32 / 720.0;
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(rest, coefficient);
    }
    let power_of_two = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    if x < -40.0 { 0.0 } else { series * power_of_two }
}

/// The sum of `term` over pairs of values.
#[inline(always)]
pub(crate) fn sum_of(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in zip(a, b) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    sums.iter().sum::<f32>() + zip(a_rest, b_rest).map(|(&a, &b)| term(a, b)).sum::<f32>()
}

#[inline(always)]
fn inverse_rms(row: &[f32], epsilon: f32) -> f32 {
    (sum_of(row, row, |a, b| a * b) / row.len() as f32 + epsilon).sqrt().recip()
}

/// Compiles a method's body for each instruction set.
macro_rules! vectorised {
    ($isa:expr, $body:block) => {
        $isa.vectorised(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorised;

impl Isa {
    pub fn add(self, values: &[f32], sums: &mut [f32]) {
        assert_eq!(values.len(), sums.len());
        vectorised!(self, { zip(sums, values).for_each(|(sum, value)| *sum += value) });
    }

    pub fn rms_norm(self, input: &[f32], weight: &[f32], epsilon: f32, out: &mut [f32]) {
        assert_eq!(input.len(), out.len());
        vectorised!(self, {
            for (row, out) in zip(input.chunks_exact(weight.len()), out.chunks_exact_mut(weight.len())) {
                let inverse = inverse_rms(row, epsilon);
                for (out, (value, weight)) in zip(out, zip(row, weight)) {
                    *out = value * inverse * weight;
                }
            }
        });
    }

    /// Adds to `d_input`, and spoils `d_out`.
    pub fn rms_norm_backward(
        self,
        input: &[f32],
        weight: &[f32],
        epsilon: f32,
        d_out: &mut [f32],
        d_input: &mut [f32],
    ) {
        assert!(input.len() == d_out.len() && input.len() == d_input.len());
        let width = weight.len();
        vectorised!(self, {
            let gradients = zip(d_out.chunks_exact_mut(width), d_input.chunks_exact_mut(width));
            for (row, (d_out, d_input)) in zip(input.chunks_exact(width), gradients) {
                zip(d_out.iter_mut(), weight).for_each(|(d_out, weight)| *d_out *= weight);
                let inverse = inverse_rms(row, epsilon);
                let along = sum_of(row, d_out, |a, b| a * b) * inverse * inverse / width as f32;
                for (d_input, (value, d_out)) in zip(d_input, zip(row, d_out)) {
                    *d_input += inverse * (*d_out - value * along);
                }
            }
        });
    }

    /// Rotates every head of one row. `angles` has a head's cosines and then its sines. A `direction` of −1 undoes
    /// the rotation, which is also its backward pass.
    pub fn rotate(self, row: &mut [f32], angles: &[f32], direction: f32) {
        let (cosines, sines) = angles.split_at(angles.len() / 2);
        vectorised!(self, {
            for head in row.chunks_exact_mut(angles.len()) {
                let (first, second) = head.split_at_mut(cosines.len());
                for ((a, b), (cos, sin)) in zip(zip(first, second), zip(cosines, sines)) {
                    (*a, *b) = (*a * cos - *b * sin * direction, *b * cos + *a * sin * direction);
                }
            }
        });
    }

    /// `silu(gate) · up`, with both inputs kept for the backward pass.
    pub fn swiglu(self, gate: &[f32], up: &[f32], kept: [&mut [Bf16]; 2], out: &mut [f32]) {
        let [kept_gate, kept_up] = kept;
        assert!([up.len(), kept_gate.len(), kept_up.len(), out.len()] == [gate.len(); 4]);
        vectorised!(self, {
            for (out, ((&gate, &up), (kept_gate, kept_up))) in zip(out, zip(zip(gate, up), zip(kept_gate, kept_up))) {
                (*kept_gate, *kept_up) = (Bf16::round(gate), Bf16::round(up));
                *out = gate * up / (1.0 + exp(-gate));
            }
        });
    }

    /// The same in place, for a pass that has no backward one.
    pub fn gate_by(self, gate: &[f32], up: &mut [f32]) {
        assert_eq!(gate.len(), up.len());
        vectorised!(self, { zip(up, gate).for_each(|(up, gate)| *up *= gate / (1.0 + exp(-gate))) });
    }

    /// Writes SwiGLU's output again, and its slopes by the gate and by `up`.
    pub fn swiglu_slopes(self, kept: [&[Bf16]; 2], out: &mut [f32], by_gate: &mut [f32], by_up: &mut [f32]) {
        let [gate, up] = kept;
        assert!([up.len(), out.len(), by_gate.len(), by_up.len()] == [gate.len(); 4]);
        vectorised!(self, {
            for (out, ((gate, up), (by_gate, by_up))) in zip(out, zip(zip(gate, up), zip(by_gate, by_up))) {
                let (gate, up) = (gate.widen(), up.widen());
                let sigmoid = 1.0 / (1.0 + exp(-gate));
                *by_up = gate * sigmoid;
                *out = *by_up * up;
                *by_gate = up * (sigmoid + *by_up * (1.0 - sigmoid));
            }
        });
    }

    pub fn scale_by(self, factors: &[f32], values: &mut [f32]) {
        assert_eq!(factors.len(), values.len());
        vectorised!(self, { zip(values, factors).for_each(|(value, factor)| *value *= factor) });
    }

    /// Returns the log-probability of `target`, and replaces the logits with its gradient.
    pub fn log_prob(self, logits: &mut [f32], target: usize) -> f32 {
        vectorised!(self, {
            let top = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
            let shifted = logits[target] - top;
            logits.iter_mut().for_each(|logit| *logit = exp(*logit - top));
            let total = sum_of(logits, logits, |weight, _| weight);
            let factor = -total.recip();
            logits.iter_mut().for_each(|weight| *weight *= factor);
            logits[target] += 1.0;
            shifted - total.ln()
        })
    }
}
