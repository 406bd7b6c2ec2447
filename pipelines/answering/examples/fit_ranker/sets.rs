//! Reads labelled questions, and the tables that they are about.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result};
use ragwell_answering::tables::{name_of, prose_of};
use ragwell_answering::text::keys;
use ragwell_tables::{Table, markdown, split};
use serde::Deserialize;

/// The most questions that are taken from a set about prose.
const MAX_PROSE_ROWS: usize = 400;

#[derive(Deserialize)]
pub struct Row {
    pub question: String,
    pub answers: Vec<String>,
    #[serde(default)]
    pub source: String,
}

pub struct Document {
    pub name: String,
    pub table: Table,
    pub prose: String,
    /// Of its name, its header and its cells.
    pub keys: HashSet<String>,
}

pub struct Set {
    pub rows: Vec<Row>,
    /// By file name. A set about prose has none.
    pub documents: BTreeMap<String, Document>,
}

pub fn read(argument: &str) -> Result<Set> {
    let folder = Path::new(argument.strip_suffix(":prose").unwrap_or(argument));
    let lines =
        std::fs::read_to_string(folder.join("train.jsonl")).with_context(|| format!("cannot read {argument}"))?;
    let mut rows: Vec<Row> = lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let mut documents = BTreeMap::new();
    if argument.ends_with(":prose") {
        let step = rows.len().div_ceil(MAX_PROSE_ROWS);
        return Ok(Set { rows: rows.into_iter().step_by(step).collect(), documents });
    }
    for source in rows.iter().map(|row| &row.source).collect::<HashSet<_>>() {
        let text = std::fs::read_to_string(folder.join("docs").join(source))?;
        documents.extend(document(source, &text)?.map(|document| (source.clone(), document)));
    }
    rows.retain(|row| documents.contains_key(&row.source));
    Ok(Set { rows, documents })
}

fn document(source: &str, text: &str) -> Result<Option<Document>> {
    let is_csv = source.ends_with(".csv");
    let layouts = if is_csv {
        let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
        let cells = |record: csv::StringRecord| record.iter().map(ragwell_core::text::one_line).collect();
        split(reader.records().map(|record| record.map(cells)).collect::<Result<_, _>>()?)
    } else {
        markdown::find(text).iter().map(markdown::Found::layout).collect()
    };
    let Some(layout) = layouts.into_iter().max_by_key(|layout| layout.rows.len()) else { return Ok(None) };
    let table = Table::new(&layout);
    let prose = if is_csv { String::new() } else { prose_of(text, &table).trim().into() };
    let name = name_of(source, "");
    Ok(Some(Document { keys: keys(&format!("{name} {text}")), name, table, prose }))
}
