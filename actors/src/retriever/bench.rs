//! Times search, embedding and reranking, on the library or on a larger one that is made from it.

use std::iter::zip;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use ragwell_store::{Chunk, Contents, EmbedderId, FileRecord, Scored, Store};
use ragwell_task::text::sentences;
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

use super::{Relevance, Retriever, Search};
use crate::percentiles::Percentiles;
use crate::supervision::{Call, Handle, Request};
use crate::{Environment, Scope, embedding, passages, process};

const DEPTH: usize = 10;
/// The passages that the embedder and the reranker are timed on.
const TIMED: usize = 256;
/// The most passages that a larger library is made from.
const SAMPLED: usize = 20_000;
const CHUNKS_IN_A_DOCUMENT: usize = 100;
/// The length of the noise that is added to a unit vector.
const NOISE: f32 = 0.5;
const WORDS_IN_A_QUERY: usize = 12;

#[derive(Serialize, Deserialize)]
pub struct BenchSearch {
    /// Without any, sentences of the library serve.
    pub questions: Vec<String>,
    pub queries: usize,
    /// The size of a library to make, and the folder to leave it in.
    pub made: Option<(usize, Option<PathBuf>)>,
}

#[derive(Serialize, Deserialize)]
pub struct SearchReport {
    pub chunks: usize,
    pub queries: usize,
    /// From opening the store to the first search's end.
    pub start_seconds: f64,
    /// Without reranking.
    pub search_seconds: Percentiles,
    pub vector_recall_at_10: f64,
    pub keyword_recall_at_10: f64,
    pub embedded_per_second: f64,
    pub reranked_per_second: f64,
    /// To store and index the first tenth of a library that was made, and all of it.
    pub storing_seconds: Option<[f64; 2]>,
    pub peak_rss_mb: usize,
}

