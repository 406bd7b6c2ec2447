//! The steps that a BERT encoder has and a decoder does not. Each works in place.

use std::iter::zip;

use crate::Isa;
use crate::elementwise::{exp, vectorised};

impl Isa {
    pub fn layer_norm(self, rows: &mut [f32], weight: &[f32], bias: &[f32], epsilon: f32) {
        assert_eq!(weight.len(), bias.len());
        vectorised!(self, {
            for row in rows.chunks_exact_mut(weight.len()) {
                let mean = self.sum(row) / row.len() as f32;
                row.iter_mut().for_each(|value| *value -= mean);
                let variance = self.dot(row, row) / row.len() as f32;
                let inverse = (variance + epsilon).sqrt().recip();
                for (value, (weight, bias)) in zip(row, zip(weight, bias)) {
                    *value = *value * inverse * weight + bias;
                }
            }
        });
    }

    /// `x · Φ(x)`, with erf from formula 7.1.26 of Abramowitz and Stegun, which is right to 1.5e-7.
    pub fn gelu(self, values: &mut [f32]) {
        vectorised!(self, {
            for value in values {
                let distance = value.abs() * std::f32::consts::FRAC_1_SQRT_2;
                let (t, mut series) = (1.0 / distance.mul_add(0.327_591_1, 1.0), 1.061_405_4f32);
                for coefficient in [-1.453_152, 1.421_413_8, -0.284_496_72, 0.254_829_6] {
                    series = series.mul_add(t, coefficient);
                }
                let tail = 0.5 * series * t * exp(-distance * distance);
                *value *= if *value > 0.0 { 1.0 - tail } else { tail };
            }
        });
    }
}
