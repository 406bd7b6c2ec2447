//! The measures of text that the training stages use.

use ragwell_answering::english::remarks::UNDECIDED;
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
        Outcome::score(reply, refuses(reply), references).f1
    }

    fn worth(&self, reply: &str, example: &Example) -> f64 {
        if !example.checked.is_empty() {
            let bare = |text: &str| text.trim().trim_end_matches('.').to_lowercase();
            let checked = example.checked.iter().find(|one| bare(&one.text) == bare(reply));
            return if refuses(reply) { 0.0 } else { checked.map_or(-1.0, |one| 2.0 * one.confidence - 1.0) };
        }
        let question = Question {
            question: example.question.clone(),
            answers: example.references.clone(),
            style: example.style,
            ..Question::default()
        };
        Correctness::of(&question, reply, refuses(reply)).worth()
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

pub(crate) fn refuses(reply: &str) -> bool {
    is_refusal(reply) || reply.trim() == UNDECIDED
}

#[cfg(test)]
mod tests {
    use ragwell_core::example::CheckedReply;

    use super::*;

    #[test]
    fn a_query_is_worth_its_result_however_like_the_right_one_it_reads() {
        let query = |sign: &str| format!("SELECT COUNT(*) FROM t WHERE Seats {sign} 40;");
        let checked = [(">", 1.0), (">=", 1.0), ("<", 0.0)];
        let checked = checked.map(|(sign, confidence)| CheckedReply { text: query(sign), confidence });
        let example = Example { references: vec![query(">")], checked: checked.into(), ..Example::default() };
        let replies = [query(">"), query(">="), query("<"), query("="), UNDECIDED.into()];
        assert_eq!(replies.map(|reply| WordGrader.worth(&reply, &example)), [1.0, 1.0, -1.0, -1.0, 0.0]);
    }
}
