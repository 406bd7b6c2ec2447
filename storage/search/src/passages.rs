//! Stored chunks as passages.

use ragwell_core::Passage;
use ragwell_store::{Chunk, StoredChunk};

/// The chunk as a passage that has an id and no scores.
pub fn passage_of(stored: StoredChunk) -> Passage {
    let StoredChunk { source, date, chunk, .. } = stored;
    let id = chunk.passage_id();
    let Chunk { page, place, title, text, picture } = chunk;
    Passage { id, source, page, place, date, title, text, figure: picture, ..Passage::default() }
}
