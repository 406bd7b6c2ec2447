//! The texts that come with a question.

use anyhow::{Context as _, Result};
use ragwell_core::Context;
use serde_json::Value;

use super::values::{Row, list, rows_of};

/// TriviaQA's tables of evidence, each with its column of text.
const EVIDENCE: [(&str, &str); 2] = [("entity_pages", "wiki_context"), ("search_results", "search_context")];

/// Takes a row's contexts, with the number of HotpotQA's supporting paragraphs. Those paragraphs come first.
pub fn of_row(row: &mut Row) -> Result<(Vec<Context>, Option<usize>)> {
    let mut contexts = parse(row.take(&["contexts", "context", "ctxs"]))?;
    contexts.extend(evidence_pages(row)?);

    let facts = match row.take(&["supporting_facts"]) {
        Some(table) if table.is_object() => rows_of(table, ["title", "sent_id"]),
        other => list(other),
    };
    let supports = |context: &Context| facts.iter().any(|fact| fact[0] == context.title);
    contexts.sort_by_key(|context| !supports(context));
    let count = contexts.partition_point(supports);
    let supporting = if count > 0 { Some(count) } else { None };
    Ok((contexts, supporting))
}

/// Takes plain texts, `{title, text}`, or HotpotQA's titles with their sentences, as pairs or as columns.
pub fn parse(value: Option<Value>) -> Result<Vec<Context>> {
    let items = match value {
        Some(columns) if columns.get("sentences").is_some() => rows_of(columns, ["title", "sentences"]),
        other => list(other),
    };
    let mut contexts = Vec::new();
    for item in items {
        contexts.push(parse_one(item).context(r#"each of `contexts` should be {"title": "…", "text": "…"}"#)?);
    }
    Ok(contexts)
}

fn parse_one(value: Value) -> serde_json::Result<Context> {
    match value {
        Value::String(text) => Ok(Context { title: String::new(), text }),
        Value::Array(_) => {
            let (title, sentences): (String, Vec<String>) = serde_json::from_value(value)?;
            Ok(Context { title, text: sentences.concat() })
        }
        other => serde_json::from_value(other),
    }
}

/// Takes TriviaQA's pages, where the file holds their text.
fn evidence_pages(row: &mut Row) -> Result<Vec<Context>> {
    let mut contexts = Vec::new();
    for (field, column) in EVIDENCE {
        let Some(table) = row.take(&[field]) else { continue };
        let pairs = Value::Array(rows_of(table, ["title", column]));
        let pages: Vec<(String, String)> = serde_json::from_value(pairs).context(field)?;
        for (title, text) in pages {
            if !text.is_empty() {
                contexts.push(Context { title, text });
            }
        }
    }
    Ok(contexts)
}
