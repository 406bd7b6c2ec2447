//! Scores retrieval on a BEIR test collection, in a library of its own.

use std::iter::zip;

use anyhow::{Context, Result};
use ragwell_core::{Call, Request, Scope};
use ragwell_datasets::estimate::{self, Estimate};
use ragwell_datasets::questions::beir::{Collection, Entry};
use ragwell_datasets::retrieval::{ndcg, recall};
use ragwell_documents::{Chunker, Section};
use ragwell_store::{Chunk, Contents, EmbedderId, FileRecord, Store};
use ragwell_supervision::Handle;
use ragwell_team::embedding;
use ragwell_team::retriever::{MAX_HITS, Retriever, Search};
use ragwell_team::wiring::{self, Actors, Resources};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const DEPTH: usize = 10;
const DOCUMENTS_AT_ONCE: usize = 64;

/// How well search finds the relevant documents of a test collection.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RetrievalScores {
    /// The normalised discounted cumulative gain of the best ten documents, over all queries.
    pub ndcg_at_10: Estimate,
    /// The share of the relevant documents that are among the best ten, over all queries.
    pub recall_at_10: Estimate,
    /// The result of each query.
    pub rankings: Vec<Ranking>,
}

/// The documents that were found for one query.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Ranking {
    /// The query's id.
    pub id: String,
    /// The ids of the best ten documents, best first.
    pub documents: Vec<String>,
    /// The normalised discounted cumulative gain of these documents.
    pub ndcg_at_10: f64,
    /// The share of the relevant documents that are among these.
    pub recall_at_10: f64,
}

/// Asks a daemon for [`retrieval`], so that a cluster keeps its one coordinator.
#[derive(Serialize, Deserialize)]
pub struct EvaluateRetrieval(pub Collection);

impl Request for EvaluateRetrieval {
    type Reply = RetrievalScores;
}

/// Indexes the collection's documents, and scores the search for its queries.
pub fn retrieval(
    actors: &Actors,
    Collection { documents, queries }: Collection,
    call: &Call,
) -> Result<RetrievalScores> {
    let scratch = tempfile::tempdir()?;
    let store = Store::open(scratch.path())?;
    index(&documents, &actors.resources, &store, call)?;
    let mut retriever = Retriever::on(wiring::parts::retriever(&actors.resources), store)?;

    let mut rankings = Vec::new();
    for (query, grades) in &queries {
        call.count("searching", rankings.len(), queries.len())?;
        // Some collections hold their queries as documents, and BEIR leaves those out.
        let is_itself = |id: &str| id == query.id && !grades.contains_key(id);
        let found = best_documents(&mut retriever, &query.text, is_itself, call)
            .with_context(|| format!("cannot search for query `{}`", query.id))?;
        rankings.push(Ranking {
            id: query.id.clone(),
            ndcg_at_10: ndcg(&found, grades, DEPTH),
            recall_at_10: recall(&found, grades),
            documents: found,
        });
    }
    let gains: Vec<f64> = rankings.iter().map(|ranking| ranking.ndcg_at_10).collect();
    let recalls: Vec<f64> = rankings.iter().map(|ranking| ranking.recall_at_10).collect();
    Ok(RetrievalScores { ndcg_at_10: estimate::of(&gains), recall_at_10: estimate::of(&recalls), rankings })
}

fn index(documents: &[Entry], resources: &Resources, store: &Store, call: &Call) -> Result<()> {
    let embedder = resources.encoders.load_embedder(call)?;
    let embedder_id = EmbedderId { name: &resources.encoders.embedder, hash: &embedder.hash };
    let sizes = &resources.settings.chunks;
    let count_tokens = |text: &str| embedder.count_tokens(text).unwrap_or(usize::MAX);
    let max_tokens = sizes.tokens.min(embedder.max_tokens);
    let chunker = Chunker { max_tokens, overlap: sizes.overlap, count_tokens: &count_tokens };
    for (done, batch) in documents.chunks(DOCUMENTS_AT_ONCE).enumerate() {
        let tick = || call.count("indexing documents", done * DOCUMENTS_AT_ONCE, documents.len());
        let chunks = batch.iter().map(|document| split(document, &chunker)).collect::<Result<Vec<_>>>()?;
        let embed = |new: &[&Chunk]| embedding::embed_all(&resources.cluster, &embedder, new, call, &tick);
        let mut embedded = embedding::with_vectors(chunks.concat(), &Default::default(), store, embed)?.into_iter();
        for (document, own_chunks) in zip(batch, &chunks) {
            let file = FileRecord { source: document.id.clone(), ..FileRecord::default() };
            let with_vectors: Vec<_> = embedded.by_ref().take(own_chunks.len()).collect();
            let contents = Contents {
                hash: &document.id,
                chunks: &with_vectors,
                tables: &[],
                pictures: &[],
                embedder: embedder_id,
            };
            store.put_file(&file, Some(contents))?;
        }
    }
    Ok(())
}

fn split(document: &Entry, chunker: &Chunker) -> Result<Vec<Chunk>> {
    // A document with only a title is searched by that title.
    let section = if document.text.trim().is_empty() {
        Section { title: String::new(), text: document.title.clone() }
    } else {
        Section { title: document.title.trim().into(), text: document.text.clone() }
    };
    let pieces = chunker.split(&section)?;
    Ok(pieces.into_iter().map(|Section { title, text }| Chunk { title, text, ..Chunk::default() }).collect())
}

/// A document ranks as its best passage, so the search widens until its passages come from enough documents.
fn best_documents(
    retriever: &mut Retriever,
    query: &str,
    is_left_out: impl Fn(&str) -> bool,
    call: &Call,
) -> Result<Vec<String>> {
    let mut limit = 2 * DEPTH;
    loop {
        let hits = retriever.handle(Search::new(query, limit, Scope::default()), call)?;
        let is_widest = hits.len() < limit || 2 * limit > MAX_HITS;
        let mut best = Vec::new();
        for hit in hits {
            if best.len() < DEPTH && !is_left_out(&hit.source) && !best.contains(&hit.source) {
                best.push(hit.source);
            }
        }
        if best.len() == DEPTH || is_widest {
            return Ok(best);
        }
        limit *= 2;
    }
}
