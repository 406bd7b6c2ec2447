//! How much better or worse one adapter does than another on the same questions.

use std::iter::zip;

use ragwell_datasets::estimate::Estimate;
use ragwell_datasets::metrics::Outcome;

const CONFIDENCE: f64 = 0.98;
/// With fewer differences, every resample looks alike and the interval claims a certainty that is not there.
const MIN_DIFFERENCES: usize = 5;

/// The live adapter's and the candidate's outcomes on the same questions, in the same order.
#[derive(Clone, Copy)]
pub(crate) struct Paired<'a> {
    pub live: &'a [Outcome],
    pub candidate: &'a [Outcome],
}

/// One of an outcome's values, from 0 to 1; `None` where it does not apply.
pub(crate) type Measure = fn(&Outcome) -> Option<f64>;

pub(crate) const F1: Measure = |outcome| Some(outcome.f1);
pub(crate) const CONTAINS: Measure = |outcome| outcome.answerable.then_some(outcome.contains);
pub(crate) const RIGHT_REFUSALS: Measure = |outcome| (!outcome.answerable).then_some(f64::from(outcome.refused));
pub(crate) const FULL_SUPPORT: Measure = |outcome| outcome.full_support;

/// A mean paired difference in points, with its percentile bootstrap interval.
pub(crate) struct Change {
    pub count: usize,
    /// The questions whose difference is not zero.
    pub changed: usize,
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

impl Change {
    pub fn of(pairs: Paired, measure: Measure) -> Option<Self> {
        let mut differences = Vec::new();
        for (live, candidate) in zip(pairs.live, pairs.candidate) {
            if let Some(before) = measure(live)
                && let Some(after) = measure(candidate)
            {
                differences.push(100.0 * (after - before));
            }
        }
        if differences.len() < MIN_DIFFERENCES {
            return None;
        }
        let Estimate { mean, low, high, count, .. } = Estimate::at(CONFIDENCE, &[&differences]);
        let changed = differences.iter().filter(|&&difference| difference != 0.0).count();
        Some(Self { count, changed, mean, low, high })
    }
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { count, mean, low, high, .. } = self;
        write!(f, "{mean:+.1} points ({:.0} % interval {low:+.1} to {high:+.1}, {count} questions)", 100.0 * CONFIDENCE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_matches_the_normal_approximation() {
        let live = vec![Outcome::default(); 50];
        let candidate: Vec<_> = (0..50).map(|n| Outcome { f1: f64::from(n) / 49.0, ..Outcome::default() }).collect();
        let change = Change::of(Paired { live: &live, candidate: &candidate }, F1).unwrap();
        // 2.326 standard errors of a uniform spread: 2.326 × 29.45 / √50.
        assert!((change.high - 59.69).abs() < 0.7 && (change.low - 40.31).abs() < 0.7, "{change}");
    }
}
