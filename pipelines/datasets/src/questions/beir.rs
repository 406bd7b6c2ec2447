//! A retrieval test in BEIR's layout: `corpus.jsonl`, `queries.jsonl` and `qrels/test.tsv`.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::text_file::read_text;

/// The grades of one query's judged documents, by their ids.
pub type Grades = HashMap<String, f64>;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Collection {
    pub documents: Vec<Entry>,
    /// The queries that have a relevant document.
    pub queries: Vec<(Entry, Grades)>,
}

/// A document or a query.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    pub title: String,
    pub text: String,
}

pub fn read(folder: &Path) -> Result<Collection> {
    let corpus_text = read_file(folder, "corpus.jsonl")?;
    let queries_text = read_file(folder, "queries.jsonl")?;
    let qrels_text = read_file(folder, "qrels/test.tsv")?;
    let documents = parse_entries(&corpus_text).context("in corpus.jsonl")?;
    let all_queries = parse_entries(&queries_text).context("in queries.jsonl")?;
    let mut qrels = parse_qrels(&qrels_text).context("in qrels/test.tsv")?;

    qrels.retain(|_, grades| grades.values().any(|&grade| grade > 0.0));
    let known: HashSet<&String> = documents.iter().map(|document| &document.id).collect();
    ensure!(
        qrels.values().flat_map(HashMap::keys).any(|id| known.contains(id)),
        "qrels/test.tsv marks no document of corpus.jsonl as relevant; its columns must be query, document and score"
    );
    let mut queries = Vec::new();
    for query in all_queries {
        if let Some(grades) = qrels.remove(&query.id) {
            queries.push((query, grades));
        }
    }
    if let Some(unknown) = qrels.keys().min() {
        bail!("qrels/test.tsv judges the query `{unknown}`, which queries.jsonl lacks; add it, or remove its lines");
    }
    Ok(Collection { documents, queries })
}

fn read_file(folder: &Path, name: &str) -> Result<String> {
    let path = folder.join(name);
    ensure!(
        path.exists(),
        "{} has no {name}; name a file of questions, or a BEIR folder with corpus.jsonl, queries.jsonl and \
         qrels/test.tsv",
        folder.display()
    );
    read_text(&path, "a file").with_context(|| format!("cannot read {}", path.display()))
}

/// The lines that are not blank, each with its number.
fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty())
}

fn parse_entries(text: &str) -> Result<Vec<Entry>> {
    let mut ids = HashSet::new();
    let mut entries = Vec::new();
    for (number, line) in numbered_lines(text) {
        entries.push(parse_entry(line, &mut ids).with_context(|| format!("line {number}"))?);
    }
    Ok(entries)
}

/// Adds the entry's id to `ids`, which holds those of the lines above.
fn parse_entry(line: &str, ids: &mut HashSet<String>) -> Result<Entry> {
    let row: Value = serde_json::from_str(line).context("it is not JSON")?;
    let id = match row.get("_id").or(row.get("id")) {
        Some(Value::String(id)) => id.trim().to_string(),
        Some(Value::Number(id)) => id.to_string(),
        _ => bail!("it has no `_id`; add one"),
    };
    ensure!(ids.insert(id.clone()), "the id `{id}` is used twice; give each line its own");
    let text = row["text"].as_str().context("it has no `text`; add one")?;
    let title = row["title"].as_str().unwrap_or_default();
    Ok(Entry { id, title: title.into(), text: text.into() })
}

/// Each query's grades, by its id.
fn parse_qrels(text: &str) -> Result<HashMap<String, Grades>> {
    let mut qrels = HashMap::<String, Grades>::new();
    for (index, (number, line)) in numbered_lines(text).enumerate() {
        let cells: Vec<&str> = line.trim().split('\t').map(|cell| cell.trim().trim_matches('"')).collect();
        let grade = cells[cells.len() - 1].parse::<f64>().ok().filter(|grade| grade.is_finite());
        match (&cells[..], grade) {
            ([query, document, _], Some(grade)) => {
                qrels.entry(query.to_string()).or_default().insert(document.to_string(), grade);
            }
            // The first line may be a header.
            ([_, _, _], None) if index == 0 => {}
            _ => bail!("line {number} is not a query's id, a document's id and a score, with tabs between them"),
        }
    }
    Ok(qrels)
}
