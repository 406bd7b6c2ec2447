//! Keeps the questions that judge an adapter apart from those that train it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::follow_up::leans_back;
use crate::images::Image;
use crate::questions::Question;
use crate::text::words;

const GRAM: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Training,
    /// Decides whether a stage is kept.
    Validation,
    /// Decides whether an adapter is promoted.
    Gate,
}

/// A passage's side. It depends on the words alone, so that no seed or later run moves it.
pub fn side_of(passage: &str) -> Side {
    let hash = Sha256::digest(words(passage).join(" "));
    match u16::from_le_bytes([hash[0], hash[1]]) % 100 {
        0..20 => Side::Gate,
        20..25 => Side::Validation,
        _ => Side::Training,
    }
}

/// The question together with its answer and its images, as one word.
pub fn identity(row: &Question) -> String {
    let (answer, images) = (row.answers.first().map_or("", String::as_str), row.images.iter().map(Image::id).collect());
    crate::digest([words(&row.question), words(answer), images].concat().join(" "))
}

/// Each answer together with the row's first passage, as one word. A question in other words has the same.
/// Each of its images counts too.
fn facts(row: &Question) -> Vec<String> {
    let passage = row.contexts.first().map(|context| crate::digest(words(&context.text).join(" ")));
    let fact = |answer: &String| Some(crate::digest(format!("{} {}", passage.as_ref()?, words(answer).join(" "))));
    row.answers.iter().filter_map(fact).chain(row.images.iter().map(Image::id)).collect()
}

/// What no training row may share with this held-out one. "Why?", "Summarize this", "What is the highest value?" about
/// an image, and a chat's standing instruction open many different rows, so those count only with their answer.
pub fn marks(row: &Question) -> Vec<String> {
    let is_generic = row.is_chat
        || !row.images.is_empty()
        || (!row.history.is_empty() && leans_back(&row.question))
        || row.sums_up_its_contexts();
    facts(row).into_iter().chain([identity(row)]).chain((!is_generic).then(|| row.question.clone())).collect()
}

/// The word 8-grams of the held-out questions; a shorter question counts as one gram.
#[derive(Default)]
pub struct HeldOutGrams(HashSet<String>);

impl HeldOutGrams {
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
        let mut held_out = HeldOutGrams::default();
        let held = [row("Say hello.", "Ana", true), row("Who sails?", "Ana", false)];
        held.iter().flat_map(marks).for_each(|mark| held_out.insert(&mark));
        let rows = [row("say hello", "ana", false), row("Say hello.", "Bo", true), row("Who sails?", "Bo", true)];
        assert_eq!(rows.map(|row| held_out.overlaps_row(&row)), [true, false, true]);
    }

    #[test]
    fn other_words_for_the_same_fact_of_a_passage_overlap() {
        let row = |question: &str, answer: &str, passage: &str| {
            let row = serde_json::json!({ "question": question, "answers": [answer], "contexts": [passage] });
            crate::questions::parse_json(&row.to_string()).unwrap().remove(0)
        };
        let (mut held_out, passage) = (HeldOutGrams::default(), "Ana sails at noon.");
        marks(&row("Who sails?", "Ana", passage)).iter().for_each(|mark| held_out.insert(mark));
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
