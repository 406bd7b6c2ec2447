//! Where a table's rows stand among a document's passages.

use std::ops::Range;

use crate::table::Table;

/// A row that is longer than a passage is found by this many of its first bytes.
const OPENING_BYTES: usize = 24;
/// The passages after the last row's in which the next row is looked for.
const REACH: usize = 64;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RowPlace {
    /// The passage's index in its document.
    pub passage: usize,
    /// In bytes of the passage's text.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PlacedTable {
    pub table: Table,
    /// One for each row.
    pub places: Vec<RowPlace>,
}

/// Finds each row's text in the passages, starting at `from`, which is moved past the last row. A row that is not
/// found has an empty span.
pub fn place_rows<'a>(
    rows: impl IntoIterator<Item = &'a str>,
    passages: &[&str],
    from: &mut RowPlace,
) -> Vec<RowPlace> {
    let mut places = Vec::new();
    for row in rows {
        // The first row may follow any amount of prose.
        let reach = if places.is_empty() { passages.len() } else { REACH };
        let opening = &row[..row.floor_char_boundary(OPENING_BYTES)];
        let search = |passage: usize| {
            let text = passages[passage];
            let skipped = if passage == from.passage { from.span.end } else { 0 };
            let starts = text[skipped..].match_indices(opening).map(|(at, _)| skipped + at);
            let mut spans = starts.map(|start| start..text.len().min(start + row.len()));
            let span = spans.find(|span| text.get(span.clone()).is_some_and(|found| row.starts_with(found)))?;
            Some(RowPlace { passage, span })
        };
        let found = (from.passage..passages.len()).take(reach).find_map(search);
        *from = found.unwrap_or(RowPlace { passage: from.passage, span: from.span.end..from.span.end });
        places.push(from.clone());
    }
    places
}
