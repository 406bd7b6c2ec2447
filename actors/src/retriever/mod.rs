//! The Retriever finds passages: keyword and vector search, fused, then reranked; and figures, by their pictures.

mod bench;
mod candidates;
mod exam;
mod pictures;
mod vectors;

use std::collections::{HashMap, HashSet};
use std::iter::zip;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use ragwell_documents::{Chunker, Picture, Section};
use ragwell_inference::{Embedder, ImageEncoder, Reranker};
use ragwell_store::{Store, VectorIndex};
use ragwell_task::context_gate::CutOff;
use ragwell_task::{Passage, ranking, require};
use serde::{Deserialize, Serialize};

pub use bench::{BenchSearch, SearchReport};
pub use exam::{EvaluateRetrieval, Ranking, RetrievalScores};
pub use pictures::Resemblance;
pub use vectors::{BertScore, Depict, Embed, EmbedPassages};

use crate::environment::loaded;
use crate::supervision::{Call, Handle, Request};
use crate::{Environment, Load, NoDocuments, Release, Scope};

/// The gate asks each question twice.
const REMEMBERED: usize = 512;
/// Of a search that is remembered.
const FEW_HITS: usize = 20;
const SCORED_AT_ONCE: usize = 32;
const MAX_QUERY_BYTES: usize = 1 << 16;
const MAX_HITS: usize = 10_000;

/// Replies with the best passages first.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Search {
    /// May be empty beside an image.
    pub query: String,
    pub image: Option<Picture>,
    pub limit: usize,
    /// Without it, scores are those of the fusion, and no picture is looked at.
    pub rerank: bool,
    /// Leaves out the figures that have no caption.
    pub needs_text: bool,
    pub scope: Scope,
}

impl Search {
    /// For passages that a model can read, reranked.
    pub fn new(query: impl Into<String>, limit: usize, scope: Scope) -> Self {
        Self { query: query.into(), image: None, limit, rerank: true, needs_text: true, scope }
    }

    pub fn without_reranking(self) -> Self {
        Self { rerank: false, ..self }
    }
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

/// The last search's revision and scope, with its chunks.
type Scoped = ((i64, Scope), Option<Vec<i64>>);

/// Sorted; `None` is all.
fn chunks_in_scope<'a>(last: &'a mut Option<Scoped>, store: &Store, scope: &Scope) -> Result<Option<&'a [i64]>> {
    let key = (store.revision()?, scope.clone());
    last.take_if(|(known, _)| *known != key);
    let (_, among) = loaded(last, || {
        let mut among = scope.chunks(store)?;
        among.iter_mut().for_each(|ids| ids.sort_unstable());
        Ok((key, among))
    })?;
    Ok(among.as_deref())
}

pub struct Retriever {
    environment: Arc<Environment>,
    store: Store,
    /// A second connection, so that both searches run at once.
    keyword_store: Store,
    embedder: Option<Embedder>,
    has_searched: bool,
    index: Option<VectorIndex>,
    reranker: Option<Reranker>,
    image_encoder: Option<ImageEncoder>,
    /// When it could not be loaded, and the note that says why.
    image_encoder_failure: Option<(Instant, String)>,
    scoped: Option<Scoped>,
    /// For the library at this revision.
    remembered: (i64, HashMap<Search, Vec<Passage>>),
    /// A question searches among the figures first, and then for passages with the same words.
    by_words: HashMap<(String, usize, Scope), Vec<Passage>>,
}

impl Retriever {
    pub fn new(environment: Arc<Environment>) -> Result<Self> {
        Self::on(environment.clone(), environment.store()?)
    }

    fn on(environment: Arc<Environment>, store: Store) -> Result<Self> {
        Ok(Self {
            environment,
            keyword_store: store.for_searching()?,
            store,
            embedder: None,
            has_searched: false,
            index: None,
            reranker: None,
            image_encoder: None,
            image_encoder_failure: None,
            scoped: None,
            remembered: Default::default(),
            by_words: HashMap::new(),
        })
    }

    fn reranked(&mut self, search: &Search, call: &Call) -> Result<Vec<Passage>> {
        let wanted = search.limit.max(self.environment.settings.retrieval.rerank);
        let key = (search.query.clone(), wanted, search.scope.clone());
        if let Some(known) = self.by_words.remove(&key) {
            return Ok(known);
        }
        let found = self.candidates(search, wanted, call)?;
        let fused = Vec::from_iter(found.iter().map(|passage| passage.score));
        let ranked = ranking::blended(&search.query, &self.logits(&search.query, &found, call)?, &fused);
        let ranked = Vec::from_iter(ranked.into_iter().map(|(index, score)| Passage { score, ..found[index].clone() }));
        self.by_words.extend((!search.needs_text && search.limit <= FEW_HITS).then(|| (key, ranked.clone())));
        Ok(ranked)
    }

