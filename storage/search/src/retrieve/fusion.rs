//! Gives what keyword search and vector search found one score.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use ragwell_store::Store;

/// The weight of the keyword score, as a share of the best one, beside the cosine.
const KEYWORD_WEIGHT: f32 = 0.35;

/// A chunk that one of the two searches found.
pub struct Hit {
    pub id: i64,
    pub score: f32,
    /// Copies of a text have the same digest.
    pub digest: String,
}

/// The score of both searches together. `keywords` is BM25, and `best_keywords` the highest BM25 for the query.
fn fused(cosine: f32, keywords: f32, best_keywords: f32) -> f32 {
    cosine + KEYWORD_WEIGHT * keywords / best_keywords.max(1.0)
}

/// The fused score of each distinct chunk, by its id. `vector` is the query's, and both lists have their best first.
pub fn fuse(store: &Store, vector: &[f32], mut by_words: Vec<Hit>, by_meaning: Vec<Hit>) -> Result<HashMap<i64, f32>> {
    // Keyword search may have seen the library a moment later.
    let ids: Vec<i64> = by_words.iter().map(|hit| hit.id).collect();
    let known: HashSet<i64> = store.digests(&ids)?.into_iter().map(|(id, _)| id).collect();
    by_words.retain(|hit| known.contains(&hit.id));
    let best_keywords = by_words.first().map_or(0.0, |best| best.score);

    let keywords = keyword_scores(by_words, by_meaning);
    let ids: Vec<i64> = keywords.keys().copied().collect();
    let mut scores = HashMap::new();
    for cosine in store.cosines(vector, &ids)? {
        scores.insert(cosine.id, fused(cosine.score, keywords[&cosine.id], best_keywords));
    }
    Ok(scores)
}

/// The BM25 of each distinct chunk, which is 0 if only vector search found it.
fn keyword_scores(by_words: Vec<Hit>, by_meaning: Vec<Hit>) -> HashMap<i64, f32> {
    // The two searches may each have found another copy of one text.
    let mut seen = HashSet::new();
    let mut scores = HashMap::new();
    for hit in by_words {
        if seen.insert(hit.digest) {
            scores.insert(hit.id, hit.score);
        }
    }
    for hit in by_meaning {
        if seen.insert(hit.digest) {
            scores.insert(hit.id, 0.0);
        }
    }
    scores
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_count_as_a_share_of_the_best_unless_all_are_weak() {
        assert_eq!(fused(0.0, 8.0, 8.0), KEYWORD_WEIGHT);
        assert_eq!(fused(0.0, 0.5, 0.5), KEYWORD_WEIGHT / 2.0);
        assert_eq!(fused(0.25, 0.0, 8.0), 0.25);
    }

    #[test]
    fn a_text_that_both_searches_find_counts_once() {
        let hit = |id, score, digest: &str| Hit { id, score, digest: digest.into() };
        let scores = keyword_scores(vec![hit(1, 7.0, "a")], vec![hit(2, 0.9, "a"), hit(3, 0.8, "b")]);
        assert_eq!(scores, HashMap::from([(1, 7.0), (3, 0.0)]));
    }
}
