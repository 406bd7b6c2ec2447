//! Cuts a parsed document into chunks, and finds its tables' rows in them.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;
use ragwell_documents::{Chunker, Line, Part, Picture, PrintedTable, Section};
use ragwell_store::Chunk;
use ragwell_tables::{PlacedTable, RowPlace, place_rows};

/// Rows differ in their words and not in their meaning, so only this many of a table's chunks get a vector.
const EMBEDDED_CHUNKS_OF_A_TABLE: usize = 200;

#[derive(Default)]
pub struct Pieces {
    pub chunks: Vec<Chunk>,
    pub tables: Vec<PlacedTable>,
    /// The JPEG files that the chunks name, each with its id.
    pub pictures: Vec<(String, Vec<u8>)>,
}

impl Pieces {
    /// The indices of the chunks that are found by their words alone. A table's last chunk may hold prose too.
    pub fn without_vectors(&self) -> HashSet<usize> {
        let mut indices = HashSet::new();
        for table in &self.tables {
            // Hidden rows stand apart from the others.
            for is_hidden in [false, true] {
                let own = table.places.iter().enumerate().filter(|(row, _)| table.table.is_hidden(*row) == is_hidden);
                let passages = own.map(|(_, place)| place.passage);
                if let (Some(first), Some(last)) = (passages.clone().min(), passages.max()) {
                    indices.extend(
                        (first + EMBEDDED_CHUNKS_OF_A_TABLE..last).filter(|&at| self.chunks[at].picture.is_none()),
                    );
                }
            }
        }
        indices
    }
}

/// Calls `tick` after each slow step.
pub fn cut(
    parts: Vec<Part>,
    tables: Vec<PrintedTable>,
    chunker: Chunker,
    tick: &dyn Fn() -> Result<()>,
) -> Result<Pieces> {
    let mut pieces = Pieces::default();
    let mut chunks_of_parts = Vec::new();
    for Part { page, place, section, picture } in &parts {
        let mut picture_id = None;
        if let Some(Picture(jpeg)) = picture {
            let id = ragwell_core::digest(jpeg)[..32].to_owned();
            picture_id = Some(id.clone());
            pieces.pictures.push((id, jpeg.clone()));
        }
        // A figure without a caption is one chunk without text.
        let sections =
            if section.text.is_empty() { vec![section.clone()] } else { chunker.split_with(section, tick)? };
        chunks_of_parts.push(pieces.chunks.len()..pieces.chunks.len() + sections.len());
        for Section { title, text } in sections {
            pieces.chunks.push(Chunk { page: *page, place: place.clone(), title, text, picture: picture_id.clone() });
        }
    }
    pieces.tables = placed(tables, &parts, &chunks_of_parts, &pieces.chunks);
    Ok(pieces)
}

fn placed(
    tables: Vec<PrintedTable>,
    parts: &[Part],
    chunks_of_parts: &[Range<usize>],
    chunks: &[Chunk],
) -> Vec<PlacedTable> {
    let texts: Vec<&str> = chunks.iter().map(|chunk| chunk.text.as_str()).collect();
    // For each part, the place of its last row so far.
    let mut cursors: Vec<RowPlace> =
        chunks_of_parts.iter().map(|own| RowPlace { passage: own.start, span: 0..0 }).collect();
    let place = |PrintedTable { table, lines }| {
        let mut places = Vec::new();
        for run in lines.chunk_by(|a: &Line, b: &Line| a.part == b.part) {
            let part = run[0].part;
            let rows = run.iter().map(|line| &parts[part].section.text[line.span.clone()]);
            places.extend(place_rows(rows, &texts[..chunks_of_parts[part].end], &mut cursors[part]));
        }
        PlacedTable { table, places }
    };
    tables.into_iter().map(place).collect()
}
