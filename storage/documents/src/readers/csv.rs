//! The CSV parser never fails: after an unclosed quote it reads the following rows as one cell. It also drops the empty
//! lines that part two tables. So the text is looked over first.

use anyhow::{Result, bail};

const SEPARATORS: &[u8] = b",;\t|\n";

/// The text with a row of one empty cell for each gap between blocks of rows.
pub fn prepared(text: &str) -> Result<String> {
    // Such a line tells Excel the separator, which the parser finds by itself.
    let hinted = text.split_once('\n').filter(|(first, _)| first.len() == 5 && first.starts_with("sep="));
    let mut at = hinted.map_or(0, |(first, _)| first.len() + 1);
    let bytes = text.as_bytes();
    let mut prepared = String::with_capacity(text.len());
    let mut done = at;
    let mut rows_in_block = 0;
    while at < bytes.len() {
        match (at.checked_sub(1).map_or(b'\n', |before| bytes[before]), bytes[at]) {
            (before, b'"') if SEPARATORS.contains(&before) => at = closing_quote(text, at)?,
            // Marks after every row would outnumber the rows, and hide the separator.
            (b'\n', b'\n') if std::mem::take(&mut rows_in_block) > 1 => {
                prepared.extend([&text[done..at], "\"\""]);
                done = at;
            }
            (b'\n', b'\n') => {}
            (_, b'\n') => rows_in_block += 1,
            _ => {}
        }
        at += 1;
    }
    Ok(prepared + &text[done..])
}

/// A quote on a later line that has text right after it opens another cell, and does not close this one.
fn closing_quote(text: &str, opening: usize) -> Result<usize> {
    let mut from = opening + 1;
    while let Some(found) = text[from..].find('"').map(|offset| from + offset) {
        if text[found + 1..].starts_with('"') {
            from = found + 2;
            continue;
        }
        let ends_cell =
            text[found + 1..].trim_start_matches(' ').bytes().next().is_none_or(|next| SEPARATORS.contains(&next));
        if ends_cell || !text[opening..found].contains('\n') {
            return Ok(found);
        }
        break;
    }
    let line = text[..opening].matches('\n').count() + 1;
    bail!("the quote that opens on its line {line} is never closed; close it, or delete it")
}
