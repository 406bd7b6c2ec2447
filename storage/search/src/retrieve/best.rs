//! Turns the scores of chunks into a ranking of passages.

use std::collections::HashMap;

use anyhow::Result;
use ragwell_core::Passage;
use ragwell_store::Store;

use crate::passages::passage_of;

/// The best `limit` passages, each with its score. Of two that score the same, the older chunk comes first.
pub fn best_passages(store: &Store, scores: &HashMap<i64, f32>, limit: usize) -> Result<Vec<(Passage, f32)>> {
    let mut ids: Vec<i64> = scores.keys().copied().collect();
    ids.sort_by(|a, b| scores[b].total_cmp(&scores[a]).then(a.cmp(b)));
    ids.truncate(limit);
    let mut best = Vec::new();
    for stored in store.chunks(&ids)? {
        let score = scores[&stored.id];
        best.push((passage_of(stored), score));
    }
    Ok(best)
}
