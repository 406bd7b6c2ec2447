//! Questions in JSON: one object a line, an array of them, or SQuAD's nesting.

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Context, Question};
use crate::Turn;

const SHAPE: &str = r#"each line should be like {"question": "…", "answers": ["…"]}"#;
const ANSWER_SHAPE: &str = r#"each line should be like {"id": "…", "question": "…", "contexts": ["…"], "answer": "…"}"#;

pub fn parse_json(text: &str) -> Result<Vec<Question>> {
    let mut questions = Vec::new();
    each_row(text, SHAPE, |row, number| {
        match row {
            Value::Object(mut file)
                if file.get("data").is_some_and(Value::is_array) && !file.contains_key("question") =>
            {
                questions.extend(squad(file["data"].take()).context("it is not in SQuAD's layout")?);
            }
            row => questions.push(question(row, number)?),
        }
        Ok(())
    })?;
    Ok(questions)
}

/// Rows of `{id, question, contexts, answer}`. The question may be left out.
pub(super) fn parse_answers(text: &str) -> Result<Vec<Question>> {
    let mut rows = Vec::new();
    each_row(text, ANSWER_SHAPE, |row, number| {
        let mut row = fields(row, ANSWER_SHAPE)?;
        let mut take = |names: &[&str]| names.iter().find_map(|name| row.remove(*name));
        let mut text_of = |name: &str| take(&[name]).map(|value| scalar(value, name)).transpose();
        let (id, question) =
            (text_of("id")?.unwrap_or_else(|| number.to_string()), text_of("question")?.unwrap_or_default());
        let answer = text_of("answer")?.with_context(|| format!("`answer` is missing; {ANSWER_SHAPE}"))?;
        let contexts =
            take(&["contexts", "context"]).with_context(|| format!("`contexts` is missing; {ANSWER_SHAPE}"))?;
        let contexts = list(Some(contexts)).into_iter().map(context).collect::<Result<_>>()?;
        rows.push(Question { id, question, answers: vec![answer], contexts, ..Question::default() });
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

fn fields(row: Value, shape: &str) -> Result<Map<String, Value>> {
    let Value::Object(row) = row else { bail!("it is not an object; {shape}") };
    Ok(row
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.trim().to_lowercase(), value))
        .collect())
}

fn question(row: Value, number: usize) -> Result<Question> {
    let mut row = fields(row, SHAPE)?;
    let mut take = |names: &[&str]| names.iter().find_map(|name| row.remove(*name));

    let question = scalar(take(&["question"]).with_context(|| format!("`question` is missing; {SHAPE}"))?, "question")?;
    ensure!(!question.is_empty(), "`question` is empty");
    let answers =
        take(&["answers", "answer"]).context("`answers` is missing; use [] where the right reply is a refusal")?;
    ensure!(list(take(&["images"])).is_empty(), "`images` cannot be used with a text-only model; leave them out");
    let history: Vec<Turn> = serde_json::from_value(Value::Array(list(take(&["history"])))).context("`history`")?;
    if let Some(turn) = history.iter().find(|turn| !["system", "user", "assistant"].contains(&turn.role.as_str())) {
        bail!("`{}` is not a role in `history`; use system, user or assistant", turn.role);
    }
    let mut text_of = |name: &str| take(&[name]).map(|value| scalar(value, name)).transpose();
    Ok(Question {
        id: text_of("id")?.unwrap_or_else(|| number.to_string()),
        style: text_of("style")?
            .map_or(Ok(Default::default()), |name| name.parse())
            .map_err(|error: String| anyhow!(error))?,
        source: text_of("source").unwrap_or_default(),
        contexts: list(take(&["contexts", "context"])).into_iter().map(context).collect::<Result<_>>()?,
        answers: answer_texts(answers)?,
        question,
        history,
    })
}

fn list(value: Option<Value>) -> Vec<Value> {
    match value {
        Some(Value::Array(items)) => items,
        single => single.into_iter().collect(),
    }
}

fn scalar(value: Value, field: &str) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.trim().into()),
        Value::Number(number) => Ok(number.to_string()),
        other => bail!("`{field}` should be text, not {other}"),
    }
}

/// Takes SQuAD's `[{"text": …}]` and `{"text": […]}` as well as plain strings.
fn answer_texts(answers: Value) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for mut answer in list(Some(answers)) {
        let answer = answer.get_mut("text").map(Value::take).unwrap_or(answer);
        for text in list(Some(answer)) {
            let text = scalar(text, "answers")?;
            if !text.is_empty() && !texts.contains(&text) {
                texts.push(text);
            }
        }
    }
    Ok(texts)
}

fn context(value: Value) -> Result<Context> {
    match value {
        Value::String(text) => Ok(Context { title: String::new(), text }),
        other => serde_json::from_value(other).context(r#"each of `contexts` should be {"title": "…", "text": "…"}"#),
    }
}

fn squad(articles: Value) -> Result<Vec<Question>> {
    #[derive(Deserialize)]
    struct Article {
        #[serde(default)]
        title: String,
        paragraphs: Vec<Paragraph>,
    }
    #[derive(Deserialize)]
    struct Paragraph {
        context: String,
        qas: Vec<Value>,
    }
    let mut questions = Vec::new();
    for article in serde_json::from_value::<Vec<Article>>(articles)? {
        for paragraph in article.paragraphs {
            let context = Context { title: article.title.replace('_', " "), text: paragraph.context };
            for row in paragraph.qas {
                let number = questions.len() + 1;
                let question = question(row, number).with_context(|| format!("question {number}"))?;
                questions.push(Question { contexts: vec![context.clone()], ..question });
            }
        }
    }
    Ok(questions)
}
