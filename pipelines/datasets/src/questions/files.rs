//! Reads a file of questions or of answers, with the parser for its format.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use ragwell_core::Question;

use super::text_file::read_text;
use super::{images, json, table};

/// Reads a JSON Lines, JSON or CSV file of questions. The paths of their images start at the file's folder.
pub fn read(path: &Path) -> Result<Vec<Question>> {
    questions_in(path).with_context(|| format!("cannot read questions from {}", path.display()))
}

/// Reads answers that another system wrote, each with its question and its contexts.
pub fn read_answers(path: &Path) -> Result<Vec<Question>> {
    answers_in(path).with_context(|| format!("cannot read answers from {}", path.display()))
}

fn questions_in(path: &Path) -> Result<Vec<Question>> {
    let text = read_text(path, "a JSON Lines, JSON or CSV file")?;
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut questions = match extension.as_str() {
        "csv" | "tsv" => table::parse(&text)?,
        _ => json::parse_json(&text)?,
    };
    ensure!(!questions.is_empty(), "it holds no questions");

    let folder = path.parent().unwrap_or(path);
    for question in &mut questions {
        let id = &question.id;
        for image in &mut question.images {
            *image = images::locate(image, folder).with_context(|| format!("question `{id}`"))?;
        }
    }
    Ok(questions)
}

fn answers_in(path: &Path) -> Result<Vec<Question>> {
    let text = read_text(path, "a JSON Lines file")?;
    let rows = json::parse_answers(&text)?;
    ensure!(!rows.is_empty(), "it holds no answers");
    Ok(rows)
}
