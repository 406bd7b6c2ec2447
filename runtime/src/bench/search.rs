//! Times search, embedding and reranking, on the library or on a larger one that is made from it.

use std::iter::zip;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use ragwell_answering::text::sentences;
use ragwell_core::{Call, Passage, Random, Scope};
use ragwell_inference::with_unit_length;
use ragwell_platform::memory::{peak_resident_bytes, return_freed_memory};
use ragwell_search::passage_of;
use ragwell_store::{Chunk, Contents, EmbedderId, FileRecord, Scored, Store, StoredChunk, VectorIndex};
use ragwell_supervision::Handle;
use ragwell_team::embedding;
use ragwell_team::retriever::{Relevance, Retriever, Search};
use ragwell_team::wiring::{self, Actors};
use rand::RngExt;
use rand::seq::IndexedRandom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::percentiles::Percentiles;

const DEPTH: usize = 10;
/// The passages that the embedder and the reranker are timed on.
const TIMED_PASSAGES: usize = 256;
/// The most passages that a larger library is made from.
const SAMPLED_PASSAGES: usize = 20_000;
const CHUNKS_IN_A_DOCUMENT: usize = 100;
/// The length of the noise that is added to a unit vector.
const NOISE: f32 = 0.5;
const WORDS_IN_A_QUERY: usize = 12;

/// The searches to time.
#[derive(Clone, Debug)]
pub struct BenchSearch {
    /// The questions to search for. With none, the first words of some passages serve.
    pub questions: Vec<String>,
    /// The most searches to time.
    pub queries: usize,
    /// The passages of a library to make and search instead, and the folder to leave it in.
    pub made: Option<(usize, Option<PathBuf>)>,
}

/// How fast search is, and how much it finds of what an exact search does.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SearchReport {
    /// The passages in the library that was searched.
    pub chunks: usize,
    /// The searches that were timed.
    pub queries: usize,
    /// The time from opening the library to the first search's end.
    pub start_seconds: f64,
    /// The time of a search without reranking.
    pub search_seconds: Percentiles,
    /// The share of an exact vector search's best ten that the index finds.
    pub vector_recall_at_10: f64,
    /// The share of an exact keyword search's best ten that the index finds.
    pub keyword_recall_at_10: f64,
    /// The passages that are embedded in a second.
    pub embedded_per_second: f64,
    /// The passages that are reranked in a second.
    pub reranked_per_second: f64,
    /// The times to store and index the first tenth of a library that was made, and all of it.
    pub storing_seconds: Option<[f64; 2]>,
    /// The most memory that this process held.
    pub peak_rss_mb: usize,
}

/// Times search, embedding and reranking.
pub fn search(actors: &Actors, bench: BenchSearch, call: &Call) -> Result<SearchReport> {
    let resources = &actors.resources;
    let scratch = tempfile::tempdir()?;
    let library = resources.data.store()?;
    ensure!(!library.is_empty()?, "the library is empty; add documents with `ragwell add PATH`");
    let sample = library.spread_chunks(TIMED_PASSAGES)?;
    ensure!(!sample.is_empty(), "the library has only pictures, and this times the search of text; add some");
    let queries = choose_queries(bench.questions, bench.queries, &library)?;

    let mut folder = resources.data.path().to_path_buf();
    let mut storing_seconds = None;
    if let Some((chunks, kept)) = bench.made {
        folder = kept.unwrap_or_else(|| scratch.path().into());
        let made = Store::open(&folder)?;
        ensure!(made.is_empty()?, "{} holds a library already; name a new folder", folder.display());
        storing_seconds = Some(fill(&made, &library, chunks, resources.settings.seed, call)?);
        return_freed_memory();
    }

    let start = Instant::now();
    let mut retriever = Retriever::on(wiring::parts::retriever(resources), Store::open(&folder)?)?;
    search_once(&mut retriever, &queries[0], call)?;
    let start_seconds = start.elapsed().as_secs_f64();
    let search_seconds = time_searches(&mut retriever, &queries, call)?;
    let embedding_seconds = time_embedding(&mut retriever, &sample, call)?;
    let reranking_seconds = time_reranking(&mut retriever, &queries, &sample, call)?;
    let peak_rss_mb = peak_resident_bytes() >> 20;

    let vectors = embed_queries(&mut retriever, &queries, call)?;
    // The comparison loads the vector index again, so the retriever's copy goes first.
    drop(retriever);
    let searched = Store::open(&folder)?;
    let (by_vectors, by_keywords) = compare_with_exact_search(&searched, &queries, &vectors, call)?;
    Ok(SearchReport {
        chunks: searched.chunk_count()?,
        queries: queries.len(),
        start_seconds,
        search_seconds,
        vector_recall_at_10: by_vectors.share(),
        keyword_recall_at_10: by_keywords.share(),
        embedded_per_second: sample.len() as f64 / embedding_seconds,
        reranked_per_second: sample.len() as f64 / reranking_seconds,
        storing_seconds,
        peak_rss_mb,
    })
}

/// Returns at least one query.
fn choose_queries(questions: Vec<String>, count: usize, library: &Store) -> Result<Vec<String>> {
    ensure!(count > 0, "there must be at least one search to time");
    let mut queries = questions;
    if queries.is_empty() {
        for stored in library.spread_chunks(count)? {
            let opening: Vec<&str> = stored.chunk.text.split_whitespace().take(WORDS_IN_A_QUERY).collect();
            queries.push(opening.join(" "));
        }
    }
    queries.truncate(count);
    Ok(queries)
}

fn seconds_of<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

fn search_once(retriever: &mut Retriever, query: &str, call: &Call) -> Result<Vec<Passage>> {
    retriever.handle(Search::new(query, DEPTH, Scope::default()).without_reranking(), call)
}

