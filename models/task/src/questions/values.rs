//! JSON values, taken as loosely as people and tools write them.

use anyhow::{Context as _, Result, bail};
use serde_json::{Map, Value};

use super::Context;

/// An object whose keys are in lower case, and whose nulls are gone.
pub struct Row(Map<String, Value>);

impl Row {
    pub fn new(value: Value, shape: &str) -> Result<Self> {
        let Value::Object(fields) = value else { bail!("it is not an object; {shape}") };
        let fields = fields.into_iter().filter(|(_, value)| !value.is_null());
        Ok(Self(fields.map(|(key, value)| (key.trim().to_lowercase(), value)).collect()))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The first of these fields that it has.
    pub fn take(&mut self, names: &[&str]) -> Option<Value> {
        names.iter().find_map(|name| self.0.remove(*name))
    }

    pub fn text(&mut self, names: &[&str]) -> Result<Option<String>> {
        self.take(names).map(|value| scalar(value, names[0])).transpose()
    }
}

pub fn list(value: Option<Value>) -> Vec<Value> {
    match value {
        Some(Value::Array(items)) => items,
        single => single.into_iter().collect(),
    }
}

pub fn scalar(value: Value, field: &str) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.trim().into()),
        Value::Number(number) => Ok(number.to_string()),
        other => bail!("`{field}` should be text, not {other}"),
    }
}

/// With repeats. Takes SQuAD's `[{"text": …}]` and `{"text": […]}`, and TriviaQA's value with its aliases.
pub fn answer_texts(answers: Value) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for answer in list(Some(answers)) {
        let spellings = match answer {
            Value::Object(_) => {
                let mut answer = Row::new(answer, "")?;
                let main = answer.take(&["text", "value"]).context("`answers` should be text, or have a `text`")?;
                [list(Some(main)), list(answer.take(&["aliases"]))].concat()
            }
            plain => list(Some(plain)),
        };
        texts.extend(spellings.into_iter().map(|text| scalar(text, "answers")).collect::<Result<Vec<_>>>()?);
    }
    texts.retain(|text| !text.is_empty());
    Ok(texts)
}

/// Plain texts, `{title, text}`, or HotpotQA's titles with their sentences, as pairs or as columns.
pub fn contexts(value: Option<Value>) -> Result<Vec<Context>> {
    let context = |value| match value {
        Value::String(text) => Ok(Context { title: String::new(), text }),
        Value::Array(_) => {
            let (title, sentences): (String, Vec<String>) = serde_json::from_value(value)?;
            Ok(Context { title, text: sentences.concat() })
        }
        other => serde_json::from_value(other),
    };
    let items = match value {
        Some(columns) if columns.get("sentences").is_some() => rows_of(columns, ["title", "sentences"]),
        other => list(other),
    };
    let contexts: Result<_, _> = items.into_iter().map(context).collect();
    contexts.context(r#"each of `contexts` should be {"title": "…", "text": "…"}"#)
}

/// Two columns of a table as pairs. Hugging Face's exports turn a list of objects into an object of lists.
pub fn rows_of(mut table: Value, columns: [&str; 2]) -> Vec<Value> {
    let [first, second] = columns.map(|name| list(table.get_mut(name).map(Value::take)));
    first.into_iter().zip(second).map(|(first, second)| Value::Array(vec![first, second])).collect()
}

/// As in QuAC's scorer, a question has no answer if at least half of its labels are the `refusal`.
pub fn drop_refusals(labels: &mut Vec<String>, refusal: &str) {
    let is_unanswerable = 2 * labels.iter().filter(|label| *label == refusal).count() >= labels.len();
    labels.retain(|label| !is_unanswerable && label != refusal);
}
