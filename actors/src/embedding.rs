//! The vectors of chunks and queries.

use std::collections::HashMap;

use anyhow::Result;
use ragwell_documents::{Chunker, Section};
use ragwell_inference::{Embedder, TooLong, with_unit_length};
use ragwell_store::{Chunk, Store};
use ragwell_task::Passage;

use crate::Environment;
use crate::cluster::{Errand, Part, Role};
use crate::retriever::EmbedPassages;
use crate::supervision::Call;

const EMBEDDED_AT_ONCE: usize = 32;

/// Only text that the library does not have yet is given to `embed`.
pub fn with_vectors(
    chunks: Vec<Chunk>,
    store: &Store,
    embed: impl FnOnce(&[&Chunk]) -> Result<Vec<Vec<f32>>>,
) -> Result<Vec<(Chunk, Vec<f32>)>> {
    let (digests, mut vectors, mut new) =
        (Vec::from_iter(chunks.iter().map(Chunk::digest)), HashMap::new(), Vec::new());
    for (chunk, digest) in chunks.iter().zip(&digests) {
        if !vectors.contains_key(digest) {
            let stored = store.vector_of(digest)?;
            new.extend(stored.is_none().then_some((digest, chunk)));
            vectors.insert(digest, stored.unwrap_or_default());
        }
    }
    let (new_digests, new): (Vec<_>, Vec<_>) = new.into_iter().unzip();
    vectors.extend(new_digests.into_iter().zip(embed(&new)?));
    Ok(chunks.into_iter().zip(digests.iter().map(|digest| vectors[digest].clone())).collect())
}

impl Environment {
    /// The same as `embed_here`, on a cluster's embedders if there are any.
    pub(crate) fn embed_all(
        &self,
        embedder: &Embedder,
        chunks: &[&Chunk],
        call: &Call,
        tick: &dyn Fn() -> Result<()>,
    ) -> Result<Vec<Vec<f32>>> {
        let (mut vectors, mut left) = (Vec::new(), chunks);
        while !left.is_empty() {
            let Some(crew) = self.cluster.crew(Role::Embedder, Part::Embedder, call)? else {
                return embed_here(embedder, chunks, tick);
            };
            let batch = &left[..left.len().min(EMBEDDED_AT_ONCE * crew.size)];
            let jobs = batch.chunks(batch.len().div_ceil(crew.size)).map(EmbedPassages::of);
            vectors.extend(self.cluster.all(Part::Embedder, jobs.map(Errand::new).collect(), call)?.concat());
            left = &left[batch.len()..];
            tick()?;
        }
        Ok(vectors)
    }
}

/// The same as `vectors_of` for any number. `tick` follows each batch.
pub fn embed_here(embedder: &Embedder, chunks: &[&Chunk], tick: &dyn Fn() -> Result<()>) -> Result<Vec<Vec<f32>>> {
    let mut vectors = Vec::new();
    for batch in chunks.chunks(EMBEDDED_AT_ONCE) {
        vectors.extend(vectors_of(embedder, batch)?);
        tick()?;
    }
    Ok(vectors)
}

/// A figure without a caption gets an empty one.
pub fn vectors_of(embedder: &Embedder, chunks: &[&Chunk]) -> Result<Vec<Vec<f32>>> {
    let worded = || chunks.iter().copied().filter(|chunk| !chunk.is_wordless());
    let vectors = match embed(embedder, worded()) {
        Err(error) if error.is::<TooLong>() => worded().map(|chunk| embed_in_parts(embedder, chunk)).collect(),
        vectors => vectors,
    };
    let mut vectors = vectors?.into_iter();
    Ok(chunks
        .iter()
        .map(|chunk| if chunk.is_wordless() { Vec::new() } else { vectors.next().unwrap_or_default() })
        .collect())
}

pub fn query_vector(embedder: &Embedder, query: &str) -> Result<Vec<f32>> {
    match embedder.embed_query(query) {
        Err(error) if error.is::<TooLong>() => embed_query_in_parts(embedder, query),
        vector => vector,
    }
}

/// The parts stay queries, since an embedder may have another prompt for passages.
fn embed_query_in_parts(embedder: &Embedder, query: &str) -> Result<Vec<f32>> {
    let count_tokens = |text: &str| embedder.count_query_tokens(text).unwrap_or(usize::MAX);
    let chunker = Chunker { max_tokens: embedder.max_tokens, overlap: 0, count_tokens: &count_tokens };
    let parts = chunker.split(&Section { title: String::new(), text: query.into() })?;
    let parts: Vec<String> = parts.iter().map(|part| part.text.trim().to_string()).collect();
    Ok(mean_direction(embedder, &embedder.embed_queries(&parts)?))
}

fn embed<'a>(embedder: &Embedder, chunks: impl Iterator<Item = &'a Chunk>) -> Result<Vec<Vec<f32>>> {
    let titled =
        |chunk: &Chunk| Passage { title: chunk.title.clone(), text: chunk.text.clone(), ..Passage::default() }.titled();
    embedder.embed_passages(&chunks.map(titled).collect::<Vec<_>>())
}

/// The mean direction of its parts, for a text that is longer than the embedder reads.
fn embed_in_parts(embedder: &Embedder, chunk: &Chunk) -> Result<Vec<f32>> {
    let count_tokens = |text: &str| embedder.count_tokens(text).unwrap_or(usize::MAX);
    let chunker = Chunker { max_tokens: embedder.max_tokens, overlap: 0, count_tokens: &count_tokens };
    let parts = chunker.split(&Section { title: chunk.title.clone(), text: chunk.text.clone() })?;
    let parts: Vec<Chunk> =
        parts.into_iter().map(|Section { title, text }| Chunk { title, text, ..Chunk::default() }).collect();
    Ok(mean_direction(embedder, &embed(embedder, parts.iter())?))
}

fn mean_direction(embedder: &Embedder, vectors: &[Vec<f32>]) -> Vec<f32> {
    with_unit_length((0..embedder.dimensions()).map(|n| vectors.iter().map(|vector| vector[n]).sum()).collect())
}
