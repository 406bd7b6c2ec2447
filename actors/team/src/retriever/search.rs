//! A search, step by step: candidates, reranking, and the figures merged in.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use ragwell_answering::ranking;
use ragwell_core::{Call, NoDocuments, Passage, get_or_load};
use ragwell_search::open_index;
use ragwell_search::retrieve::{Indexes, TextQuery, search_text};
use ragwell_supervision::Handle;

use super::actor::Retriever;
use super::labelling::labelled;
use super::messages::Search;
use crate::embedding::query_vector;

impl Handle<Search> for Retriever {
    fn handle(&mut self, search: Search, call: &Call) -> Result<Vec<Passage>> {
        search.check()?;
        ensure!(!self.store.is_empty()?, NoDocuments::at_all());
        self.cache.expire(self.store.revision()?);
        if let Some(passages) = self.cache.result(&search) {
            return Ok(passages);
        }
        if !search.rerank {
            let mut found = self.candidates(&search, search.limit, call)?;
            found.truncate(search.limit);
            return Ok(found);
        }
        let by_words = if search.has_words() { self.reranked(&search, call)? } else { Vec::new() };
        let by_pictures = self.figures(&search, call)?;
        let mut passages = ranking::merged(by_words, by_pictures);
        if search.needs_text {
            // The panels of one figure share their caption.
            let mut seen = HashSet::new();
            passages.retain(|passage| seen.insert(passage.titled()));
        }
        passages.truncate(search.limit);
        if !self.image_encoder.has_failed() {
            self.cache.put_result(search, &passages);
        }
        Ok(passages)
    }
}

impl Retriever {
    /// The best `limit` passages by their `fused_score`, and a few more from the documents that the query names.
    fn candidates(&mut self, search: &Search, limit: usize, call: &Call) -> Result<Vec<Passage>> {
        let store = &self.store;
        loop {
            let embedder = self.embedder.load(&self.parts.encoders, store, call)?;
            let vectors = get_or_load(&mut self.index, || open_index(store, call))?;
            let _snapshot = store.snapshot()?;
            // A reindex may have ended just now.
            if store.embedder()?.is_some_and(|(_, stored_hash)| stored_hash != embedder.hash) {
                continue;
            }
            let among = self.scopes.chunks(&search.scope, store)?;
            let query = TextQuery { text: &search.query, among, candidates: self.parts.retrieval.candidates, limit };
            let indexes = Indexes { store, keyword_store: &mut self.keyword_store, vectors };
            let hits = search_text(indexes, &query, |text| query_vector(embedder, text))?;
            return labelled(hits, search, store);
        }
    }

    /// The candidates in their final order, each with its `relevance`.
    fn reranked(&mut self, search: &Search, call: &Call) -> Result<Vec<Passage>> {
        let depth = search.limit.max(self.parts.retrieval.rerank);
        if let Some(known) = self.cache.take_reranked(search, depth) {
            return Ok(known);
        }
        let found = self.candidates(search, depth, call)?;
        let logits = self.logits_for(&search.query, &found, call)?;
        let fused: Vec<f32> = found.iter().map(|passage| passage.fused_score.unwrap_or_default()).collect();
        let mut ranked = Vec::new();
        for (index, relevance) in ranking::blended(&search.query, &logits, &fused) {
            ranked.push(Passage { relevance: Some(relevance), ..found[index].clone() });
        }
        self.cache.put_reranked(search, depth, &ranked);
        Ok(ranked)
    }
}
