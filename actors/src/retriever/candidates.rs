//! The first half of a search: by keywords and by meaning, fused.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use ragwell_inference::Embedder;
use ragwell_store::{EmbedderId, Scored, Store, StoredChunk, VectorIndex};
use ragwell_task::{Passage, ranking};

use super::{MAX_HITS, Retriever, Search, chunks_in_scope};
use crate::environment::loaded;
use crate::supervision::Call;
use crate::{embedding, passages};

impl Retriever {
    /// Loads the embedder that the library's vectors came from. That must be the one in the settings, except while
    /// a reindex runs, or after one has run under this Retriever.
    pub(super) fn load_embedder(&mut self, call: &Call) -> Result<&Embedder> {
        let (environment, store) = (&self.environment, &self.store);
        let stored = store.embedder()?;
        let is_stored = |embedder: &Embedder| stored.as_ref().is_none_or(|(_, hash)| *hash == embedder.hash);
        self.embedder.take_if(|embedder| !is_stored(embedder));
        let embedder = loaded(&mut self.embedder, || {
            let mut embedder = environment.embedder(call)?;
            if let Some((name, _)) = stored.as_ref().filter(|_| !is_stored(&embedder))
                && (self.has_searched || store.is_reindexing()?)
            {
                embedder = environment.embedder_named(name, call)?;
            }
            store.check_embedder(EmbedderId { name: &environment.settings.embedder, hash: &embedder.hash })?;
            Ok(embedder)
        })?;
        self.has_searched = true;
        Ok(embedder)
    }

    /// The best `wanted`, scored by the fusion.
    pub(super) fn candidates(&mut self, search: &Search, wanted: usize, call: &Call) -> Result<Vec<Passage>> {
        loop {
            self.load_embedder(call)?;
            let Self { embedder: Some(embedder), store, keyword_store, .. } = self else {
                unreachable!("it was just loaded")
            };
            let index = loaded(&mut self.index, || VectorIndex::open(store, &call.on_indexing()))?;
            let _snapshot = store.snapshot()?;
            // A reindex may have ended just now.
            if store.embedder()?.is_some_and(|(_, stored)| stored != embedder.hash) {
                continue;
            }
            let among = chunks_in_scope(&mut self.scoped, store, &search.scope)?;
            let depth = wanted.max(self.environment.settings.retrieval.candidates);
            return std::thread::scope(|scope| {
                let by_words = scope.spawn(move || {
                    let _snapshot = keyword_store.snapshot()?;
                    distinct(keyword_store, depth, |limit| keyword_store.search_keywords(&search.query, among, limit))
                });
                let vector = embedding::query_vector(embedder, &search.query)?;
                let by_meaning = distinct(store, depth, |limit| index.search(store, &vector, among, limit))?;
                let by_words = by_words.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                fused(store, &vector, by_words, by_meaning, wanted)
            });
        }
    }
}

/// Chunks with their digests, best first.
type Found = Vec<(Scored, String)>;

/// The best `wanted` chunks that differ in their text. `search` is asked for more while copies crowd the others out.
fn distinct(store: &Store, wanted: usize, mut search: impl FnMut(usize) -> Result<Vec<Scored>>) -> Result<Found> {
    let mut limit = 2 * wanted;
    loop {
        let (all, mut seen) = (search(limit)?, HashSet::new());
        let digests = store.digests(&Vec::from_iter(all.iter().map(|one| one.id)))?;
        let mut found: Found = all.iter().copied().zip(digests.into_iter().map(|(_, digest)| digest)).collect();
        found.retain(|(_, digest)| seen.insert(digest.clone()));
        if found.len() >= wanted || all.len() < limit || limit >= MAX_HITS {
            return Ok(found);
        }
        limit *= 4;
    }
}

fn fused(store: &Store, vector: &[f32], mut by_words: Found, by_meaning: Found, wanted: usize) -> Result<Vec<Passage>> {
    // Keyword search may have seen the library a moment later.
    let known: HashMap<_, _> =
        store.digests(&Vec::from_iter(by_words.iter().map(|(one, _)| one.id)))?.into_iter().collect();
    by_words.retain(|(one, _)| known.contains_key(&one.id));
    let best_keywords = by_words.first().map_or(0.0, |(best, _)| best.score);
    // The two searches may each have found another copy of one text.
    let (mut keywords, mut seen) = (HashMap::new(), HashSet::new());
    let unmatched = by_meaning.into_iter().map(|(one, digest)| (Scored { score: 0.0, ..one }, digest));
    for (Scored { id, score }, digest) in by_words.into_iter().chain(unmatched) {
        keywords.extend(seen.insert(digest).then_some((id, score)));
    }
    let cosines = store.nearest_among(vector, &Vec::from_iter(keywords.keys().copied()), usize::MAX)?;
    let fuse = |one: &Scored| (one.id, ranking::fused(one.score, keywords[&one.id], best_keywords));
    let scores: HashMap<i64, f32> = cosines.iter().map(fuse).collect();
    let mut ids: Vec<i64> = scores.keys().copied().collect();
    ids.sort_by(|a, b| scores[b].total_cmp(&scores[a]).then(a.cmp(b)));
    ids.truncate(wanted);
    let passage = |stored: StoredChunk| Passage { score: scores[&stored.id], ..passages::stored(stored) };
    Ok(store.chunks(&ids)?.into_iter().map(passage).collect())
}
