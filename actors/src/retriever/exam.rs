//! Scores retrieval on a test collection, in a library of its own.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use ragwell_documents::{Chunker, Section};
use ragwell_store::{Chunk, Contents, EmbedderId, FileRecord, Store};
use ragwell_task::estimate::{self, Estimate};
use ragwell_task::questions::beir::{Collection, Entry};
use ragwell_task::ranking;
use serde::{Deserialize, Serialize};

use super::{MAX_HITS, Retriever, Search};
use crate::supervision::{Call, Handle, Request};
use crate::{Environment, Scope, embedding};

const DEPTH: usize = 10;
const DOCUMENTS_AT_ONCE: usize = 64;

#[derive(Serialize, Deserialize)]
pub struct EvaluateRetrieval(pub Collection);

#[derive(Serialize, Deserialize)]
pub struct RetrievalScores {
    pub ndcg_at_10: Estimate,
    pub recall_at_10: Estimate,
    pub rankings: Vec<Ranking>,
}

#[derive(Serialize, Deserialize)]
pub struct Ranking {
    pub id: String,
    pub documents: Vec<String>,
    pub ndcg_at_10: f64,
    pub recall_at_10: f64,
}

impl Request for EvaluateRetrieval {
    type Reply = RetrievalScores;
}

impl EvaluateRetrieval {
    pub(crate) fn run(self, environment: &Arc<Environment>, call: &Call) -> Result<RetrievalScores> {
        let (Collection { documents, queries }, folder) = (self.0, tempfile::tempdir()?);
        let mut retriever = Retriever::on(environment.clone(), Store::open(folder.path())?)?;
        index(&documents, environment, &retriever.store, call)?;
        let (count, mut rankings) = (queries.len(), Vec::new());
        for (query, grades) in queries {
            call.count("searching", rankings.len(), count)?;
            // Some collections hold their queries as documents, and BEIR leaves those out.
            let is_itself = |id: &str| id == query.id && !grades.contains_key(id);
            let documents = best_documents(&mut retriever, &query.text, is_itself, call)
                .with_context(|| format!("cannot search for query `{}`", query.id))?;
            let (ndcg_at_10, recall_at_10) =
                (ranking::ndcg(&documents, &grades, DEPTH), ranking::recall(&documents, &grades));
            rankings.push(Ranking { id: query.id, documents, ndcg_at_10, recall_at_10 });
        }
        let of = |metric: fn(&Ranking) -> f64| estimate::of(&Vec::from_iter(rankings.iter().map(metric)));
        Ok(RetrievalScores { ndcg_at_10: of(|one| one.ndcg_at_10), recall_at_10: of(|one| one.recall_at_10), rankings })
    }
}

fn index(documents: &[Entry], environment: &Environment, store: &Store, call: &Call) -> Result<()> {
    let (embedder, sizes) = (environment.embedder(call)?, environment.settings.chunks);
    let count_tokens = |text: &str| embedder.count_tokens(text).unwrap_or(usize::MAX);
    let max_tokens = sizes.tokens.min(embedder.max_tokens);
    let chunker = Chunker { max_tokens, overlap: sizes.overlap, count_tokens: &count_tokens };
    let cut = |Entry { title, text, .. }: &Entry| {
        let (title, text) = if text.trim().is_empty() { (text, title) } else { (title, text) };
        let pieces = chunker.split(&Section { title: title.trim().into(), text: text.clone() })?;
        Ok(pieces.into_iter().map(|Section { title, text }| Chunk { title, text, ..Chunk::default() }).collect())
    };
    let identity = EmbedderId { name: &environment.settings.embedder, hash: &embedder.hash };
    for (done, batch) in documents.chunks(DOCUMENTS_AT_ONCE).enumerate() {
        let tick = || call.count("indexing documents", done * DOCUMENTS_AT_ONCE, documents.len());
        let chunks = batch.iter().map(cut).collect::<Result<Vec<Vec<Chunk>>>>()?;
        let embed = |new: &[&Chunk]| environment.embed_all(&embedder, new, call, &tick);
        let mut embedded = embedding::with_vectors(chunks.concat(), store, embed)?.into_iter();
        for (document, own) in batch.iter().zip(&chunks) {
            let (file, chunks) = (
                FileRecord { source: document.id.clone(), ..FileRecord::default() },
                Vec::from_iter(embedded.by_ref().take(own.len())),
            );
            store.put_file(
                &file,
                Some(Contents { hash: &document.id, chunks: &chunks, pictures: &[], embedder: identity }),
            )?;
        }
    }
    Ok(())
}

/// A document ranks as its best passage.
fn best_documents(
    retriever: &mut Retriever,
    query: &str,
    is_left_out: impl Fn(&str) -> bool,
    call: &Call,
) -> Result<Vec<String>> {
    let mut limit = 2 * DEPTH;
    loop {
        let hits = retriever.handle(Search::new(query, limit, Scope::default()), call)?;
        let (is_all, mut seen) = (hits.len() < limit || 2 * limit > MAX_HITS, HashSet::new());
        let sources = hits.into_iter().map(|hit| hit.source);
        let best = Vec::from_iter(sources.filter(|id| !is_left_out(id) && seen.insert(id.clone())).take(DEPTH));
        if best.len() == DEPTH || is_all {
            return Ok(best);
        }
        limit *= 2;
    }
}