fn time_searches(retriever: &mut Retriever, queries: &[String], call: &Call) -> Result<Percentiles> {
    let mut seconds = Vec::new();
    for query in queries {
        call.count("searching", seconds.len(), queries.len())?;
        seconds.push(seconds_of(|| search_once(retriever, query, call))?);
    }
    Ok(Percentiles::of(seconds.into_iter()))
}

fn time_embedding(retriever: &mut Retriever, sample: &[StoredChunk], call: &Call) -> Result<f64> {
    let embedder = retriever.embedder(call)?;
    let chunks: Vec<&Chunk> = sample.iter().map(|stored| &stored.chunk).collect();
    seconds_of(|| embedding::vectors_of(embedder, &chunks))
}

fn time_reranking(retriever: &mut Retriever, queries: &[String], sample: &[StoredChunk], call: &Call) -> Result<f64> {
    let passages = sample.iter().cloned().map(passage_of);
    let pairs: Vec<(String, Passage)> = zip(queries.iter().cycle().cloned(), passages).collect();
    // The first pair loads the reranker.
    retriever.handle(Relevance(pairs[..1].to_vec()), call)?;
    seconds_of(|| retriever.handle(Relevance(pairs), call))
}

fn embed_queries(retriever: &mut Retriever, queries: &[String], call: &Call) -> Result<Vec<Vec<f32>>> {
    let embedder = retriever.embedder(call)?;
    queries.iter().map(|query| embedding::query_vector(embedder, query)).collect()
}

/// Counts how many of an exact search's best hits an approximate search finds.
#[derive(Default)]
struct Recall {
    found: usize,
    expected: usize,
}

impl Recall {
    fn add(&mut self, hits: &[Scored], exact: &[Scored]) {
        // Of chunks that score the same, any will do.
        let lowest = exact.last().map_or(f32::MAX, |last| last.score);
        let is_right = |hit: &&Scored| hit.score >= lowest || exact.iter().any(|best| best.id == hit.id);
        self.found += hits.iter().filter(is_right).count();
        self.expected += exact.len();
    }

    fn share(&self) -> f64 {
        self.found as f64 / self.expected.max(1) as f64
    }
}

/// Returns the recall of vector search and that of keyword search.
fn compare_with_exact_search(
    store: &Store,
    queries: &[String],
    vectors: &[Vec<f32>],
    call: &Call,
) -> Result<(Recall, Recall)> {
    let mut index = VectorIndex::default();
    let mut by_vectors = Recall::default();
    let mut by_keywords = Recall::default();
    for (done, nearest) in store.nearest_exactly(vectors, DEPTH)?.iter().enumerate() {
        call.count("comparing with exact search", done, queries.len())?;
        by_vectors.add(&index.search(store, &vectors[done], None, DEPTH)?, nearest);
        let query = &queries[done];
        by_keywords.add(&store.search_keywords(query, None, DEPTH)?, &store.search_keywords_exactly(query, DEPTH)?);
    }
    Ok((by_vectors, by_keywords))
}

/// A chunk with its vector.
type Embedded = (Chunk, Vec<f32>);

/// Fills `made` with chunks like the library's. Returns the seconds that storing the first tenth took, and all.
fn fill(made: &Store, library: &Store, chunks: usize, seed: u64, call: &Call) -> Result<[f64; 2]> {
    let (name, hash) = library.embedder()?.context("the library has no vectors")?;
    let embedder = EmbedderId { name: &name, hash: &hash };
    let mut real = Vec::new();
    for stored in library.spread_chunks(SAMPLED_PASSAGES)? {
        let vector = library.vector_of(&stored.chunk.digest())?.unwrap_or_default();
        real.push((stored.chunk, vector));
    }
    let real_sentences: Vec<&str> = real.iter().flat_map(|(chunk, _)| sentences(&chunk.text)).collect();
    let mut random = ragwell_core::random(seed, "made library", 0);
    let mut first_tenth_seconds = 0.0;
    let mut all_seconds = 0.0;
    for done in (0..chunks).step_by(CHUNKS_IN_A_DOCUMENT) {
        call.count("making a library", done, chunks)?;
        let count = CHUNKS_IN_A_DOCUMENT.min(chunks - done);
        let document: Vec<Embedded> = (0..count).filter_map(|_| imitate(&real, &real_sentences, &mut random)).collect();
        let file =
            FileRecord { source: format!("/made/{done}"), collection: "default".into(), ..FileRecord::default() };
        let contents = Contents { hash: &file.source, chunks: &document, tables: &[], pictures: &[], embedder };
        let seconds = seconds_of(|| {
            made.put_file(&file, Some(contents))?;
            made.build_graphs(&|_, _| Ok(()))
        })?;
        if done < chunks / 10 {
            first_tenth_seconds += seconds;
        }
        all_seconds += seconds;
    }
    Ok([first_tenth_seconds, all_seconds])
}

/// Makes a chunk of real sentences, with the length of a real chunk and its vector with noise.
fn imitate(real: &[Embedded], real_sentences: &[&str], random: &mut Random) -> Option<Embedded> {
    let (original, vector) = real.choose(random)?;
    let mut text = String::new();
    while text.len() < original.text.len() {
        text.push_str(real_sentences.choose(random)?);
        text.push(' ');
    }
    let amplitude = NOISE * (3.0 / vector.len() as f32).sqrt();
    let noisy: Vec<f32> = vector.iter().map(|value| value + random.random_range(-amplitude..amplitude)).collect();
    Some((Chunk { title: original.title.clone(), text, ..Chunk::default() }, with_unit_length(noisy)))
}
