//! CSV and TSV files.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use ragwell_tables::Row;

use crate::Document;
use crate::outline::{Block, Outline};

/// Of those that fit equally well the last wins, since a comma may also be a decimal mark.
const SEPARATORS: [u8; 4] = *b",|\t;";
const SAMPLE_ROWS: usize = 30;
const MAX_CELLS: usize = 8_000_000;

pub fn read(text: &str) -> Result<Document> {
    // Such a line tells Excel the separator.
    let hint = text.split_once('\n').and_then(|(first, _)| first.strip_prefix("sep=")).filter(|hint| hint.len() == 1);
    let separator = hint.map_or_else(|| separator(text), |hint| hint.as_bytes()[0]);
    check_quotes(text, separator)?;
    let mut reader = reader(text, separator);
    let mut grid: Vec<Row> = Vec::new();
    let mut cells = 0;
    for record in reader.records().skip(usize::from(hint.is_some())) {
        let record = record?;
        // The parser passes over empty lines, which may part two tables.
        let start = record.position().map_or(0, |position| position.byte() as usize);
        grid.extend(text[start..].starts_with('\n').then(Row::new));
        cells += record.len();
        ensure!(cells <= MAX_CELLS, "it has more than the limit of {MAX_CELLS} cells; split it");
        grid.push(record.iter().map(|cell| cell.replace(char::is_control, " ")).collect());
    }
    Ok(Outline::of(vec![Block::Table(grid)]))
}

fn reader(text: &str, separator: u8) -> ::csv::Reader<&[u8]> {
    ::csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes())
}

/// How many of the first rows have the commonest number of cells, and that number.
fn usual_width(text: &str, separator: u8) -> (usize, usize) {
    let mut rows_by_width: HashMap<usize, usize> = HashMap::new();
    for record in reader(text, separator).records().map_while(Result::ok).take(SAMPLE_ROWS) {
        *rows_by_width.entry(record.len()).or_default() += 1;
    }
    rows_by_width.into_iter().map(|(width, rows)| (rows, width)).max().unwrap_or_default()
}

fn separator(text: &str) -> u8 {
    let is_decimal = |line: &str| {
        line.split_once(',').is_some_and(|(whole, cents)| {
            whole.parse::<f64>().is_ok() && cents.len() == 2 && cents.parse::<u8>().is_ok()
        })
    };
    let mut lines = text.lines().filter(|line| !line.is_empty());
    if lines.next().is_some_and(|header| !header.contains(','))
        && lines.take(SAMPLE_ROWS).all(is_decimal)
        && !text.contains('\t')
    {
        return b';';
    }
    let fit =
        |separator: &u8| Some(usual_width(text, *separator)).filter(|(_, width)| *width > 1).map(|(rows, _)| rows);
    SEPARATORS.into_iter().max_by_key(fit).filter(|best| fit(best).is_some()).unwrap_or(b',')
}

/// The parser never fails: after an unclosed quote it reads the following rows as one cell.
fn check_quotes(text: &str, separator: u8) -> Result<()> {
    let bytes = text.as_bytes();
    let (_, width) = usual_width(text, separator);
    let is_a_row = |line: &str| {
        line.bytes().filter(|byte| *byte == separator).count() + 1 == width && line.ends_with(char::is_numeric)
    };
    let mut at = 0;
    while let Some(opening) = text[at..].find('"').map(|offset| at + offset) {
        at = opening + 1;
        if opening > 0 && ![separator, b'\n'].contains(&bytes[opening - 1]) {
            continue;
        }
        let closing = closing_quote(text, opening);
        let is_sound = closing.is_some_and(|closing| {
            let lines: Vec<&str> = text[opening..closing].split('\n').collect();
            // A later line's quote with text right after it opens another cell, or is an inch mark among whole rows.
            let ends_cell = text[closing + 1..]
                .trim_start_matches(' ')
                .bytes()
                .next()
                .is_none_or(|next| [separator, b'\n'].contains(&next));
            let holds_rows =
                width > 1 && lines.len() > 2 && lines[1..lines.len() - 1].iter().all(|line| is_a_row(line));
            lines.len() == 1 || (ends_cell && !holds_rows)
        });
        let Some(closing) = closing.filter(|_| is_sound) else {
            let line = text[..opening].matches('\n').count() + 1;
            bail!("the quote that opens on its line {line} is never closed; close it, or delete it");
        };
        at = closing + 1;
    }
    Ok(())
}

/// Two quotes in a row stand for one within the cell.
fn closing_quote(text: &str, opening: usize) -> Option<usize> {
    let mut from = opening + 1;
    loop {
        let found = from + text[from..].find('"')?;
        if !text[found + 1..].starts_with('"') {
            return Some(found);
        }
        from = found + 2;
    }
}
