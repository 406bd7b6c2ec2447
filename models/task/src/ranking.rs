//! How the evidence for a passage adds up to its rank, and how a ranking is scored.

use std::collections::HashMap;

use crate::text::{share, stems};

/// The weight of the keyword score, as a share of the best one, beside the cosine.
const KEYWORD_WEIGHT: f32 = 0.5;
/// The weight of the fused score beside the reranker's logit. The reranker knows web questions; the searches keep it
/// from going astray on anything else.
const FUSED_WEIGHT: f32 = 15.0;

/// Both searches' verdict. `keywords` is BM25, and `best_keywords` the highest BM25 for the query.
pub fn fused(cosine: f32, keywords: f32, best_keywords: f32) -> f32 {
    cosine + KEYWORD_WEIGHT * keywords / best_keywords.max(1.0)
}

/// The final scores, from each passage's logit and fused score. The best equals the best logit, so that a threshold
/// on it is one on the reranker alone.
pub fn blended(logits: &[f32], fused: &[f32]) -> Vec<f32> {
    let sums: Vec<f32> = logits.iter().zip(fused).map(|(logit, fused)| logit + FUSED_WEIGHT * fused).collect();
    let [best_logit, best_sum] = [logits, &sums].map(|all| all.iter().copied().fold(f32::MIN, f32::max));
    sums.iter().map(|sum| sum - best_sum + best_logit).collect()
}

/// Stands in for the reranker's logit, on about its scale, where there is no reranker.
pub fn logit_without_reranker(query: &str, passage: &str, cosine: f32) -> f32 {
    20.0 * cosine + 8.0 * share(&stems(query), &stems(passage)) as f32 - 14.0
}

/// Normalised discounted cumulative gain with linear gains, as trec_eval computes it. `grades` has a positive one.
pub fn ndcg(ranked: &[String], grades: &HashMap<String, f64>, depth: usize) -> f64 {
    let discounted = |gains: Vec<f64>| -> f64 {
        (2..).zip(gains).take(depth).map(|(place, gain)| gain.max(0.0) / f64::from(place).log2()).sum()
    };
    let mut ideal: Vec<f64> = grades.values().copied().collect();
    ideal.sort_by(|a, b| b.total_cmp(a));
    discounted(ranked.iter().map(|id| grades.get(id).copied().unwrap_or(0.0)).collect()) / discounted(ideal)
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

    #[test]
    fn the_searches_settle_a_near_tie_and_leave_the_best_logit_as_the_best_score() {
        let scores = blended(&[2.0, 2.1, -9.0], &[0.9, 0.5, 0.9]);
        assert_eq!(scores[0], 2.1);
        assert!(scores[0] > scores[1] && scores[1] > scores[2], "{scores:?}");
    }
}
