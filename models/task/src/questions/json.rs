//! Questions in JSON: one object a line, an array of them, or a published file that nests them.

use std::collections::HashSet;

use anyhow::{Context as _, Result, anyhow, ensure};
use serde_json::Value;

use super::conversation::{self, CANNOT_FIND};
use super::values::{Row, answer_texts, contexts, drop_refusals, list, rows_of};
use super::{Context, Question, squad};
use crate::images::{Image, MOST_IMAGES};

const SHAPE: &str = r#"each line should be like {"question": "…", "answers": ["…"]}"#;
const ANSWER_SHAPE: &str = r#"each line should be like {"id": "…", "question": "…", "contexts": ["…"], "answer": "…"}"#;
const ID: [&str; 4] = ["id", "_id", "question_id", "questionid"];

pub fn parse_json(text: &str) -> Result<Vec<Question>> {
    let mut questions = Vec::new();
    each_row(text, SHAPE, |row, number| {
        questions.extend(questions_of(Row::new(row, SHAPE)?, number)?);
        Ok(())
    })?;
    Ok(questions)
}

fn questions_of(mut row: Row, number: usize) -> Result<Vec<Question>> {
    if row.has("chosen") || row.has("rejected") {
        let pair = conversation::pair(id(&mut row, number)?, &mut row)?;
        let (contexts, _) = passages(&mut row)?;
        return Ok(vec![Question { is_chat: contexts.is_empty(), contexts, images: images(&mut row)?, ..pair }]);
    }
    if row.has("question") || row.has("answers") || row.has("answer") {
        return Ok(vec![labelled(row, number)?]);
    }
    if let Some(messages) = row.take(&["messages"]) {
        let (replies, images) = (conversation::replies(&id(&mut row, number)?, messages)?, images(&mut row)?);
        return Ok(replies.into_iter().map(|reply| Question { images: images.clone(), ..reply }).collect());
    }
    let items = list(Some(row.take(&["data"]).with_context(|| format!("`question` is missing; {SHAPE}"))?));
    if items.iter().any(|item| item.get("paragraphs").is_some()) {
        return squad::read(items.into()).context("it is not in SQuAD's layout");
    }
    (1..)
        .zip(items)
        .map(|(number, item)| question(item, number).with_context(|| format!("question {number}")))
        .collect()
}

/// Rows of `{id, question, contexts, answer}`. The question may be left out.
pub(super) fn parse_answers(text: &str) -> Result<Vec<Question>> {
    let mut rows = Vec::new();
    each_row(text, ANSWER_SHAPE, |row, number| {
        let mut row = Row::new(row, ANSWER_SHAPE)?;
        let (id, question) = (id(&mut row, number)?, row.text(&["question"])?.unwrap_or_default());
        let answer = row.text(&["answer"])?.with_context(|| format!("`answer` is missing; {ANSWER_SHAPE}"))?;
        let given = row.take(&["contexts", "context"]);
        ensure!(given.is_some(), "`contexts` is missing; {ANSWER_SHAPE}");
        rows.push(Question { id, question, answers: vec![answer], contexts: contexts(given)?, ..Question::default() });
        Ok(())
    })?;
    Ok(rows)
}

/// Gives `take` each value, or each item of an array, with its number.
fn each_row(text: &str, shape: &str, mut take: impl FnMut(Value, usize) -> Result<()>) -> Result<()> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let (mut line, mut counted) = (1, 0);
    loop {
        let start = text.len() - text[values.byte_offset()..].trim_start().len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        let Some(value) = values.next() else { return Ok(()) };
        match value.map_err(|error| {
            anyhow!("{} is not valid JSON ({error}); {shape}", culprit(&text[start..], line, &error))
        })? {
            Value::Array(rows) => {
                for (number, row) in (1..).zip(rows) {
                    take(row, number).with_context(|| format!("item {number} of the array at line {line}"))?;
                }
            }
            row => take(row, line).with_context(|| format!("line {line}"))?,
        }
    }
}

/// A row that is cut short shows only on the next line, but an indented file's first line is not at fault.
fn culprit(value: &str, line: usize, error: &serde_json::Error) -> String {
    let is_indented = value.lines().next().is_some_and(|first| matches!(first.trim(), "{" | "["));
    format!("line {}", if is_indented { error.line() } else { line })
}

fn id(row: &mut Row, number: usize) -> Result<String> {
    Ok(row.text(&ID)?.unwrap_or_else(|| number.to_string()))
}

pub(super) fn question(row: Value, number: usize) -> Result<Question> {
    labelled(Row::new(row, SHAPE)?, number)
}

fn labelled(mut row: Row, number: usize) -> Result<Question> {
    let (question, history) = match row.take(&["messages"]) {
        Some(messages) => conversation::split_question(conversation::turns(Some(messages)).context("`messages`")?)?,
        None => (
            row.text(&["question"])?.with_context(|| format!("`question` is missing; {SHAPE}"))?,
            conversation::turns(row.take(&["history"])).context("`history`")?,
        ),
    };
    ensure!(!question.is_empty(), "`question` is empty");
    let answers = row.take(&["answers", "answer"]);
    let mut answers =
        answer_texts(answers.context("`answers` is missing; use [] where the right reply is a refusal")?)?;
    drop_refusals(&mut answers, CANNOT_FIND);
    let mut seen = HashSet::new();
    answers.retain(|answer| seen.insert(answer.clone()));
    let style = row.text(&["style"])?.map_or(Ok(Default::default()), |name| name.parse());
    let (contexts, supporting) = passages(&mut row)?;
    Ok(Question {
        id: id(&mut row, number)?,
        style: style.map_err(|error: String| anyhow!(error))?,
        source: row.text(&["source"]).unwrap_or_default(),
        images: images(&mut row)?,
        contexts,
        supporting,
        answers,
        question,
        history,
        ..Question::default()
    })
}

fn images(row: &mut Row) -> Result<Vec<Image>> {
    // In a set of text, `image` may be a link or an object that the question has nothing to do with.
    let single = row.take(&["image"]).filter(|name| name.as_str().is_some_and(|name| !name.contains("://")));
    let names = list(row.take(&["images"]).or(single));
    ensure!(names.len() <= MOST_IMAGES, "it has {} images, and the limit is {MOST_IMAGES}", names.len());
    let names = names.iter().map(|name| name.as_str().map(str::trim).context("`images` must be paths or data URLs"));
    Ok(names.collect::<Result<Vec<_>>>()?.into_iter().filter(|name| !name.is_empty()).map(Image::named).collect())
}

/// With the number of HotpotQA's supporting paragraphs, which come first.
fn passages(row: &mut Row) -> Result<(Vec<Context>, Option<usize>)> {
    let mut all = contexts(row.take(&["contexts", "context", "ctxs"]))?;
    for (evidence, column) in [("entity_pages", "wiki_context"), ("search_results", "search_context")] {
        let pages = row.take(&[evidence]).map(|table| rows_of(table, ["title", column])).unwrap_or_default();
        let pages: Vec<(String, String)> = serde_json::from_value(pages.into()).context(evidence)?;
        all.extend(pages.into_iter().filter(|page| !page.1.is_empty()).map(|(title, text)| Context { title, text }));
    }
    let facts = match row.take(&["supporting_facts"]) {
        Some(table) if table.is_object() => rows_of(table, ["title", "sent_id"]),
        other => list(other),
    };
    let supports = |context: &Context| facts.iter().any(|fact| fact[0] == context.title);
    all.sort_by_key(|context| !supports(context));
    let supporting = Some(all.partition_point(supports)).filter(|&count| count > 0);
    Ok((all, supporting))
}
