//! A JSON object that is one question with its answers.

use std::collections::HashSet;

use anyhow::{Context as _, Result, ensure};
use ragwell_core::{Question, Turn};
use serde_json::Value;

use super::answers::{answer_texts, drop_refusals};
use super::conversation::{self, CANNOT_FIND};
use super::values::{self, Row};
use super::{contexts, images};

pub const SHAPE: &str = r#"each line should be like {"question": "…", "answers": ["…"]}"#;

pub fn from_value(value: Value, number: usize) -> Result<Question> {
    from_row(Row::new(value, SHAPE)?, number)
}

pub fn from_row(mut row: Row, number: usize) -> Result<Question> {
    let (question, history) = question_and_history(&mut row)?;
    ensure!(!question.is_empty(), "`question` is empty");
    let answers = distinct_answers(&mut row)?;
    let style = row.text(&["style"])?;
    let (contexts, supporting) = contexts::of_row(&mut row)?;
    // A `source` or a `kind` that is not text is no name, and is ignored.
    let source = row.text(&["source"]).unwrap_or_default();
    let kind = row.text(&["kind"]).unwrap_or_default();
    // Data sets also keep offsets and objects under this name.
    let pieces = values::list(row.take(&["evidence"]));
    let evidence = pieces.iter().filter_map(Value::as_str).map(String::from).collect();
    Ok(Question {
        evidence,
        id: row.id(number)?,
        style: values::style(style)?,
        kind: values::kind(kind),
        is_scoped: values::is_scoped(row.flag("scoped")?, source.as_deref())?,
        source,
        images: images::of_row(&mut row)?,
        contexts,
        supporting,
        answers,
        question,
        history,
        ..Question::default()
    })
}

fn question_and_history(row: &mut Row) -> Result<(String, Vec<Turn>)> {
    if let Some(messages) = row.take(&["messages"]) {
        let turns = conversation::turns(Some(messages)).context("`messages`")?;
        return conversation::split_question(turns);
    }
    let question = row.text(&["question"])?.with_context(|| format!("`question` is missing; {SHAPE}"))?;
    let history = conversation::turns(row.take(&["history"])).context("`history`")?;
    Ok((question, history))
}

fn distinct_answers(row: &mut Row) -> Result<Vec<String>> {
    let labels = row.take(&["answers", "answer"]);
    let labels = labels.context("`answers` is missing; use [] where the right reply is a refusal")?;
    let mut answers = answer_texts(labels)?;
    drop_refusals(&mut answers, CANNOT_FIND);
    let mut seen = HashSet::new();
    answers.retain(|answer| seen.insert(answer.clone()));
    Ok(answers)
}
