//! Ranks a model's own answers to a question that has no label.

use ragwell_core::example::Example;
use ragwell_core::grader::{Grader, SUPPORTED};
use ragwell_core::prompt::is_refusal;

/// An unsupported answer ranks under every supported one.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Merit {
    pub supported: bool,
    /// The sum of its own score from 0 to 1, its support and its agreement with the other samples.
    pub score: f64,
}

impl Merit {
    pub fn of(text: &str, own_score: f64, samples: &[String], example: &Example, grader: &dyn Grader) -> Self {
        // A refusal claims nothing, and only passages can be checked, so the others stand at the threshold.
        let is_checkable = !example.passages.is_empty() && example.images.is_empty();
        let support = if !text.trim().is_empty() && (is_refusal(text) || !is_checkable) {
            SUPPORTED
        } else {
            grader.overlap(&example.question, text, &example.passages)
        };
        let with_all: f64 = samples.iter().map(|other| grader.f1(text, other)).sum();
        let agreement = (with_all - 1.0).max(0.0) / (samples.len().max(2) - 1) as f64;
        Self { supported: support >= SUPPORTED, score: own_score + support + agreement }
    }

    pub fn compare(&self, other: &Self) -> std::cmp::Ordering {
        self.supported.cmp(&other.supported).then(self.score.total_cmp(&other.score))
    }
}
