//! Keyword search and vector search, run side by side and fused.

use std::collections::HashSet;

use anyhow::Result;
use ragwell_core::Passage;
use ragwell_store::{Scored, Store, VectorIndex};

use super::best::best_passages;
use super::fusion::{Hit, fuse};

/// The most passages that one search may ask for.
pub const MAX_HITS: usize = 10_000;

/// The passages that are taken from the documents that a query names.
const FROM_NAMED: usize = 4;

pub struct Indexes<'a> {
    pub store: &'a Store,
    /// A second connection, which keyword search takes to a thread of its own.
    pub keyword_store: &'a mut Store,
    pub vectors: &'a mut VectorIndex,
}

pub struct TextQuery<'a> {
    pub text: &'a str,
    /// The sorted ids of the chunks to search; `None` is all.
    pub among: Option<&'a [i64]>,
    /// The fewest distinct chunks that each of the two searches looks for.
    pub candidates: usize,
    pub limit: usize,
}

/// Each passage has its `fused_score`, and the best come first.
pub struct Hits {
    pub by_content: Vec<Passage>,
    /// From the documents whose paths or openings have the query's rarest words. Some may be in both lists.
    pub by_name: Vec<Passage>,
}

/// `embed` gives the query's vector while keyword search runs.
pub fn search_text(indexes: Indexes, query: &TextQuery, embed: impl FnOnce(&str) -> Result<Vec<f32>>) -> Result<Hits> {
    let Indexes { store, keyword_store, vectors } = indexes;
    let depth = query.limit.max(query.candidates);
    let (scores, named) = std::thread::scope(|scope| {
        let keyword_search = scope.spawn(move || search_keywords(keyword_store, query, depth));
        let vector = embed(query.text)?;
        let by_meaning = distinct(store, depth, |limit| vectors.search(store, &vector, query.among, limit))?;
        let of_named = store.chunks_of_named(query.text, query.among)?;
        let named = vectors.search(store, &vector, Some(&of_named), FROM_NAMED)?;
        let by_words = keyword_search.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        anyhow::Ok((fuse(store, &vector, by_words, by_meaning)?, named))
    })?;
    let named_scores = named.iter().map(|hit| (hit.id, scores.get(&hit.id).copied().unwrap_or(hit.score))).collect();
    let best = |scores, limit| {
        let best = best_passages(store, scores, limit)?.into_iter();
        anyhow::Ok(best.map(|(passage, score)| Passage { fused_score: Some(score), ..passage }).collect())
    };
    Ok(Hits { by_content: best(&scores, query.limit)?, by_name: best(&named_scores, FROM_NAMED)? })
}

fn search_keywords(store: &Store, query: &TextQuery, wanted: usize) -> Result<Vec<Hit>> {
    let _snapshot = store.snapshot()?;
    distinct(store, wanted, |limit| store.search_keywords(query.text, query.among, limit))
}

/// The best chunks that differ in their text. `search` is asked for more while copies leave fewer than `wanted`.
fn distinct(store: &Store, wanted: usize, mut search: impl FnMut(usize) -> Result<Vec<Scored>>) -> Result<Vec<Hit>> {
    let mut limit = 2 * wanted;
    loop {
        let found = search(limit)?;
        let ids: Vec<i64> = found.iter().map(|chunk| chunk.id).collect();
        let mut seen = HashSet::new();
        let mut hits = Vec::new();
        for (chunk, (_, digest)) in found.iter().zip(store.digests(&ids)?) {
            if seen.insert(digest.clone()) {
                hits.push(Hit { id: chunk.id, score: chunk.score, digest });
            }
        }
        if hits.len() >= wanted || found.len() < limit || limit >= MAX_HITS {
            return Ok(hits);
        }
        limit *= 4;
    }
}
