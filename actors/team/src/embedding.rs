//! The vectors of chunks and queries, from the embedder in this process or from a cluster's.

use anyhow::Result;
use ragwell_cluster::{Cluster, Part, Role, Task};
use ragwell_core::{Call, Passage, Request};
use ragwell_documents::{Chunker, Section};
use ragwell_inference::{Embedder, TooLong, with_unit_length};
use ragwell_store::Chunk;
use serde::{Deserialize, Serialize};

pub use ragwell_search::ingest::with_vectors;

const EMBEDDED_AT_ONCE: usize = 32;

/// Replies with a vector for each chunk. A chunk is sent as its title, its text and its picture's id.
#[derive(Serialize, Deserialize)]
pub struct EmbedPassages(Vec<(String, String, Option<String>)>);

impl Request for EmbedPassages {
    type Reply = Vec<Vec<f32>>;
}

impl EmbedPassages {
    fn of(chunks: &[&Chunk]) -> Self {
        Self(chunks.iter().map(|chunk| (chunk.title.clone(), chunk.text.clone(), chunk.picture.clone())).collect())
    }

    pub(crate) fn into_chunks(self) -> Vec<Chunk> {
        self.0.into_iter().map(|(title, text, picture)| Chunk { title, text, picture, ..Chunk::default() }).collect()
    }
}

/// Embeds on the cluster's workers if it has any, and with `embedder` if not. `tick` follows each batch.
pub fn embed_all(
    cluster: &Cluster,
    embedder: &Embedder,
    chunks: &[&Chunk],
    call: &Call,
    tick: &dyn Fn() -> Result<()>,
) -> Result<Vec<Vec<f32>>> {
    let mut vectors = Vec::new();
    let mut left = chunks;
    while !left.is_empty() {
        let Some(workers) = cluster.workers(Role::Embedder, Part::Embedder, call)? else {
            return embed_here(embedder, chunks, tick);
        };
        let batch = &left[..left.len().min(EMBEDDED_AT_ONCE * workers.size)];
        let shares = batch.chunks(batch.len().div_ceil(workers.size));
        let tasks = shares.map(|share| Task::new(EmbedPassages::of(share))).collect();
        vectors.extend(cluster.all(Part::Embedder, tasks, call)?.concat());
        left = &left[batch.len()..];
        tick()?;
    }
    Ok(vectors)
}

/// Embeds any number of chunks in this process. `tick` follows each batch.
pub fn embed_here(embedder: &Embedder, chunks: &[&Chunk], tick: &dyn Fn() -> Result<()>) -> Result<Vec<Vec<f32>>> {
    let mut vectors = Vec::new();
    for batch in chunks.chunks(EMBEDDED_AT_ONCE) {
        vectors.extend(vectors_of(embedder, batch)?);
        tick()?;
    }
    Ok(vectors)
}

/// Embeds one batch. A figure without a caption gets an empty vector.
pub fn vectors_of(embedder: &Embedder, chunks: &[&Chunk]) -> Result<Vec<Vec<f32>>> {
    let with_words: Vec<&Chunk> = chunks.iter().copied().filter(|chunk| !chunk.is_wordless()).collect();
    let mut embedded = embed_texts(embedder, &with_words)?.into_iter();
    let mut vectors = Vec::new();
    for chunk in chunks {
        if chunk.is_wordless() {
            vectors.push(Vec::new());
        } else {
            vectors.push(embedded.next().unwrap_or_default());
        }
    }
    Ok(vectors)
}

pub fn query_vector(embedder: &Embedder, query: &str) -> Result<Vec<f32>> {
    match embedder.embed_query(query) {
        Err(error) if error.is::<TooLong>() => embed_query_in_parts(embedder, query),
        vector => vector,
    }
}

fn embed_texts(embedder: &Embedder, chunks: &[&Chunk]) -> Result<Vec<Vec<f32>>> {
    let texts: Vec<String> = chunks.iter().map(|chunk| titled(&chunk.title, &chunk.text)).collect();
    match embedder.embed_passages(&texts) {
        Err(error) if error.is::<TooLong>() => chunks.iter().map(|chunk| embed_in_parts(embedder, chunk)).collect(),
        vectors => vectors,
    }
}

/// A text that is longer than the embedder reads gets the mean direction of its parts.
fn embed_in_parts(embedder: &Embedder, chunk: &Chunk) -> Result<Vec<f32>> {
    let count_tokens = |text: &str| embedder.count_tokens(text).unwrap_or(usize::MAX);
    let chunker = Chunker { max_tokens: embedder.max_tokens, overlap: 0, count_tokens: &count_tokens };
    let parts = chunker.split(&Section { title: chunk.title.clone(), text: chunk.text.clone() })?;
    let texts: Vec<String> = parts.iter().map(|part| titled(&part.title, &part.text)).collect();
    Ok(mean_direction(embedder, &embedder.embed_passages(&texts)?))
}

/// The parts stay queries, since an embedder may have another prompt for passages.
fn embed_query_in_parts(embedder: &Embedder, query: &str) -> Result<Vec<f32>> {
    let count_tokens = |text: &str| embedder.count_query_tokens(text).unwrap_or(usize::MAX);
    let chunker = Chunker { max_tokens: embedder.max_tokens, overlap: 0, count_tokens: &count_tokens };
    let parts = chunker.split(&Section { title: String::new(), text: query.into() })?;
    let texts: Vec<String> = parts.iter().map(|part| part.text.trim().to_string()).collect();
    Ok(mean_direction(embedder, &embedder.embed_queries(&texts)?))
}

fn titled(title: &str, text: &str) -> String {
    Passage { title: title.into(), text: text.into(), ..Passage::default() }.titled()
}

fn mean_direction(embedder: &Embedder, vectors: &[Vec<f32>]) -> Vec<f32> {
    with_unit_length((0..embedder.dimensions()).map(|n| vectors.iter().map(|vector| vector[n]).sum()).collect())
}
