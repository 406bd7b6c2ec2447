//! A retrieval test in BEIR's layout: `corpus.jsonl`, `queries.jsonl` and `qrels/test.tsv`.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::read_text;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Collection {
    pub documents: Vec<Entry>,
    /// Those with a relevant document, each with its judged documents' grades.
    pub queries: Vec<(Entry, HashMap<String, f64>)>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    pub title: String,
    pub text: String,
}

pub fn read(folder: &Path) -> Result<Collection> {
    let file = |name: &str| {
        let path = folder.join(name);
        ensure!(
            path.exists(),
            "{} has no {name}; name a file of questions, or a BEIR folder with corpus.jsonl, queries.jsonl and \
             qrels/test.tsv",
            folder.display()
        );
        read_text(&path, "a file").with_context(|| format!("cannot read {}", path.display()))
    };
    let (corpus, queries, qrels) = (file("corpus.jsonl")?, file("queries.jsonl")?, file("qrels/test.tsv")?);
    let (documents, queries) =
        (entries(&corpus).context("in corpus.jsonl")?, entries(&queries).context("in queries.jsonl")?);
    let mut grades = grades(&qrels).context("in qrels/test.tsv")?;
    grades.retain(|_, judged| judged.values().any(|&grade| grade > 0.0));
    let known: HashSet<&String> = documents.iter().map(|document| &document.id).collect();
    ensure!(
        grades.values().flat_map(HashMap::keys).any(|id| known.contains(id)),
        "qrels/test.tsv marks no document of corpus.jsonl as relevant; its columns must be query, document and score"
    );
    let queries =
        queries.into_iter().filter_map(|query| grades.remove(&query.id).map(|judged| (query, judged))).collect();
    if let Some(unknown) = grades.keys().min() {
        bail!("qrels/test.tsv judges the query `{unknown}`, which queries.jsonl lacks; add it, or remove its lines");
    }
    Ok(Collection { documents, queries })
}

fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty())
}

fn entries(text: &str) -> Result<Vec<Entry>> {
    let mut ids = HashSet::new();
    let mut entry = |line: &str| {
        let row: Value = serde_json::from_str(line).context("it is not JSON")?;
        let id = match row.get("_id").or(row.get("id")) {
            Some(Value::String(id)) => id.trim().to_string(),
            Some(Value::Number(id)) => id.to_string(),
            _ => bail!("it has no `_id`; add one"),
        };
        ensure!(ids.insert(id.clone()), "the id `{id}` is used twice; give each line its own");
        let text = row["text"].as_str().context("it has no `text`; add one")?.into();
        Ok(Entry { id, title: row["title"].as_str().unwrap_or_default().into(), text })
    };
    numbered_lines(text).map(|(number, line)| entry(line).with_context(|| format!("line {number}"))).collect()
}

fn grades(text: &str) -> Result<HashMap<String, HashMap<String, f64>>> {
    let mut grades = HashMap::<_, HashMap<_, _>>::new();
    for (index, (number, line)) in numbered_lines(text).enumerate() {
        let cells: Vec<&str> = line.trim().split('\t').map(|cell| cell.trim().trim_matches('"')).collect();
        match (&cells[..], cells[cells.len() - 1].parse().ok().filter(|grade: &f64| grade.is_finite())) {
            ([query, document, _], Some(grade)) => {
                grades.entry(query.to_string()).or_default().insert(document.to_string(), grade);
            }
            ([_, _, _], None) if index == 0 => {}
            _ => bail!("line {number} is not a query's id, a document's id and a score, with tabs between them"),
        }
    }
    Ok(grades)
}
