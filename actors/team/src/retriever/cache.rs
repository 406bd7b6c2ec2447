//! Remembers the results of small searches until the library changes.

use std::collections::HashMap;

use ragwell_core::{Passage, Scope};

use super::messages::Search;

/// The gate that judges an adapter asks each question twice.
const MAX_ENTRIES: usize = 512;
/// A search for more passages than this is not remembered.
const MAX_LIMIT: usize = 20;

#[derive(Default)]
pub struct SearchCache {
    /// The library's revision that the entries hold for.
    revision: i64,
    results: HashMap<Search, Vec<Passage>>,
    /// A question searches among the figures first, and then for passages with the same words.
    reranked: HashMap<RerankedKey, Vec<Passage>>,
}

#[derive(PartialEq, Eq, Hash)]
struct RerankedKey {
    query: String,
    depth: usize,
    scope: Scope,
}

impl RerankedKey {
    fn of(search: &Search, depth: usize) -> Self {
        Self { query: search.query.clone(), depth, scope: search.scope.clone() }
    }
}

impl SearchCache {
    /// Forgets everything if the library has changed, or if the cache is full.
    pub fn expire(&mut self, revision: i64) {
        if revision != self.revision || self.results.len() + self.reranked.len() >= MAX_ENTRIES {
            *self = Self { revision, ..Self::default() };
        }
    }

    pub fn result(&self, search: &Search) -> Option<Vec<Passage>> {
        self.results.get(search).cloned()
    }

    pub fn put_result(&mut self, search: Search, passages: &[Passage]) {
        if search.limit <= MAX_LIMIT && search.image.is_none() {
            self.results.insert(search, passages.to_vec());
        }
    }

    /// The `depth` passages that an earlier search among the figures reranked for the same words.
    pub fn take_reranked(&mut self, search: &Search, depth: usize) -> Option<Vec<Passage>> {
        self.reranked.remove(&RerankedKey::of(search, depth))
    }

    pub fn put_reranked(&mut self, search: &Search, depth: usize, passages: &[Passage]) {
        if search.limit <= MAX_LIMIT && !search.needs_text {
            self.reranked.insert(RerankedKey::of(search, depth), passages.to_vec());
        }
    }
}
