//! SQuAD's nesting of articles, paragraphs and questions. In QuAC and DoQA, a paragraph's questions are a conversation.

use anyhow::{Context as _, Result};
use ragwell_core::prompt::REFUSAL;
use ragwell_core::{Context, Question, Style, Turn};
use serde::Deserialize;
use serde_json::Value;

use super::answers::{answer_texts, drop_refusals};
use super::conversation::check_length;
use super::labelled;

/// QuAC's and DoQA's refusal. It ends each context of a conversation, so that a refusal is a span too.
const CANNOT_ANSWER: &str = "CANNOTANSWER";

#[derive(Deserialize)]
struct Article {
    #[serde(default)]
    title: String,
    section_title: Option<String>,
    paragraphs: Vec<Paragraph>,
}

#[derive(Deserialize)]
struct Paragraph {
    context: String,
    qas: Vec<Value>,
}

pub fn read(articles: Value) -> Result<Vec<Question>> {
    let mut questions = Vec::new();
    for article in serde_json::from_value::<Vec<Article>>(articles)? {
        let mut title = article.title.replace('_', " ");
        if let Some(section) = article.section_title {
            title = format!("{title} > {section}");
        }
        for paragraph in article.paragraphs {
            add_paragraph(&title, paragraph, &mut questions)?;
        }
    }
    Ok(questions)
}

fn add_paragraph(title: &str, paragraph: Paragraph, questions: &mut Vec<Question>) -> Result<()> {
    let without_refusal = paragraph.context.trim_end().strip_suffix(CANNOT_ANSWER).map(str::trim_end);
    let is_conversation = without_refusal.is_some();
    let context = Context { title: title.into(), text: without_refusal.unwrap_or(&paragraph.context).into() };
    let mut history = Vec::new();
    for row in paragraph.qas {
        let number = questions.len() + 1;
        let question =
            if is_conversation { next_turn(row, number, &mut history) } else { labelled::from_value(row, number) };
        let question = question.with_context(|| format!("question {number}"))?;
        questions.push(Question { contexts: vec![context.clone()], ..question });
    }
    Ok(())
}

/// Reads a conversation's next question, and adds it to `history` with the answer that was given.
fn next_turn(row: Value, number: usize, history: &mut Vec<Turn>) -> Result<Question> {
    check_length(history.len())?;
    let labels = answers_in(&row, "answers")?;
    let spoken = answers_in(&row, "orig_answer")?;
    let mut question = labelled::from_value(row, number)?;
    question.history.clone_from(history);
    question.style = Style::Full;

    let mut answers = labels.clone();
    drop_refusals(&mut answers, CANNOT_ANSWER);
    question.answers.retain(|answer| answers.contains(answer));

    let reply = match spoken.first().or(labels.first()) {
        Some(said) if said != CANNOT_ANSWER => said.as_str(),
        _ => REFUSAL,
    };
    history.push(Turn::new("user", &question.question));
    history.push(Turn::new("assistant", reply));
    Ok(question)
}

fn answers_in(row: &Value, field: &str) -> Result<Vec<String>> {
    match row.get(field) {
        Some(answers) => answer_texts(answers.clone()),
        None => Ok(Vec::new()),
    }
}
