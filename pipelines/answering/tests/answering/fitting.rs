//! Contexts that come with a question, and passages that are too long for the prompt.

use ragwell_answering::Request;
use ragwell_core::{Context, Turn};

use crate::scripted::{BAY, RAMP, Script, passage, request};

pub fn with_contexts(question: &str, texts: &[&str]) -> Request {
    let mut request = request(question);
    request.question.contexts = texts.iter().map(|&text| Context { title: String::new(), text: text.into() }).collect();
    request
}

#[test]
fn given_contexts_are_ranked_and_nothing_is_searched() {
    let script = Script::new([], &["17:40"]);
    let answer = script.answer(&with_contexts("When does bay 4 close?", &[RAMP, BAY]));
    assert_eq!(answer.citations[0].source, "context 2");
    assert!(script.prompts()[0].starts_with(&format!("<user>{BAY}\n\n{RAMP}")));
    assert!(script.queries.borrow().is_empty());
}

#[test]
fn a_given_text_to_summarize_keeps_its_order() {
    let script = Script::new([], &[BAY]);
    let answer = script.answer(&with_contexts("Summarize bay 4", &[RAMP, BAY]));
    assert!(script.prompts()[0].starts_with(&format!("<user>{RAMP}\n\n{BAY}")) && !answer.partial);
}

#[test]
fn an_oversized_passage_is_split_its_best_piece_is_kept_and_the_rest_is_counted() {
    let text = format!("{}{BAY}", format!("{RAMP} ").repeat(10));
    let script = Script::new([passage(&text, 3.0)], &["17:40"]);
    let answer = script.answer(&request("When does bay 4 close?"));
    assert!(script.prompts()[0].contains(&format!("{BAY}\n\nAnswer")));
    assert_eq!((answer.passages_read, answer.passages_left_out), (6, 5));
}

#[test]
fn a_long_table_keeps_its_header_and_the_rows_that_the_question_names() {
    let rows: String = (1990..2020).map(|year| format!("\n| {year} | Tern |")).collect();
    let script = Script::new([passage(&format!("| Year | Vessel |\n| --- | --- |{rows}"), 3.0)], &["Tern"]);
    let answer = script.answer(&request("Which vessel sailed in 2015?"));
    let prompt = &script.prompts()[0];
    assert!(prompt.contains("| Year | Vessel |") && prompt.contains("| 2015 | Tern |"), "{prompt}");
    assert!(!prompt.contains("2000") && answer.passages_left_out > 0, "{prompt}");
}

#[test]
fn turns_that_do_not_fit_are_counted() {
    let script = Script::new([passage(BAY, 3.0)], &["17:40"]);
    let mut request = request("When does bay 4 close?");
    request.question.history = vec![Turn::new("user", "x".repeat(400)), Turn::new("assistant", "No.")];
    assert_eq!(script.answer(&request).turns_left_out, 2);
}
