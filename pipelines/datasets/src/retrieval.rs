//! Metrics of a ranking.

use std::collections::HashMap;

/// Normalised discounted cumulative gain with linear gains, as trec_eval computes it. One grade must be positive.
pub fn ndcg(ranked: &[String], grades: &HashMap<String, f64>, depth: usize) -> f64 {
    let found: Vec<f64> = ranked.iter().map(|id| grades.get(id).copied().unwrap_or(0.0)).collect();
    let mut ideal: Vec<f64> = grades.values().copied().collect();
    ideal.sort_by(|a, b| b.total_cmp(a));
    discounted_gain(&found, depth) / discounted_gain(&ideal, depth)
}

fn discounted_gain(gains: &[f64], depth: usize) -> f64 {
    let discounted = |(index, gain): (usize, &f64)| gain.max(0.0) / ((index + 2) as f64).log2();
    gains.iter().take(depth).enumerate().map(discounted).sum()
}

/// The share of the relevant documents that were found. One grade must be positive.
pub fn recall(ranked: &[String], grades: &HashMap<String, f64>) -> f64 {
    let relevant: Vec<&String> = grades.keys().filter(|&id| grades[id] > 0.0).collect();
    let found = relevant.iter().filter(|&&id| ranked.contains(id)).count();
    found as f64 / relevant.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ndcg_matches_the_worked_example_of_its_usual_definition() {
        let grades = (1..).zip([3.0, 2.0, 3.0, 0.0, 1.0, 2.0, 3.0, 2.0]).map(|(id, grade)| (format!("{id}"), grade));
        let ranked: Vec<String> = (1..=6).map(|id| id.to_string()).collect();
        // 6.861 / 8.740
        assert!((ndcg(&ranked, &grades.collect(), 6) - 0.785).abs() < 5e-4);
    }
}
