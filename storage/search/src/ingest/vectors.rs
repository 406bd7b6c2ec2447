//! Gives chunks their vectors.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use ragwell_core::Call;
use ragwell_store::{Chunk, Store, StoredChunk};

use super::parts::Parts;
use crate::index::on_indexing;

/// Pairs each chunk with its vector. Only text that the library does not have yet is given to `embed`, and only once.
/// The chunks at the indices `skipped` get empty vectors.
pub fn with_vectors(
    chunks: Vec<Chunk>,
    skipped: &HashSet<usize>,
    store: &Store,
    embed: impl FnOnce(&[&Chunk]) -> Result<Vec<Vec<f32>>>,
) -> Result<Vec<(Chunk, Vec<f32>)>> {
    let digests: Vec<String> = chunks.iter().map(Chunk::digest).collect();
    let mut vectors: HashMap<&String, Vec<f32>> = HashMap::new();
    let mut new_digests = Vec::new();
    let mut new_chunks = Vec::new();
    for (index, (chunk, digest)) in chunks.iter().zip(&digests).enumerate() {
        if skipped.contains(&index) || vectors.contains_key(digest) {
            continue;
        }
        let stored = store.vector_of(digest)?;
        if stored.is_none() {
            new_digests.push(digest);
            new_chunks.push(chunk);
        }
        vectors.insert(digest, stored.unwrap_or_default());
    }
    vectors.extend(new_digests.into_iter().zip(embed(&new_chunks)?));
    Ok(chunks.into_iter().zip(digests.iter().map(|digest| vectors.get(digest).cloned().unwrap_or_default())).collect())
}

/// Embeds all of the stored text again, and returns the number of chunks.
pub fn reindex(parts: &Parts, call: &Call) -> Result<usize> {
    let embedder = parts.models.load_embedder(call)?;
    let total = parts.store.chunk_count()?;
    let embed = |batch: &[StoredChunk], done: usize| -> Result<Vec<Vec<f32>>> {
        call.count("embedding passages", done, total.max(done))?;
        let chunks: Vec<&Chunk> = batch.iter().map(|stored| &stored.chunk).collect();
        embedder.embed(&chunks, call, &|| Ok(()))
    };
    parts.store.replace_vectors(embedder.id(), embed, &on_indexing(call))
}
