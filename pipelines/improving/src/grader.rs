//! The measures of text that the training stages use.

use ragwell_answering::text::{share, stems};
use ragwell_answering::{citations, ranking};
use ragwell_core::example::{Difficulty, Example};
use ragwell_core::grader::Grader;
use ragwell_core::prompt::is_refusal;
use ragwell_core::{Passage, Question};
use ragwell_datasets::correctness::Correctness;
use ragwell_datasets::metrics::{self, Outcome};

use crate::examples::drafts::holds_any;

/// A question is literal if its passage has more than this share of its words.
const LITERAL_SHARE: f64 = 0.7;

/// Judges text by its words, with no model.
pub struct WordGrader;

impl Grader for WordGrader {
    fn f1(&self, reply: &str, reference: &str) -> f64 {
        metrics::f1(reply, reference)
    }

    fn best_f1(&self, reply: &str, references: &[String]) -> f64 {
        Outcome::score(reply, is_refusal(reply), references).f1
    }

    fn worth(&self, reply: &str, example: &Example) -> f64 {
        let question = Question {
            question: example.question.clone(),
            answers: example.references.clone(),
            style: example.style,
            ..Question::default()
        };
        Correctness::of(&question, reply, is_refusal(reply)).worth()
    }

    fn overlap(&self, question: &str, answer: &str, passages: &[Passage]) -> f64 {
        citations::overlap(question, answer, passages)
    }

    fn holds_answer(&self, answers: &[String], passage: &Passage) -> bool {
        holds_any(answers, passage)
    }

    fn bm25(&self, query: &str, texts: &[String]) -> Vec<f64> {
        ranking::bm25(query, texts)
    }

    fn difficulty(&self, example: &Example) -> Difficulty {
        if example.is_refusal() {
            return Difficulty::Unanswerable;
        }
        let asked = stems(&example.question);
        let is_literal = |passage: &Passage| {
            holds_any(&example.references, passage) && share(&asked, &stems(&passage.titled())) > LITERAL_SHARE
        };
        if example.passages.iter().any(is_literal) { Difficulty::Literal } else { Difficulty::Reworded }
    }
}
