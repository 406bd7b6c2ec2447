//! Cuts a parsed document into chunks.

use anyhow::Result;
use ragwell_documents::{Chunker, Part, Picture, Section};
use ragwell_store::Chunk;

#[derive(Default)]
pub struct Pieces {
    pub chunks: Vec<Chunk>,
    /// The JPEG files that the chunks name, each with its id.
    pub pictures: Vec<(String, Vec<u8>)>,
}

/// Calls `tick` after each slow step.
pub fn cut(parts: Vec<Part>, chunker: Chunker, tick: &dyn Fn() -> Result<()>) -> Result<Pieces> {
    let mut pieces = Pieces::default();
    for Part { page, place, section, picture } in parts {
        let mut picture_id = None;
        if let Some(Picture(jpeg)) = picture {
            let id = ragwell_core::digest(&jpeg)[..32].to_owned();
            picture_id = Some(id.clone());
            pieces.pictures.push((id, jpeg));
        }
        // A figure without a caption is one chunk without text.
        let sections = if section.text.is_empty() { vec![section] } else { chunker.split_with(&section, tick)? };
        for Section { title, text } in sections {
            pieces.chunks.push(Chunk { page, place: place.clone(), title, text, picture: picture_id.clone() });
        }
    }
    Ok(pieces)
}
