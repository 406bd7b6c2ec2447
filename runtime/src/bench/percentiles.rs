//! The spread of measured times.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The spread of some measurements, by nearest rank.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Percentiles {
    /// The median.
    pub p50: f64,
    /// The 95th percentile.
    pub p95: f64,
}

impl Percentiles {
    /// There must be at least one value.
    pub(crate) fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.collect();
        values.sort_by(f64::total_cmp);
        let at = |percent: usize| values[(percent * values.len()).div_ceil(100) - 1];
        Self { p50: at(50), p95: at(95) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        assert_eq!(Percentiles::of((1..=20).rev().map(f64::from)), Percentiles { p50: 10.0, p95: 19.0 });
        assert_eq!(Percentiles::of([3.0].into_iter()), Percentiles { p50: 3.0, p95: 3.0 });
    }
}
