//! The documents' typed tables, and the chunks that their rows stand in.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;
use ragwell_tables::{Column, Kind, PlacedTable, Role, RowPlace, Table};
use rusqlite::{Connection, params};

use crate::keywords::{search_terms, spaced};
use crate::{Store, StoredChunk};

/// Of each column. The chunks' own index finds a table by its other cells.
const INDEXED_CELLS: usize = 1_000;
/// The best chunks by keywords, whose tables are tried too.
const KEYWORD_HITS: usize = 3;

/// `chunks` are the ids of the document's chunks, which the table's places index.
pub(crate) fn insert(connection: &Connection, document: i64, chunks: &[i64], placed: &PlacedTable) -> Result<()> {
    let PlacedTable { table, places } = placed;
    let roles: Vec<_> = table.roles.iter().enumerate().filter(|(_, role)| **role != Role::Data).collect();
    let sql = "INSERT INTO tables (document, notes, height, roles, hidden) VALUES (?, ?, ?, ?, ?)";
    let [notes, roles, hidden] =
        [serde_json::to_string(&table.notes)?, serde_json::to_string(&roles)?, serde_json::to_string(&table.hidden)?];
    let id = connection.prepare_cached(sql)?.insert(params![document, notes, table.len() as i64, roles, hidden])?;
    for (position, column) in (0i64..).zip(&table.columns) {
        let codes: Vec<u8> = column.codes.iter().flat_map(|code| code.to_le_bytes()).collect();
        let [kind, doubt, texts] = [
            serde_json::to_string(&column.kind)?,
            serde_json::to_string(&column.doubt)?,
            serde_json::to_string(&column.texts)?,
        ];
        let sql = "INSERT INTO table_columns VALUES (?, ?, ?, ?, ?, ?, ?)";
        connection.prepare_cached(sql)?.execute(params![id, position, column.name, kind, doubt, texts, codes])?;
    }
    let mut first_row = 0;
    for run in places.chunk_by(|a, b| a.passage == b.passage) {
        let spans = serde_json::to_string(&Vec::from_iter(run.iter().map(|place| [place.span.start, place.span.end])))?;
        let sql = "INSERT INTO table_passages VALUES (?, ?, ?, ?)";
        connection.prepare_cached(sql)?.execute(params![id, first_row, chunks[run[0].passage], spans])?;
        first_row += run.len() as i64;
    }
    let searchable = |texts: Vec<&str>| {
        let text = texts.join("\n");
        spaced(&text).unwrap_or(text)
    };
    let worded = table.columns.iter().filter(|column| !matches!(column.kind, Kind::Number { .. } | Kind::Clock { .. }));
    let cells =
        searchable(worded.flat_map(|column| column.texts.iter().take(INDEXED_CELLS)).map(String::as_str).collect());
    let header = searchable(table.columns.iter().flat_map(|column| humps(&column.name)).collect());
    let sql = "INSERT INTO table_words (rowid, path, title, header, cells)
               SELECT ?, source, title || ' ' || ?, ?, ? FROM chunks JOIN documents ON documents.id = document WHERE chunks.id = ?";
    connection.prepare_cached(sql)?.execute(params![
        id,
        table.notes.join("\n"),
        header,
        cells,
        chunks[places[0].passage]
    ])?;
    Ok(())
}

/// `UnitPrice` as its two words.
fn humps(name: &str) -> impl Iterator<Item = &str> {
    let runs = name.as_bytes().chunk_by(|before, next| !(before.is_ascii_lowercase() && next.is_ascii_uppercase()));
    runs.filter_map(|run| str::from_utf8(run).ok())
}

fn spans(json: &str) -> Result<Vec<Range<usize>>> {
    Ok(serde_json::from_str::<Vec<[usize; 2]>>(json)?.into_iter().map(|[start, end]| start..end).collect())
}

impl Store {
    pub fn has_tables(&self) -> Result<bool> {
        Ok(self.value::<i64>("SELECT id FROM tables LIMIT 1", [])?.is_some())
    }

    /// The ids of a document's tables, in reading order.
    pub fn tables_of(&self, source: &str) -> Result<Vec<i64>> {
        let sql = "SELECT tables.id FROM tables JOIN documents ON documents.id = document WHERE source = ? ORDER BY tables.id";
        self.rows(sql, [source], |row| row.get(0))
    }

