//! Keeps the questions that judge an adapter apart from those that train it.

use std::collections::HashSet;

use ragwell_answering::english::follow_up::leans_back;
use ragwell_answering::plan::plan;
use ragwell_core::images::Image;
use ragwell_core::text::words;
use ragwell_core::{Question, Scope, digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const GRAM: usize = 8;

/// What the questions about a passage are used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// They are trained on.
    Training,
    /// They decide whether a stage is kept.
    Validation,
    /// They decide whether an adapter is promoted.
    Gate,
}

/// A passage's side. It depends on the words of the text alone, and not on the passage's id, so that no seed, later run
/// or other heading moves it.
pub fn side_of(passage: &str) -> Side {
    let hash = digest(words(passage).join(" "));
    let first_bytes = u16::from_str_radix(&hash[..4], 16).expect("a digest is hexadecimal");
    // The two bytes are read as little-endian. Any change here would move held-out passages into training.
    match first_bytes.swap_bytes() % 100 {
        0..20 => Side::Gate,
        20..25 => Side::Validation,
        _ => Side::Training,
    }
}

/// The question together with its answer and its images, as one word.
fn identity(row: &Question) -> String {
    let mut pieces = words(&row.question);
    pieces.extend(words(row.answers.first().map_or("", String::as_str)));
    pieces.extend(row.images.iter().map(Image::id));
    digest(pieces.join(" "))
}

/// Each answer together with the row's first passage, as one word, and then each of the row's images. The same question
/// in other words has the same facts.
fn facts(row: &Question) -> Vec<String> {
    let mut facts = Vec::new();
    if let Some(context) = row.contexts.first() {
        let passage = digest(words(&context.text).join(" "));
        for answer in &row.answers {
            facts.push(digest(format!("{passage} {}", words(answer).join(" "))));
        }
    }
    facts.extend(row.images.iter().map(Image::id));
    facts
}

/// What no training row may share with this held-out one. "Why?", "Summarize this", "What is the highest value?" about
/// an image, and a chat's standing instruction open many different rows, so those count only with their answer.
pub fn marks(row: &Question) -> Vec<String> {
    let is_generic = row.is_chat
        || !row.images.is_empty()
        || (!row.history.is_empty() && leans_back(&row.question))
        || plan(row, &Scope::default()).summarizes_its_contexts();
    let mut marks = facts(row);
    marks.push(identity(row));
    if !is_generic {
        marks.push(row.question.clone());
    }
    marks
}

/// The word 8-grams of the held-out questions; a shorter question counts as one gram.
#[derive(Default)]
pub struct HeldOutGrams(HashSet<String>);

impl HeldOutGrams {
    pub fn of(marks: &[String]) -> Self {
        Self(marks.iter().flat_map(|mark| grams(mark)).collect())
    }

    pub fn insert(&mut self, question: &str) {
        self.0.extend(grams(question));
    }

    pub fn overlaps_row(&self, row: &Question) -> bool {
        self.overlaps(&row.question)
            || self.overlaps(&identity(row))
            || facts(row).iter().any(|fact| self.overlaps(fact))
    }

    pub fn overlaps(&self, question: &str) -> bool {
        grams(question).iter().any(|gram| self.0.contains(gram))
    }
}

fn grams(question: &str) -> Vec<String> {
    let words = words(question);
    words.windows(words.len().clamp(1, GRAM)).map(|window| window.join(" ")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eight_shared_words_or_the_same_question_overlap() {
        let mut held_out = HeldOutGrams::default();
        held_out.insert("When is the boiler in the north shed serviced each year?");
        held_out.insert("Who sails?");
        assert!(held_out.overlaps("And when is the boiler in the north shed cleaned?"));
        assert!(held_out.overlaps("who sails"));
        assert!(!held_out.overlaps("When is the boiler in the north wing serviced?"));
    }

    #[test]
    fn a_question_that_opens_many_rows_overlaps_only_with_the_same_answer() {
        let row = |question: &str, answer: &str, is_chat| Question {
            question: question.into(),
            answers: vec![answer.into()],
            is_chat,
            ..Question::default()
        };
        let held = [row("Say hello.", "Ana", true), row("Who sails?", "Ana", false)];
        let held_out = HeldOutGrams::of(&Vec::from_iter(held.iter().flat_map(marks)));
        let rows = [row("say hello", "ana", false), row("Say hello.", "Bo", true), row("Who sails?", "Bo", true)];
        assert_eq!(rows.map(|row| held_out.overlaps_row(&row)), [true, false, true]);
    }

    #[test]
    fn other_words_for_the_same_fact_of_a_passage_overlap() {
        let row = |question: &str, answer: &str, passage: &str| {
            let row = serde_json::json!({ "question": question, "answers": [answer], "contexts": [passage] });
            ragwell_datasets::questions::parse_json(&row.to_string()).unwrap().remove(0)
        };
        let passage = "Ana sails at noon.";
        let held_out = HeldOutGrams::of(&marks(&row("Who sails?", "Ana", passage)));
        let rows = [
            row("Name the sailor.", "ana", passage),
            row("When?", "noon", passage),
            row("Who rows?", "Ana", "Ana rows."),
        ];
        assert_eq!(rows.map(|row| held_out.overlaps_row(&row)), [true, false, false]);
    }

    #[test]
    fn a_fifth_of_passages_go_to_the_gate_whatever_their_spacing() {
        let gate = (0..2000).filter(|n| side_of(&format!("passage {n}")) == Side::Gate).count();
        assert!((340..460).contains(&gate), "{gate}");
        assert!((0..50).all(|n| side_of(&format!("Bay {n} shuts")) == side_of(&format!("bay  {n}\r\nshuts."))));
    }
}
