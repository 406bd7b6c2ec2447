//! Questions in JSON: one object a line, an array of them, or a published file that nests them.

use anyhow::{Context as _, Result, ensure};
use ragwell_core::Question;
use serde_json::Value;

use super::json_rows::each_row;
use super::labelled::{self, SHAPE};
use super::values::{Row, list};
use super::{contexts, conversation, images, squad};

const ANSWER_SHAPE: &str = r#"each line should be like {"id": "…", "question": "…", "contexts": ["…"], "answer": "…"}"#;

/// The questions in a text of JSON or JSON Lines. Their images are named, and not yet looked for.
pub fn parse_json(text: &str) -> Result<Vec<Question>> {
    let mut questions = Vec::new();
    each_row(text, SHAPE, |value, number| {
        questions.extend(questions_of(Row::new(value, SHAPE)?, number)?);
        Ok(())
    })?;
    Ok(questions)
}

/// Tells the layouts apart by their fields.
fn questions_of(mut row: Row, number: usize) -> Result<Vec<Question>> {
    if row.has("chosen") || row.has("rejected") {
        return Ok(vec![preference_pair(row, number)?]);
    }
    if row.has("question") || row.has("answers") || row.has("answer") {
        return Ok(vec![labelled::from_row(row, number)?]);
    }
    if let Some(messages) = row.take(&["messages"]) {
        return chat_replies(row, messages, number);
    }
    let data = row.take(&["data"]).with_context(|| format!("`question` is missing; {SHAPE}"))?;
    nested_questions(list(Some(data)))
}

fn preference_pair(mut row: Row, number: usize) -> Result<Question> {
    let id = row.id(number)?;
    let pair = conversation::pair(id, &mut row)?;
    let (contexts, _) = contexts::of_row(&mut row)?;
    let images = images::of_row(&mut row)?;
    Ok(Question { is_chat: contexts.is_empty(), contexts, images, ..pair })
}

fn chat_replies(mut row: Row, messages: Value, number: usize) -> Result<Vec<Question>> {
    let id = row.id(number)?;
    let mut replies = conversation::replies(&id, messages)?;
    let images = images::of_row(&mut row)?;
    for reply in &mut replies {
        reply.images.clone_from(&images);
    }
    Ok(replies)
}

/// The items of a published file's `data` are SQuAD's articles, or questions.
fn nested_questions(items: Vec<Value>) -> Result<Vec<Question>> {
    if items.iter().any(|item| item.get("paragraphs").is_some()) {
        return squad::read(Value::Array(items)).context("it is not in SQuAD's layout");
    }
    let mut questions = Vec::new();
    for (number, item) in (1..).zip(items) {
        questions.push(labelled::from_value(item, number).with_context(|| format!("question {number}"))?);
    }
    Ok(questions)
}

/// The rows of `{id, question, contexts, answer}` in a text. The question may be left out.
pub fn parse_answers(text: &str) -> Result<Vec<Question>> {
    let mut rows = Vec::new();
    each_row(text, ANSWER_SHAPE, |value, number| {
        rows.push(answered(Row::new(value, ANSWER_SHAPE)?, number)?);
        Ok(())
    })?;
    Ok(rows)
}

fn answered(mut row: Row, number: usize) -> Result<Question> {
    let id = row.id(number)?;
    let question = row.text(&["question"])?.unwrap_or_default();
    let answer = row.text(&["answer"])?.with_context(|| format!("`answer` is missing; {ANSWER_SHAPE}"))?;
    let given = row.take(&["contexts", "context"]);
    ensure!(given.is_some(), "`contexts` is missing; {ANSWER_SHAPE}");
    let contexts = contexts::parse(given)?;
    Ok(Question { id, question, answers: vec![answer], contexts, ..Question::default() })
}