impl Request for BenchSearch {
    type Reply = SearchReport;
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

impl BenchSearch {
    pub(crate) fn run(self, environment: &Arc<Environment>, call: &Call) -> Result<SearchReport> {
        let (own, scratch) = (environment.store()?, tempfile::tempdir()?);
        ensure!(!own.is_empty()?, "the library is empty; add documents with `ragwell add PATH`");
        let sample = own.spread_chunks(TIMED)?;
        ensure!(!sample.is_empty(), "the library has only pictures, and this times the search of text; add some");
        let mut queries = self.questions;
        if queries.is_empty() {
            let opening = |text: &str| Vec::from_iter(text.split_whitespace().take(WORDS_IN_A_QUERY)).join(" ");
            queries = own.spread_chunks(self.queries)?.iter().map(|stored| opening(&stored.chunk.text)).collect();
        }
        queries.truncate(self.queries);
        let (mut folder, mut storing_seconds) = (environment.data_dir.clone(), None);
        if let Some((chunks, kept)) = self.made {
            folder = kept.unwrap_or_else(|| scratch.path().into());
            let made = Store::open(&folder)?;
            ensure!(made.is_empty()?, "{} holds a library already; name a new folder", folder.display());
            storing_seconds = Some(fill(&made, &own, chunks, environment.settings.seed, call)?);
            process::return_freed_memory();
        }

        let search = |query: &String| Search::new(query, DEPTH, Scope::default()).without_reranking();
        let (mut retriever, start_seconds) = timed(|| {
            let mut retriever = Retriever::on(environment.clone(), Store::open(&folder)?)?;
            retriever.handle(search(&queries[0]), call).map(|_| retriever)
        })?;
        let mut seconds = Vec::new();
        for query in &queries {
            call.count("searching", seconds.len(), queries.len())?;
            seconds.push(timed(|| retriever.handle(search(query), call))?.1);
        }
        let embedder = retriever.load_embedder(call)?;
        let (_, embedding) =
            timed(|| embedding::vectors_of(embedder, &Vec::from_iter(sample.iter().map(|one| &one.chunk))))?;
        let pairs = Vec::from_iter(zip(queries.iter().cycle().cloned(), sample.iter().cloned().map(passages::stored)));
        retriever.handle(Relevance(pairs[..1].into()), call)?;
        let (_, reranking) = timed(|| retriever.handle(Relevance(pairs), call))?;
        let peak_rss_mb = process::peak_resident_bytes() >> 20;
        let [vector_recall_at_10, keyword_recall_at_10] = retriever.recalls(&queries, call)?;
        Ok(SearchReport {
            chunks: retriever.store.chunk_count()?,
            queries: queries.len(),
            start_seconds,
            search_seconds: Percentiles::of(seconds.into_iter()),
            vector_recall_at_10,
            keyword_recall_at_10,
            embedded_per_second: sample.len() as f64 / embedding,
            reranked_per_second: sample.len() as f64 / reranking,
            storing_seconds,
            peak_rss_mb,
        })
    }
}

impl Retriever {
    /// For vector and for keyword search, the share of the exact search's best that it finds.
    fn recalls(&mut self, queries: &[String], call: &Call) -> Result<[f64; 2]> {
        let embedder = self.load_embedder(call)?;
        let vectors =
            queries.iter().map(|query| embedding::query_vector(embedder, query)).collect::<Result<Vec<_>>>()?;
        let (store, index) = (&self.store, self.index.get_or_insert_default());
        let mut counts = [(0, 0); 2];
        let mut count = |kind: usize, found: Vec<Scored>, exact: Vec<Scored>| {
            // Of chunks that score the same, any will do.
            let last = exact.last().map_or(f32::MAX, |last| last.score);
            let is_right = |one: &&Scored| one.score >= last || exact.iter().any(|best| best.id == one.id);
            counts[kind] = (counts[kind].0 + found.iter().filter(is_right).count(), counts[kind].1 + exact.len());
        };
        for (done, exact) in store.nearest_exactly(&vectors, DEPTH)?.into_iter().enumerate() {
            call.count("comparing with exact search", done, queries.len())?;
            count(0, index.search(store, &vectors[done], None, DEPTH)?, exact);
            let words = &queries[done];
            count(1, store.search_keywords(words, None, DEPTH)?, store.search_keywords_exactly(words, DEPTH)?);
        }
        Ok(counts.map(|(right, all)| right as f64 / all.max(1) as f64))
    }
}

/// Each new chunk has the length of a real one and its vector with noise, and is made of real sentences.
fn fill(made: &Store, own: &Store, chunks: usize, seed: u64, call: &Call) -> Result<[f64; 2]> {
    let (name, hash) = own.embedder()?.context("the library has no vectors")?;
    let with_vector = |chunk: Chunk| Ok((own.vector_of(&chunk.digest())?.unwrap_or_default(), chunk));
    let real = own.spread_chunks(SAMPLED)?.into_iter().map(|one| with_vector(one.chunk)).collect::<Result<Vec<_>>>()?;
    let pool: Vec<&str> = real.iter().flat_map(|(_, chunk)| sentences(&chunk.text)).collect();
    let mut random = ragwell_task::random(seed, "made library", 0);
    let mut new_chunk = || {
        let (vector, Chunk { title, text: model, .. }) = real.choose(&mut random)?;
        let (reach, mut text) = (NOISE * (3.0 / vector.len() as f32).sqrt(), String::new());
        while text.len() < model.len() {
            text.extend([pool.choose(&mut random)?, " "]);
        }
        let noisy = vector.iter().map(|value| value + random.random_range(-reach..reach)).collect();
        Some((Chunk { title: title.clone(), text, ..Chunk::default() }, ragwell_inference::with_unit_length(noisy)))
    };
    let mut seconds = [0.0; 2];
    for done in (0..chunks).step_by(CHUNKS_IN_A_DOCUMENT) {
        call.count("making a library", done, chunks)?;
        let document = Vec::from_iter((done..chunks.min(done + CHUNKS_IN_A_DOCUMENT)).filter_map(|_| new_chunk()));
        let file =
            FileRecord { source: format!("/made/{done}"), collection: "default".into(), ..FileRecord::default() };
        let contents = Contents {
            hash: &file.source,
            chunks: &document,
            pictures: &[],
            embedder: EmbedderId { name: &name, hash: &hash },
        };
        let ((), taken) =
            timed(|| made.put_file(&file, Some(contents)).and_then(|()| made.build_graphs(&|_, _| Ok(()))))?;
        seconds = [seconds[0] + if done < chunks / 10 { taken } else { 0.0 }, seconds[1] + taken];
    }
    Ok(seconds)
}
