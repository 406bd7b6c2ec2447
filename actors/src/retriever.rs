//! The Retriever finds passages: keyword and vector search, fused by rank, then reranked.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, ensure};
use ragwell_documents::{Chunker, Section};
use ragwell_inference::{Embedder, Reranker};
use ragwell_store::{EmbedderId, Store, StoredChunk, VectorIndex};
use ragwell_task::Passage;
use serde::{Deserialize, Serialize};

use crate::environment::loaded;
use crate::supervision::{Call, Handle, Request};
use crate::{Environment, Release, Scope, passages};

/// The constant of reciprocal rank fusion.
const FUSION_OFFSET: f32 = 60.0;
/// The gate asks each question twice.
const REMEMBERED: usize = 512;
const MAX_QUERY_BYTES: usize = 1 << 16;
const MAX_HITS: usize = 10_000;

/// Replies with the best passages first.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Search {
    pub query: String,
    pub limit: usize,
    /// Without it, scores are those of the fusion.
    pub rerank: bool,
    pub scope: Scope,
}

/// Scores and sorts passages that came from elsewhere.
#[derive(Serialize, Deserialize)]
pub struct Rank {
    pub query: String,
    pub passages: Vec<Passage>,
}

/// Replies with the reranker's logit for each question and its passage.
#[derive(Serialize, Deserialize)]
pub struct Relevance(pub Vec<(String, Passage)>);

impl Request for Relevance {
    type Reply = Vec<f32>;
}

impl Request for Search {
    type Reply = Vec<Passage>;
}

impl Request for Rank {
    type Reply = Vec<Passage>;
}

pub struct Retriever {
    environment: Arc<Environment>,
    store: Store,
    vectors: Option<(Embedder, VectorIndex)>,
    reranker: Option<Reranker>,
    /// For the library at this revision.
    remembered: (i64, HashMap<Search, Vec<Passage>>),
}

impl Retriever {
    pub fn new(environment: Arc<Environment>) -> Result<Self> {
        Ok(Self {
            store: environment.store()?,
            environment,
            vectors: None,
            reranker: None,
            remembered: Default::default(),
        })
    }

    fn fused(&mut self, search: &Search, wanted: usize, call: &Call) -> Result<Vec<Passage>> {
        let (environment, store) = (&self.environment, &self.store);
        let within = search.scope.chunks(store)?;
        let (embedder, index) = loaded(&mut self.vectors, || {
            let embedder = environment.embedder(call)?;
            let index = VectorIndex::new(embedder.dimensions())?;
            Ok((embedder, index))
        })?;
        store.check_embedder(EmbedderId { name: &environment.settings.embedder, hash: &embedder.hash })?;
        let (vector, depth) =
            (embedder.embed_query(&search.query)?, wanted.max(environment.settings.retrieval.candidates));
        let by_words = distinct(store, depth, |limit| match &within {
            None => store.search_keywords(&search.query, limit),
            Some(ids) => store.search_keywords_among(&search.query, ids, limit),
        })?;
        let by_meaning = distinct(store, depth, |limit| match &within {
            None => index.search(store, &vector, limit),
            Some(ids) => store.nearest_among(&vector, ids, limit),
        })?;
        // The two searches may each have found another copy of one text.
        let (mut scores, mut shown_copy) = (HashMap::<i64, f32>::new(), HashMap::new());
        for (rank, (id, digest)) in [by_words, by_meaning].into_iter().flat_map(|found| found.into_iter().enumerate()) {
            *scores.entry(*shown_copy.entry(digest).or_insert(id)).or_default() += 1.0 / (FUSION_OFFSET + rank as f32);
        }
        let mut ids: Vec<i64> = scores.keys().copied().collect();
        ids.sort_by(|a, b| scores[b].total_cmp(&scores[a]).then(a.cmp(b)));
        ids.truncate(wanted);
        let passage = |stored: StoredChunk| Passage { score: scores[&stored.id], ..passages::stored(stored) };
        Ok(store.chunks(&ids)?.into_iter().map(passage).collect())
    }
}

