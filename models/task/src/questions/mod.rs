//! Files of labelled questions: JSON Lines, CSV, and the layouts that public data sets come in.

pub mod beir;
mod conversation;
mod json;
mod squad;
mod table;
mod values;

use std::io::Read;
use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use serde::{Deserialize, Serialize};

pub use json::parse_json;

use crate::Turn;
use crate::images::Image;
use crate::reach::{self, Reach};
use crate::style::Style;

const MAX_FILE_BYTES: u64 = 1 << 30;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: String,
    pub question: String,
    /// Empty when the right reply is a refusal.
    pub answers: Vec<String>,
    /// Empty when passages are to be retrieved.
    pub contexts: Vec<Context>,
    /// How many of the first contexts the answer needs together, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub supporting: Option<usize>,
    pub history: Vec<Turn>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    pub style: Style,
    /// The name of the file that holds the answer, if known.
    pub source: Option<String>,
    /// It goes to the model as it stands, with no passages and no instructions.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_chat: bool,
    /// An answer that is worse than the first of `answers`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejected: Option<String>,
}

impl Question {
    /// Whether it brings a text and asks for its summary.
    pub fn sums_up_its_contexts(&self) -> bool {
        !self.contexts.is_empty() && reach::of(&self.question) == Reach::Summary
    }

    /// The conversation, with the question as its last turn.
    pub fn turns(&self) -> Vec<Turn> {
        self.history.iter().cloned().chain([Turn::new("user", &self.question)]).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Context {
    #[serde(default)]
    pub title: String,
    pub text: String,
}

pub fn read(path: &Path) -> Result<Vec<Question>> {
    read_file(path).with_context(|| format!("cannot read questions from {}", path.display()))
}

/// Answers from elsewhere, each with its question and its contexts.
pub fn read_answers(path: &Path) -> Result<Vec<Question>> {
    let attempt = || {
        let rows = json::parse_answers(&read_text(path, "a JSON Lines file")?)?;
        ensure!(!rows.is_empty(), "it holds no answers");
        Ok(rows)
    };
    attempt().with_context(|| format!("cannot read answers from {}", path.display()))
}

fn read_text(path: &Path, wanted: &str) -> Result<String> {
    ensure!(!path.is_dir(), "it is a folder; name {wanted}");
    let file = std::fs::File::open(path)?;
    ensure!(file.metadata()?.len() <= MAX_FILE_BYTES, "it is over the limit of 1 GiB; split it");
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if let Some(bad) = text.find(|c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER)) {
        bail!("line {} is not UTF-8 text; save it as UTF-8", 1 + text[..bad].matches('\n').count());
    }
    Ok(text.into_owned())
}

fn read_file(path: &Path) -> Result<Vec<Question>> {
    let text = read_text(path, "a JSON Lines, JSON or CSV file")?;
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut questions = match extension.as_str() {
        "csv" | "tsv" => table::parse(&text)?,
        _ => parse_json(&text)?,
    };
    ensure!(!questions.is_empty(), "it holds no questions");
    for Question { id, images, .. } in &mut questions {
        for image in images {
            *image = image.found(path.parent().unwrap_or(path)).with_context(|| format!("question `{id}`"))?;
        }
    }
    Ok(questions)
}
