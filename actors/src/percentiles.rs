//! The spread of measured times.

use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Percentiles {
    pub p50: f64,
    pub p95: f64,
}

impl Percentiles {
    /// By nearest rank.
    pub fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.collect();
        values.sort_by(f64::total_cmp);
        let [p50, p95] = [50, 95].map(|percent| values[(percent * values.len()).div_ceil(100) - 1]);
        Self { p50, p95 }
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
