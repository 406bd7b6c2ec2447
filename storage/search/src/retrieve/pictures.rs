//! Search among the figures, by what their pictures show.

use std::collections::HashMap;

use anyhow::Result;
use ragwell_core::Passage;
use ragwell_store::Store;

use super::best::best_passages;

/// The image encoder's vector for some words, or for an image.
pub struct PictureQuery<'a> {
    pub vector: Vec<f32>,
    /// Puts the cosine with a picture on the reranker's scale.
    pub logit: &'a dyn Fn(f32) -> f32,
}

/// The best figures first. A figure's `relevance` is the mean of its logits for the queries.
pub fn search_pictures(
    store: &Store,
    queries: &[PictureQuery],
    among: Option<&[i64]>,
    needs_caption: bool,
    limit: usize,
) -> Result<Vec<Passage>> {
    let mut scores = HashMap::<i64, f32>::new();
    for query in queries {
        for cosine in store.score_pictures(&query.vector, among, needs_caption)? {
            *scores.entry(cosine.id).or_default() += (query.logit)(cosine.score) / queries.len() as f32;
        }
    }
    let best = best_passages(store, &scores, limit)?;
    Ok(best.into_iter().map(|(passage, score)| Passage { relevance: Some(score), ..passage }).collect())
}
