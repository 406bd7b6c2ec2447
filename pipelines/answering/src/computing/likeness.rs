//! How near a question's words are to a table's names in meaning, as "fee" is to "Tuition".

use std::collections::{BTreeSet, HashMap};

use ragwell_tables::{Column, Kind, Table};

use crate::english::tables::cues::SOUGHT;
use crate::english::tables::tokens::{name_words, tokenize};
use crate::text::has_digit;

/// The columns of one table that are embedded.
const MAX_COLUMNS: usize = 24;
const SAMPLE_CELLS: usize = 3;
const SAMPLE_CHARS: usize = 20;

/// The embedder's unit vector for each text. Texts without one are unlike all others.
#[derive(Default)]
pub struct Vectors(pub HashMap<String, Vec<f32>>);

impl Vectors {
    pub fn cosine(&self, one: &str, other: &str) -> f32 {
        let both = self.0.get(one).zip(self.0.get(other));
        both.map_or(0.0, |(one, other)| one.iter().zip(other).map(|(a, b)| a * b).sum())
    }
}

pub fn label(column: &Column) -> String {
    name_words(&column.name).join(" ")
}

/// The column's name, with a few of its cells.
pub fn sample(column: &Column) -> String {
    let cells = column.texts.iter().filter(|text| !text.is_empty()).take(SAMPLE_CELLS);
    let cells: Vec<String> = cells.map(|text| text.chars().take(SAMPLE_CHARS).collect()).collect();
    format!("{}: {}", label(column), cells.join(", "))
}

/// A few of the cells of a column that sorts its rows into kinds. A word that is like these may be a kind that it lacks.
pub fn kinds(column: &Column) -> impl Iterator<Item = String> {
    let count = if column.kind == Kind::Text { SAMPLE_CELLS + 1 } else { 0 };
    let worded = column.texts.iter().filter(|text| text.len() <= SAMPLE_CHARS && !has_digit(text) && !text.is_empty());
    worded.take(count).map(|text| text.to_lowercase())
}

pub fn summary(name: &str, table: &Table) -> String {
    let labels: Vec<String> = table.columns.iter().take(MAX_COLUMNS).map(label).collect();
    format!("{}: {}", name_words(name).join(" "), labels.join(", "))
}

/// The texts of a question that need vectors.
pub fn question_texts(question: &str) -> BTreeSet<String> {
    let words = tokenize(question).into_iter().filter(|token| !token.is_light && !token.has_digits());
    words.map(|token| token.text).chain([question.into()]).chain(SOUGHT.map(|(_, text)| text.into())).collect()
}

/// The texts of a table that need vectors.
pub fn table_texts(name: &str, table: &Table) -> BTreeSet<String> {
    let columns =
        table.columns.iter().take(MAX_COLUMNS).flat_map(|column| kinds(column).chain([label(column), sample(column)]));
    columns.chain([summary(name, table)]).filter(|text| !text.is_empty()).collect()
}

/// A cosine in tenths, as a feature has it.
pub fn tenths(cosine: f32) -> u8 {
    (10.0 * cosine).clamp(1.0, 7.0) as u8
}
