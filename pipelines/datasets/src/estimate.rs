//! A mean with its confidence interval, by the percentile bootstrap.

use std::collections::BTreeMap;

use ragwell_core::{Random, random};
use rand::RngExt;
use serde::{Deserialize, Serialize};

const RESAMPLES: usize = 4000;
const CONFIDENCE: f64 = 0.95;

/// One reply's value of each metric that applies to it.
pub type Measures = BTreeMap<String, f64>;

/// A mean, with its 95 % confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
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

/// The mean of the values. There must be at least one.
pub fn of(values: &[f64]) -> Estimate {
    of_sets(&[values])
}

/// The mean of the sets' means. Each set is resampled by itself.
pub fn of_sets(sets: &[&[f64]]) -> Estimate {
    Estimate::at(CONFIDENCE, sets)
}

/// Each metric's mean over the replies that have that metric.
pub fn of_each<'a>(replies: impl IntoIterator<Item = &'a Measures>) -> BTreeMap<String, Estimate> {
    let mut columns = BTreeMap::<String, Vec<f64>>::new();
    for measures in replies {
        for (name, value) in measures {
            columns.entry(name.clone()).or_default().push(*value);
        }
    }
    columns.into_iter().map(|(name, values)| (name, of(&values))).collect()
}

impl Estimate {
    /// Like [`of_sets`], with an interval at another level of confidence, such as 0.9.
    pub fn at(confidence: f64, sets: &[&[f64]]) -> Self {
        let mut random = random(0, "bootstrap", 0);
        let mut resampled = Vec::with_capacity(RESAMPLES);
        for _ in 0..RESAMPLES {
            let sum: f64 = sets.iter().map(|set| resampled_mean(set, &mut random)).sum();
            resampled.push(sum / sets.len() as f64);
        }
        resampled.sort_by(f64::total_cmp);

        let tail = (RESAMPLES as f64 * (1.0 - confidence) / 2.0) as usize;
        let sum: f64 = sets.iter().map(|set| set.iter().sum::<f64>() / set.len() as f64).sum();
        Self {
            mean: sum / sets.len() as f64,
            low: resampled[tail],
            high: resampled[RESAMPLES - 1 - tail],
            count: sets.iter().map(|set| set.len()).sum(),
        }
    }
}

/// The mean of as many values as the set has, drawn from it with replacement.
fn resampled_mean(set: &[f64], random: &mut Random) -> f64 {
    let sum: f64 = (0..set.len()).map(|_| set[random.random_range(0..set.len())]).sum();
    sum / set.len() as f64
}
