//! Norm, rotary positions and SwiGLU, forward and backward. They are plain loops that the compiler vectorises.

use std::iter::zip;

use crate::{Bf16, Isa, Matrix, MatrixMut, PANEL};

/// Adding this, 1.5 × 2²³, leaves the nearest integer in the low bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0;
/// Under this, `exp` is exactly 0. That keeps masked scores out of sums, and slow subnormal numbers out of products.
pub(crate) const EXP_FLOOR: f32 = -40.0;
/// Taylor's, from the highest power down.
pub(crate) const EXP_SERIES: [f32; 7] = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];

#[inline(always)]
pub(crate) fn nearest(value: f32) -> i32 {
    (value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32
}

#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    let bounded = if x > 60.0 { 60.0 } else { x };
    let shifted = bounded.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let rest = (shifted - ROUNDER).mul_add(-std::f32::consts::LN_2, bounded);
    let mut series = EXP_SERIES[0];
    for &coefficient in &EXP_SERIES[1..] {
        series = series.mul_add(rest, coefficient);
    }
    let power_of_two = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    if x < EXP_FLOOR { 0.0 } else { series * power_of_two }
}

/// As arguments, the slices are known not to overlap, which spares a check for each head.
#[inline(always)]
fn turn(first: &mut [f32], second: &mut [f32], cosines: &[f32], sines: &[f32], direction: f32) {
    for ((a, b), (cos, sin)) in zip(zip(first, second), zip(cosines, sines)) {
        (*a, *b) = (*a * cos - *b * sin * direction, *b * cos + *a * sin * direction);
    }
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

    fn inverse_rms(self, row: &[f32], epsilon: f32) -> f32 {
        (self.dot(row, row) / row.len() as f32 + epsilon).sqrt().recip()
    }

    pub fn rms_norm(self, input: &[f32], weight: &[f32], epsilon: f32, out: &mut [f32]) {
        assert_eq!(input.len(), out.len());
        vectorised!(self, {
            for (row, out) in zip(input.chunks_exact(weight.len()), out.chunks_exact_mut(weight.len())) {
                let inverse = self.inverse_rms(row, epsilon);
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
                let inverse = self.inverse_rms(row, epsilon);
                let along = self.dot(row, d_out) * inverse * inverse / width as f32;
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
                turn(first, second, cosines, sines, direction);
            }
        });
    }

    /// `silu(gate) · up`
    pub fn swiglu(self, gate: &[Bf16], up: &[Bf16], out: &mut [f32]) {
        assert!(gate.len() == out.len() && up.len() == out.len());
        vectorised!(self, {
            for (out, (gate, up)) in zip(out, zip(gate, up)) {
                *out = gate.widen() * up.widen() / (1.0 + exp(-gate.widen()));
            }
        });
    }

    pub fn swiglu_backward(self, gate: &[Bf16], up: &[Bf16], d_out: &[f32], d_gate: &mut [f32], d_up: &mut [f32]) {
        assert!([gate.len(), up.len(), d_gate.len(), d_up.len()] == [d_out.len(); 4]);
        vectorised!(self, {
            for (d_out, ((gate, up), (d_gate, d_up))) in zip(d_out, zip(zip(gate, up), zip(d_gate, d_up))) {
                let sigmoid = 1.0 / (1.0 + exp(-gate.widen()));
                let silu = gate.widen() * sigmoid;
                *d_up = d_out * silu;
                *d_gate = d_out * up.widen() * (sigmoid + silu * (1.0 - sigmoid));
            }
        });
    }

    pub fn scale_by(self, factors: &[f32], values: &mut [f32]) {
        assert_eq!(factors.len(), values.len());
        vectorised!(self, { zip(values, factors).for_each(|(value, factor)| *value *= factor) });
    }

    /// Writes `factor` times the values.
    pub fn scale_into(self, factor: f32, values: &[f32], out: &mut [f32]) {
        assert_eq!(values.len(), out.len());
        vectorised!(self, { zip(out, values).for_each(|(out, value)| *out = factor * value) });
    }

    /// Subtracts `centres` from each row, and multiplies it by `factors`.
    pub fn standardise(self, rows: &mut [f32], centres: &[f32], factors: &[f32]) {
        assert_eq!(centres.len(), factors.len());
        vectorised!(self, {
            for row in rows.chunks_exact_mut(centres.len()) {
                zip(row, zip(centres, factors))
                    .for_each(|(value, (centre, factor))| *value = (*value - centre) * factor);
            }
        });
    }

    pub fn widen(self, values: &[Bf16], out: &mut [f32]) {
        assert_eq!(values.len(), out.len());
        vectorised!(self, { zip(out, values).for_each(|(out, value)| *out = value.widen()) });
    }

    /// Copies a panel's sums to their columns of a matrix, on top of `residual` if there is one.
    pub fn store_panel(self, sums: &[f32], residual: Option<Matrix>, out: &mut MatrixMut) {
        vectorised!(self, {
            for (row, sums) in sums.as_chunks::<PANEL>().0.iter().enumerate() {
                let values = zip(out.row(row), sums);
                match residual {
                    Some(old) => zip(values, old.row(row)).for_each(|((out, sum), old)| *out = sum + old),
                    None => values.for_each(|(out, sum)| *out = *sum),
                }
            }
        });
    }

    pub fn store_panel_in_bf16(self, sums: &[f32], out: &mut MatrixMut<Bf16>) {
        vectorised!(self, {
            for (row, sums) in sums.as_chunks::<PANEL>().0.iter().enumerate() {
                zip(out.row(row), sums).for_each(|(out, &sum)| *out = Bf16::round(sum));
            }
        });
    }
}
