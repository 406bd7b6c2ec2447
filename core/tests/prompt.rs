//! Fitting a prompt to its limits.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ragwell_core::prompt::{self, ChatEncoder, Limits, Request};
use ragwell_core::{Passage, Style, Turn};

/// One token for each byte, so that the prompt can be read back.
struct Bytes;

impl ChatEncoder for Bytes {
    fn encode_chat(&self, turns: &[Turn], _: &[ragwell_core::images::PromptImage]) -> anyhow::Result<Vec<u32>> {
        self.encode_text(&turns.iter().map(|turn| format!("<{}>{}", turn.role, turn.content)).collect::<String>())
    }

    fn encode_text(&self, text: &str) -> anyhow::Result<Vec<u32>> {
        Ok(text.bytes().map(u32::from).collect())
    }
}

fn request<'a>(question: &'a str, history: &'a [Turn], context: usize) -> Request<'a> {
    Request {
        question,
        history,
        images: &[],
        style: Style::Short,
        limits: Limits { context, answer: 64, passages: 700, is_closed_book: false },
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(128) })]

    #[test]
    fn only_the_weakest_passages_and_oldest_turns_are_dropped_and_never_the_system_message(
        sizes in prop::collection::vec((1usize..300, -9f32..9.0), 0..9), exchanges in 0usize..6, context in 260usize..1500,
    ) {
        let passages: Vec<Passage> = (b'a'..).zip(&sizes)
            .map(|(letter, &(size, score))| Passage { text: char::from(letter).to_string().repeat(size), relevance: Some(score), ..Passage::default() })
            .collect();
        let mut history = vec![Turn::new("system", "Be brief.")];
        history.extend((0..exchanges).flat_map(|n| [Turn::new("user", format!("q{n}")), Turn::new("assistant", "a".repeat(40))]));
        let built = prompt::build(&Bytes, request("When is it?", &history, context), &passages).unwrap();
        let text: String = built.ids.iter().map(|&id| char::from(id as u8)).collect();

        prop_assert!(built.ids.len() + 64 <= context && text.ends_with("When is it?"));
        prop_assert!(text.starts_with("<system>Be brief.<user>"));
        prop_assert_eq!(built.passages.len() + built.passages_left_out, passages.len());
        for kept in &built.passages {
            prop_assert!(text.contains(&kept.text));
            prop_assert!(passages.iter().all(|other| other.relevance <= kept.relevance || built.passages.contains(other)));
        }
        for n in 0..exchanges {
            prop_assert_eq!(text.contains(&format!("<user>q{n}")), 2 * n >= built.turns_left_out);
        }
    }
}

#[test]
fn an_oversized_question_is_an_error_with_its_size_and_the_limit() {
    let error = prompt::build(&Bytes, request(&"x".repeat(2000), &[], 1024), &[]).unwrap_err().to_string();
    assert!(error.contains("takes 2064 tokens") && error.contains("limit is 928"), "{error}");
}

#[test]
fn a_system_message_that_cannot_fit_is_an_error() {
    let history = [Turn::new("system", "x".repeat(2000))];
    let error = prompt::build(&Bytes, request("When?", &history, 1024), &[]).unwrap_err();
    assert!(error.is::<ragwell_core::Invalid>() && error.to_string().contains("the system message"), "{error}");
}
