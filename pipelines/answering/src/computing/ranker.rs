//! A log-linear model of which query a question means. "None of them" has the score 0.

use std::collections::HashMap;
use std::sync::LazyLock;

/// A weight, a tab and a feature on each line. `examples/fit_ranker.rs` writes it.
const WEIGHTS: &str = include_str!("weights.tsv");

/// The score of each bundle of features.
pub fn scores(bundles: &[Vec<String>]) -> Vec<f64> {
    static BY_FEATURE: LazyLock<HashMap<&str, f64>> = LazyLock::new(|| {
        let lines = WEIGHTS.lines().filter_map(|line| line.split_once('\t'));
        lines.map(|(weight, feature)| (feature, weight.parse().expect("the fitting writes numbers"))).collect()
    });
    let score = |features: &Vec<String>| features.iter().filter_map(|feature| BY_FEATURE.get(feature.as_str())).sum();
    bundles.iter().map(score).collect()
}

/// The chance of each query. What is left of 1 is the chance that none answers the question.
pub fn chances(scores: &[f64]) -> Vec<f64> {
    let top = scores.iter().copied().fold(0.0, f64::max);
    let total = (-top).exp() + scores.iter().map(|score| (score - top).exp()).sum::<f64>();
    scores.iter().map(|score| (score - top).exp() / total).collect()
}