    /// The ids of the tables that the query's words point to, out of all or of those that start in the chunks `among`,
    /// which is sorted. Where there are no more than `limit`, all of them.
    pub fn find_tables(&self, query: &str, among: Option<&[i64]>, limit: usize) -> Result<Vec<i64>> {
        let sql = "SELECT id, (SELECT chunk FROM table_passages WHERE table_id = id AND first_row = 0) FROM tables";
        let mut all = self.rows(sql, [], |row| <(i64, i64)>::try_from(row))?;
        all.retain(|(_, chunk)| among.is_none_or(|among| among.binary_search(chunk).is_ok()));
        let mut found: Vec<i64> = all.into_iter().map(|(id, _)| id).collect();
        let expression = search_terms(query).join(" OR ");
        if found.len() <= limit || expression.is_empty() {
            found.truncate(limit);
            return Ok(found);
        }
        let mut allowed: HashSet<i64> = found.drain(..).collect();
        for hit in self.search_keywords(query, among, KEYWORD_HITS)? {
            found.extend(self.value::<i64>("SELECT table_id FROM table_passages WHERE chunk = ?", [hit.id])?);
        }
        let sql = "SELECT rowid FROM table_words WHERE table_words MATCH ? ORDER BY bm25(table_words, 3, 3, 3, 1)";
        found.extend(self.rows(sql, [expression], |row| row.get::<_, i64>(0))?);
        found.retain(|id| allowed.remove(id));
        found.truncate(limit);
        Ok(found)
    }

    /// The table, and the chunk that its first row stands in. `None` if it has left the library.
    pub fn table(&self, id: i64) -> Result<Option<(Table, StoredChunk)>> {
        let _snapshot = self.snapshot()?;
        let sql = "SELECT notes, height, roles, hidden FROM tables WHERE id = ?";
        let Some((notes, height, roles, hidden)) =
            self.rows(sql, [id], |row| <(String, u32, String, String)>::try_from(row))?.pop()
        else {
            return Ok(None);
        };
        let mut table = Table {
            notes: serde_json::from_str(&notes)?,
            columns: Vec::new(),
            roles: vec![Role::Data; height as usize],
            hidden: serde_json::from_str(&hidden)?,
        };
        for (row, role) in serde_json::from_str::<Vec<(usize, Role)>>(&roles)? {
            table.roles[row] = role;
        }
        let sql = "SELECT name, kind, doubt, texts, codes FROM table_columns WHERE table_id = ? ORDER BY position";
        for (name, kind, doubt, texts, codes) in
            self.rows(sql, [id], |row| <(String, String, String, String, Vec<u8>)>::try_from(row))?
        {
            let codes = codes.as_chunks().0.iter().map(|code| u32::from_le_bytes(*code)).collect();
            let texts = serde_json::from_str(&texts)?;
            table.columns.push(Column::from_parts(
                name,
                serde_json::from_str(&kind)?,
                serde_json::from_str(&doubt)?,
                texts,
                codes,
            ));
        }
        Ok(self.table_rows(id, &[0])?.pop().map(|(chunk, _)| (table, chunk)))
    }

    /// Each of these rows as the chunk that it stands in, and its text there.
    pub fn table_rows(&self, id: i64, rows: &[usize]) -> Result<Vec<(StoredChunk, String)>> {
        let sql = "SELECT first_row, chunk, spans FROM table_passages WHERE table_id = ? AND first_row <= ?
                   ORDER BY first_row DESC LIMIT 1";
        let mut found = Vec::new();
        for &row in rows {
            for (first_row, chunk, json) in
                self.rows(sql, [id, row as i64], |run| <(u32, i64, String)>::try_from(run))?
            {
                let span = spans(&json)?.get(row - first_row as usize).cloned().unwrap_or_default();
                let with_text = |stored: StoredChunk| {
                    let text = stored.chunk.text.get(span.clone()).unwrap_or_default().to_string();
                    (stored, text)
                };
                found.extend(self.chunks(&[chunk])?.into_iter().map(with_text));
            }
        }
        Ok(found)
    }

    /// A document's tables as they were put in.
    pub fn placed_tables(&self, source: &str) -> Result<Vec<PlacedTable>> {
        let chunks = self.chunks_under(source)?;
        let mut tables = Vec::new();
        for id in self.tables_of(source)? {
            let mut places = Vec::new();
            let sql = "SELECT chunk, spans FROM table_passages WHERE table_id = ? ORDER BY first_row";
            for (chunk, json) in self.rows(sql, [id], |row| <(i64, String)>::try_from(row))? {
                let passage = chunks.partition_point(|other| *other < chunk);
                places.extend(spans(&json)?.into_iter().map(|span| RowPlace { passage, span }));
            }
            tables.extend(self.table(id)?.map(|(table, _)| PlacedTable { table, places }));
        }
        Ok(tables)
    }
}
