//! A mean with its confidence interval, by the percentile bootstrap.

use std::collections::BTreeMap;

use rand::RngExt;
use serde::{Deserialize, Serialize};

const RESAMPLES: usize = 4000;
const CONFIDENCE: f64 = 0.95;

/// One reply's value of each metric that applies to it.
pub type Measures = BTreeMap<String, f64>;

/// A mean, with its 95 % confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// The interval's lower end.
    pub low: f64,
    /// The interval's upper end.
    pub high: f64,
    /// The number of values.
    pub count: usize,
}

/// 0 for no values.
pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

/// Of values that are not empty.
pub fn of(values: &[f64]) -> Estimate {
    of_sets(&[values])
}

/// The mean of the sets' means. Each set is resampled by itself.
pub fn of_sets(sets: &[&[f64]]) -> Estimate {
    Estimate::at(CONFIDENCE, sets)
}

/// Each metric over the replies that have it.
pub fn of_each<'a>(replies: impl IntoIterator<Item = &'a Measures>) -> BTreeMap<String, Estimate> {
    let mut columns = BTreeMap::<String, Vec<f64>>::new();
    replies.into_iter().flatten().for_each(|(name, value)| columns.entry(name.clone()).or_default().push(*value));
    columns.into_iter().map(|(name, values)| (name, of(&values))).collect()
}

impl Estimate {
    pub(crate) fn at(confidence: f64, sets: &[&[f64]]) -> Self {
        let mean_of = |pick: &mut dyn FnMut(&[f64], usize) -> f64| {
            let mean = |set: &&[f64]| (0..set.len()).map(|index| pick(set, index)).sum::<f64>() / set.len() as f64;
            sets.iter().map(mean).sum::<f64>() / sets.len() as f64
        };
        let mut random = crate::random(0, "bootstrap", 0);
        let mut means =
            Vec::from_iter((0..RESAMPLES).map(|_| mean_of(&mut |set, _| set[random.random_range(0..set.len())])));
        means.sort_by(f64::total_cmp);
        let (tail, count) = ((RESAMPLES as f64 * (1.0 - confidence) / 2.0) as usize, sets.concat().len());
        Self { mean: mean_of(&mut |set, index| set[index]), low: means[tail], high: means[RESAMPLES - 1 - tail], count }
    }
}