/// The best `wanted` chunks that differ in their text, with their digests. `search` is asked for more while copies
/// crowd the others out.
fn distinct(
    store: &Store,
    wanted: usize,
    mut search: impl FnMut(usize) -> Result<Vec<i64>>,
) -> Result<Vec<(i64, String)>> {
    let mut limit = wanted;
    loop {
        let (ids, mut seen) = (search(limit)?, HashSet::new());
        let mut found = store.digests(&ids)?;
        found.retain(|(_, digest)| seen.insert(digest.clone()));
        if found.len() >= wanted || ids.len() < limit || limit >= MAX_HITS {
            found.truncate(wanted);
            return Ok(found);
        }
        limit *= 4;
    }
}

impl Handle<Search> for Retriever {
    fn handle(&mut self, search: Search, call: &Call) -> Result<Vec<Passage>> {
        ensure!(!search.query.trim().is_empty(), "the query is empty; give some words to search for");
        ensure!(
            search.query.len() <= MAX_QUERY_BYTES,
            "the query has {} bytes, and the limit is {MAX_QUERY_BYTES}; shorten it",
            search.query.len()
        );
        ensure!(search.limit <= MAX_HITS, "{} passages were asked for, and the limit is {MAX_HITS}", search.limit);
        ensure!(!self.store.is_empty()?, "the library is empty; add documents with `ragwell add PATH`");
        let revision = self.store.revision()?;
        if revision != self.remembered.0 || self.remembered.1.len() >= REMEMBERED {
            self.remembered = (revision, HashMap::new());
        }
        if let Some(passages) = self.remembered.1.get(&search) {
            return Ok(passages.clone());
        }
        if !search.rerank {
            return self.fused(&search, search.limit, call);
        }
        let passages = self.fused(&search, search.limit.max(self.environment.settings.retrieval.rerank), call)?;
        let mut passages = self.handle(Rank { query: search.query.clone(), passages }, call)?;
        passages.truncate(search.limit);
        self.remembered.1.insert(search, passages.clone());
        Ok(passages)
    }
}

impl Handle<Rank> for Retriever {
    fn handle(&mut self, Rank { query, mut passages }: Rank, call: &Call) -> Result<Vec<Passage>> {
        let scores =
            self.handle(Relevance(passages.iter().map(|passage| (query.clone(), passage.clone())).collect()), call)?;
        passages.iter_mut().zip(scores).for_each(|(passage, score)| passage.score = score);
        passages.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(passages)
    }
}

impl Handle<Relevance> for Retriever {
    /// A passage that is too long for the reranker scores as its best part.
    fn handle(&mut self, Relevance(pairs): Relevance, call: &Call) -> Result<Vec<f32>> {
        let reranker = &*loaded(&mut self.reranker, || self.environment.reranker(call))?;
        let count_tokens = |text: &str| reranker.count_tokens("", text).unwrap_or(usize::MAX);
        let (mut owners, mut parts) = (Vec::new(), Vec::new());
        for (index, (query, passage)) in pairs.iter().enumerate() {
            let (asked, limit, text) = (reranker.count_tokens(query, "")?, reranker.max_tokens(), passage.titled());
            ensure!(
                asked + 32 <= limit,
                "the question takes {asked} tokens, and the reranker's limit is {}; shorten it",
                limit - 32
            );
            let chunker = Chunker { max_tokens: limit - asked, overlap: 32, count_tokens: &count_tokens };
            if count_tokens(&text) <= chunker.max_tokens {
                parts.push((query.as_str(), text));
            } else {
                let pieces = chunker.split(&Section { title: String::new(), text })?;
                parts.extend(pieces.into_iter().map(|part| (query.as_str(), part.text)));
            }
            owners.resize(parts.len(), index);
        }
        let mut scores = vec![f32::MIN; pairs.len()];
        for (owner, score) in owners.into_iter().zip(reranker.score(&parts)?) {
            scores[owner] = scores[owner].max(score);
        }
        Ok(scores)
    }
}

impl Handle<Release> for Retriever {
    fn handle(&mut self, _: Release, _: &Call) -> Result<()> {
        (self.vectors, self.reranker) = (None, None);
        Ok(())
    }
}