    fn logits(&mut self, query: &str, passages: &[Passage], call: &Call) -> Result<Vec<f32>> {
        self.handle(Relevance(passages.iter().map(|passage| (query.into(), passage.clone())).collect()), call)
    }

    fn relevance_by_embedder(&mut self, pairs: &[(String, Passage)], call: &Call) -> Result<Vec<f32>> {
        let mut logits = Vec::new();
        for run in pairs.chunk_by(|a, b| a.0 == b.0) {
            let (query, passages) = (run[0].0.clone(), run.iter().map(|(_, passage)| passage.clone()).collect());
            let cosines = self.handle(Depict { query, passages, cut_off: CutOff::NONE }, call)?.cosines();
            for ((query, passage), cosine) in zip(run, cosines) {
                logits.push(ranking::logit_without_reranker(query, &passage.titled(), cosine as f32));
            }
        }
        Ok(logits)
    }
}

impl Handle<Search> for Retriever {
    fn handle(&mut self, search: Search, call: &Call) -> Result<Vec<Passage>> {
        let has_words = !search.query.trim().is_empty();
        require!(has_words || search.image.is_some(), "the query is empty; give some words to search for");
        require!(
            search.query.len() <= MAX_QUERY_BYTES,
            "the query has {} bytes, and the limit is {MAX_QUERY_BYTES}; shorten it",
            search.query.len()
        );
        require!(search.limit <= MAX_HITS, "{} passages were asked for, and the limit is {MAX_HITS}", search.limit);
        ensure!(!self.store.is_empty()?, NoDocuments::at_all());
        let revision = self.store.revision()?;
        if revision != self.remembered.0 || self.remembered.1.len() + self.by_words.len() >= REMEMBERED {
            (self.remembered, self.by_words) = ((revision, HashMap::new()), HashMap::new());
        }
        if let Some(passages) = self.remembered.1.get(&search) {
            return Ok(passages.clone());
        }
        if !search.rerank {
            return self.candidates(&search, search.limit, call);
        }
        let by_words = if has_words { self.reranked(&search, call)? } else { Vec::new() };
        let mut passages = ranking::merged(by_words, self.figures(&search, call)?);
        if search.needs_text {
            // The panels of one figure share their caption.
            let mut seen = HashSet::new();
            passages.retain(|passage| seen.insert(passage.titled()));
        }
        passages.truncate(search.limit);
        let lasts = search.limit <= FEW_HITS && search.image.is_none() && self.image_encoder_failure.is_none();
        self.remembered.1.extend(lasts.then(|| (search, passages.clone())));
        Ok(passages)
    }
}

impl Handle<Rank> for Retriever {
    fn handle(&mut self, Rank { query, passages }: Rank, call: &Call) -> Result<Vec<Passage>> {
        let logits = self.logits(&query, &passages, call)?;
        let mut passages = Vec::from_iter(zip(passages, logits).map(|(passage, score)| Passage { score, ..passage }));
        passages.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(passages)
    }
}

impl Handle<Relevance> for Retriever {
    /// A passage that is too long for the reranker scores as its best part.
    fn handle(&mut self, Relevance(pairs): Relevance, call: &Call) -> Result<Vec<f32>> {
        if self.environment.settings.reranker.is_empty() {
            return self.relevance_by_embedder(&pairs, call);
        }
        let reranker = &*loaded(&mut self.reranker, || self.environment.reranker(call))?;
        let count_tokens = |text: &str| reranker.count_tokens("", text).unwrap_or(usize::MAX);
        let (mut owners, mut parts) = (Vec::new(), Vec::new());
        for (index, (query, passage)) in pairs.iter().enumerate() {
            let (asked, limit, text) = (reranker.count_tokens(query, "")?, reranker.max_tokens(), passage.titled());
            require!(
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
        for (owners, parts) in zip(owners.chunks(SCORED_AT_ONCE), parts.chunks(SCORED_AT_ONCE)) {
            call.keep_alive()?;
            zip(owners, reranker.score(parts)?).for_each(|(&owner, score)| scores[owner] = scores[owner].max(score));
        }
        Ok(scores)
    }
}

impl Handle<Load> for Retriever {
    fn handle(&mut self, _: Load, call: &Call) -> Result<()> {
        self.load_embedder(call)?;
        loaded(&mut self.index, || VectorIndex::open(&self.store, &call.on_indexing()))?;
        self.figures(&Search::new("a picture", 1, Scope::default()), call)?;
        self.handle(Relevance(Vec::new()), call).map(drop)
    }
}

impl Handle<Release> for Retriever {
    fn handle(&mut self, _: Release, _: &Call) -> Result<()> {
        (self.embedder, self.index, self.reranker, self.image_encoder) = (None, None, None, None);
        Ok(())
    }
}
