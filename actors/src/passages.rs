//! Steps on the way from a question to its prompt that answering and training must take alike.

use anyhow::Result;
use ragwell_documents::{Chunker, Section};
use ragwell_task::Passage;
use ragwell_task::prompt::{ChatEncoder, Request, passage_tokens};
use ragwell_task::questions::Question;
use ragwell_task::style::{self, Style};
use ragwell_task::text::words;

use crate::settings::Settings;

const POINTS_BACK: &[&str] =
    &["it", "its", "they", "them", "their", "he", "him", "his", "she", "her", "that", "this", "these", "those", "then"];

pub fn request<'a>(question: &'a Question, style: Style, settings: &Settings) -> Request<'a> {
    let style = style::for_question(style, &question.question);
    Request { question: &question.question, history: &question.history, style, limits: settings.limits(style) }
}

/// A follow-up that points back is searched together with the end of the question before it.
pub fn search_query(question: &Question) -> String {
    let asked = words(&question.question);
    let follows = asked.iter().any(|word| POINTS_BACK.contains(&word.as_str()))
        || asked.first().is_some_and(|word| word == "and")
        || asked.get(1).is_some_and(|word| word == "about");
    match question.history.iter().rfind(|turn| turn.role == "user").filter(|_| follows) {
        Some(earlier) => {
            let earlier: Vec<&str> = earlier.content.split_whitespace().collect();
            format!("{} {}", earlier[earlier.len().saturating_sub(30)..].join(" "), question.question)
        }
        None => question.question.clone(),
    }
}

/// The passages that came with the question.
pub fn given(question: &Question) -> Vec<Passage> {
    let passage = |(number, context): (usize, &ragwell_task::questions::Context)| Passage {
        source: if context.title.is_empty() { format!("context {number}") } else { context.title.clone() },
        title: context.title.clone(),
        text: context.text.clone(),
        ..Passage::default()
    };
    (1..).zip(&question.contexts).map(passage).collect()
}

/// Splits each passage that could not fit into `room` tokens even alone.
pub fn split_oversized(encoder: &dyn ChatEncoder, passages: Vec<Passage>, room: usize) -> Result<Vec<Passage>> {
    let count_tokens = |text: &str| encoder.encode_text(text).map_or(usize::MAX, |ids| ids.len());
    // The separators around a passage take a few tokens too.
    let chunker = Chunker { max_tokens: room - 8, overlap: room / 5, count_tokens: &count_tokens };
    let mut fitted = Vec::new();
    for passage in passages {
        if passage_tokens(encoder, &passage)? <= room {
            fitted.push(passage);
            continue;
        }
        let Passage { source, page, title, text, score } = passage;
        let pieces = chunker.split(&Section { title, text })?.into_iter();
        fitted.extend(pieces.map(|Section { title, text }| Passage {
            source: source.clone(),
            page,
            title,
            text,
            score,
        }));
    }
    Ok(fitted)
}
