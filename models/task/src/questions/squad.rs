//! SQuAD's nesting of articles, paragraphs and questions. In QuAC and DoQA, a paragraph's questions are a conversation.

use anyhow::{Context as _, Result};
use serde::Deserialize;
use serde_json::Value;

use super::conversation::check_length;
use super::values::{answer_texts, drop_refusals};
use super::{Context, Question, json};
use crate::Turn;
use crate::prompt::REFUSAL;
use crate::style::Style;

/// It ends each context of a conversation, so that a refusal is a span too.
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
        let title =
            Vec::from_iter([article.title.replace('_', " ")].into_iter().chain(article.section_title)).join(" > ");
        for Paragraph { context, qas } in article.paragraphs {
            let spoken_of = context.trim_end().strip_suffix(CANNOT_ANSWER).map(str::trim_end);
            let contexts = vec![Context { title: title.clone(), text: spoken_of.unwrap_or(&context).into() }];
            let mut history = Vec::new();
            for row in qas {
                let number = questions.len() + 1;
                let question = match spoken_of {
                    Some(_) => turn(row, number, &mut history),
                    None => json::question(row, number),
                };
                let question = question.with_context(|| format!("question {number}"))?;
                questions.push(Question { contexts: contexts.clone(), ..question });
            }
        }
    }
    Ok(questions)
}

fn turn(row: Value, number: usize, history: &mut Vec<Turn>) -> Result<Question> {
    check_length(history.len())?;
    let texts = |field| row.get(field).cloned().map_or(Ok(Vec::new()), answer_texts);
    let (labels, spoken) = (texts("answers")?, texts("orig_answer")?);
    let mut question = Question { history: history.clone(), style: Style::Full, ..json::question(row, number)? };
    let mut answers = labels.clone();
    drop_refusals(&mut answers, CANNOT_ANSWER);
    question.answers.retain(|answer| answers.contains(answer));
    let said = spoken.first().or(labels.first()).filter(|said| *said != CANNOT_ANSWER);
    history.extend([Turn::new("user", &question.question), Turn::new("assistant", said.map_or(REFUSAL, |said| said))]);
    Ok(question)
}
