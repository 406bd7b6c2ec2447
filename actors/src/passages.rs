//! Steps on the way from a question to its prompt that answering and training must take alike.

use anyhow::Result;
use ragwell_documents::{Chunker, Section};
use ragwell_store::{Asked, Chunk, Excerpt, StoredChunk};
use ragwell_task::Passage;
use ragwell_task::prompt::{ChatEncoder, Request, passage_tokens};
use ragwell_task::questions::Question;
use ragwell_task::style::{self, Style};
use ragwell_task::tables::Table;

use crate::settings::Settings;

/// Around a passage, at most.
const SEPARATOR_TOKENS: usize = 8;

pub fn request<'a>(question: &'a Question, style: Style, settings: &Settings) -> Request<'a> {
    let style = style::for_question(style, &question.question);
    Request {
        question: &question.question,
        history: &question.history,
        images: &[],
        style,
        limits: settings.limits(style),
    }
}

pub fn stored(StoredChunk { source, date, chunk, .. }: StoredChunk) -> Passage {
    let Chunk { page, place, title, text, picture } = chunk;
    Passage { source, page, place, date, title, text, figure: picture, ..Passage::default() }
}

pub fn excerpt(passage: &Passage) -> Excerpt<'_> {
    Excerpt { source: &passage.source, text: &passage.text }
}

/// A recorded question, to be asked again.
pub fn question_of(asked: &Asked) -> Result<Question> {
    let style = asked.style.as_deref().and_then(|name| name.parse().ok()).unwrap_or_default();
    Ok(Question {
        question: asked.question.clone(),
        history: serde_json::from_str(&asked.history)?,
        style,
        ..Question::default()
    })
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

/// Cuts each table that could not fit into `room` tokens down to the rows that bear most on `query`. Returns the others.
pub fn narrow_tables(
    encoder: &dyn ChatEncoder,
    passages: &mut [Passage],
    query: &str,
    room: usize,
) -> Result<Vec<Passage>> {
    let (mut others, size) = (Vec::new(), |row: &str| encoder.encode_text(row).map_or(usize::MAX, |ids| ids.len() + 1));
    for passage in passages {
        let Some(table) = Table::whole(&passage.text) else { continue };
        let with = |text| Passage { text, ..passage.clone() };
        let room = room.saturating_sub(passage_tokens(encoder, &with(table.head.join("\n")))? + SEPARATOR_TOKENS);
        let [kept, rest] = table.parted(query, room, size);
        if !kept.rows.is_empty() && !rest.rows.is_empty() {
            others.push(with(rest.text()));
            passage.text = kept.text();
        }
    }
    Ok(others)
}

/// Splits each passage that could not fit into `room` tokens even alone.
pub fn split_oversized(encoder: &dyn ChatEncoder, passages: Vec<Passage>, room: usize) -> Result<Vec<Passage>> {
    let count_tokens = |text: &str| encoder.encode_text(text).map_or(usize::MAX, |ids| ids.len());
    let chunker = Chunker { max_tokens: room - SEPARATOR_TOKENS, overlap: room / 5, count_tokens: &count_tokens };
    let mut fitted = Vec::new();
    for passage in passages {
        if passage_tokens(encoder, &passage)? <= room {
            fitted.push(passage);
            continue;
        }
        let pieces = chunker.split(&Section { title: passage.title.clone(), text: passage.text.clone() })?;
        fitted.extend(pieces.into_iter().map(|Section { title, text }| Passage { title, text, ..passage.clone() }));
    }
    Ok(fitted)
}
