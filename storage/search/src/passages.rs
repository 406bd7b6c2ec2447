//! Stored chunks as passages.

use anyhow::Result;
use ragwell_core::Passage;
use ragwell_store::{Chunk, Store, StoredChunk};

/// The chunk as a passage that has an id and no scores.
pub fn passage_of(stored: StoredChunk) -> Passage {
    let StoredChunk { source, date, chunk, .. } = stored;
    let id = chunk.passage_id();
    let Chunk { page, place, title, text, picture } = chunk;
    Passage { id, source, page, place, date, title, text, figure: picture, ..Passage::default() }
}

pub fn first_passage(document: &str, store: &Store) -> Result<Option<Passage>> {
    let first = store.first_chunk(document)?;
    Ok(store.chunks(first.as_slice())?.pop().map(passage_of))
}
