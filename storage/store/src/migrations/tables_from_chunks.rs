//! Earlier formats kept a table only as the text of its chunks, each under the table's header.
//!
//! A table whose rows were cut or were spelled out is left for its file's next reading, since a part of a table would
//! give wrong totals.

use anyhow::Result;
use ragwell_tables::{Layout, PlacedTable, Row, RowPlace, Table, markdown};
use rusqlite::Connection;

#[derive(Default)]
struct Gathered {
    rows: Vec<Row>,
    places: Vec<RowPlace>,
    is_cut: bool,
}

pub fn run(connection: &Connection) -> Result<()> {
    let mut documents =
        connection.prepare("SELECT DISTINCT document FROM chunks WHERE instr(text, '-|') OR instr(text, '- |')")?;
    let mut chunks =
        connection.prepare("SELECT id, title, text FROM chunks WHERE document = ? AND picture IS NULL ORDER BY id")?;
    for document in documents.query_map([], |row| row.get::<_, i64>(0))? {
        let document = document?;
        let stored: Vec<(i64, String, String)> =
            chunks.query_map([document], |row| row.try_into())?.collect::<Result<_, _>>()?;
        let ids: Vec<i64> = stored.iter().map(|(id, ..)| *id).collect();
        for table in gathered(&stored).into_iter().filter(|table| !table.is_cut) {
            let layout = Layout::new(table.rows.into_iter().enumerate());
            let places: Vec<RowPlace> = layout.origins.iter().map(|&row| table.places[row].clone()).collect();
            if !places.is_empty() {
                crate::tables::insert(connection, document, &ids, &PlacedTable { table: Table::new(&layout), places })?;
            }
        }
    }
    Ok(())
}

fn gathered(chunks: &[(i64, String, String)]) -> Vec<Gathered> {
    let mut tables: Vec<Gathered> = Vec::new();
    // Whether the last table ran to the end of the chunk before.
    let mut is_open = false;
    for (passage, (_, title, text)) in chunks.iter().enumerate() {
        let found = markdown::find(text);
        is_open &= passage > 0 && chunks[passage - 1].1 == *title;
        let opens_with_rest = text.lines().next().is_some_and(|line| line.contains('|'))
            && found.first().is_none_or(|first| first.span().start > 0);
        if let Some(last) = tables.last_mut().filter(|_| is_open && opens_with_rest) {
            last.is_cut = true;
        }
        for part in &found {
            let header = markdown::cells(part.lines[0]);
            let goes_on = is_open && part.span().start == 0 && tables.last().is_some_and(|last| last.rows[0] == header);
            if !goes_on {
                tables.push(Gathered::default());
            }
            let Some(table) = tables.last_mut() else { continue };
            for (line, span) in part.lines.iter().zip(&part.spans).skip(usize::from(goes_on)) {
                let cells = markdown::cells(line);
                table.is_cut |= cells.len() != header.len() || line.ends_with('|') != part.lines[0].ends_with('|');
                table.rows.push(cells);
                table.places.push(RowPlace { passage, span: span.clone() });
            }
            // A row that is longer than a chunk leaves a piece without a bar under the header.
            table.is_cut |= goes_on && part.span().end < text.trim_end().len();
        }
        if let Some(last) = tables.last_mut().filter(|last| {
            is_open && found.is_empty() && text.lines().next().is_some_and(|line| markdown::cells(line) == last.rows[0])
        }) {
            last.is_cut = true;
        }
        is_open = found.last().is_some_and(|last| last.span().end >= text.trim_end().len());
    }
    tables
}
