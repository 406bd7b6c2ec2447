//! Every usable example, as rows of a question file.

use anyhow::Result;
use ragwell_core::images::Image;
use ragwell_core::text::holds_phrase;
use ragwell_core::{Call, Context, Modality, Passage, Question};

use super::encoding::ExampleEncoder;
use super::figures;
use super::holdout::Side;
use super::orders::Exported;
use super::parts::Parts;
use super::pool::Pool;
use super::split::Split;

pub fn export(parts: &Parts, call: &Call) -> Result<Vec<Exported>> {
    let pool = parts.records.pool()?;
    let split = Split::new(&pool, &[], parts, call)?;
    let mut rows = lesson_rows(&split, parts, call)?;
    for rated in split.rated.iter().filter(|rated| rated.liked.is_some() && rated.is_from_one_prompt) {
        add_training_row(&mut rows, &rated.question, &rated.whole_passages, &rated.passages[0].source);
    }
    rows.extend(split.validation.into_iter().map(|row| Exported { row, side: Side::Validation }));
    rows.extend(split.gate.into_iter().map(|row| Exported { row, side: Side::Gate }));
    rows.extend(figure_rows(&pool, parts)?);
    Ok(rows)
}

fn lesson_rows(split: &Split, parts: &Parts, call: &Call) -> Result<Vec<Exported>> {
    let mut rows = Vec::new();
    // Loading the tokenizer may download the model.
    if split.topics.is_empty() {
        return Ok(rows);
    }
    let encoder = ExampleEncoder::load(Modality::Text, parts, call)?;
    let mut random = parts.random("lessons", 0);
    for (done, topic) in split.topics.iter().enumerate() {
        call.count("preparing examples", done, split.topics.len())?;
        let lesson = split.lesson(topic, &encoder, &mut random, parts, call)?;
        for row in &lesson.rows {
            add_training_row(&mut rows, row, &lesson.passages, &topic.passage.source);
        }
    }
    Ok(rows)
}

/// The row's source is that of the passage with its answer, or else `fallback_source`.
fn add_training_row(rows: &mut Vec<Exported>, row: &Question, shown: &[Passage], fallback_source: &str) {
    let holder = shown.iter().find(|one| row.answers.iter().any(|answer| holds_phrase(&one.text, answer)));
    let row = Question {
        id: format!("{}-{}", row.id, rows.len() + 1),
        contexts: shown.iter().map(|one| Context { title: one.title.clone(), text: one.text.clone() }).collect(),
        source: Some(holder.map_or(fallback_source, |one| one.source.as_str()).into()),
        ..row.clone()
    };
    rows.push(Exported { row, side: Side::Training });
}

/// Each row carries its picture, so that the file can be used without the library.
fn figure_rows(pool: &Pool, parts: &Parts) -> Result<Vec<Exported>> {
    let mut rows = Vec::new();
    for side in [Side::Training, Side::Validation, Side::Gate] {
        for mut row in pool.about_figures(side).map(figures::question_of) {
            for image in &mut row.images {
                *image = Image::Sent(parts.records.data_url(image)?);
            }
            rows.push(Exported { row, side });
        }
    }
    Ok(rows)
}
