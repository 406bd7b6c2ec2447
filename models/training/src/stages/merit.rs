//! Ranks a model's own answers to a question that has no label.

use ragwell_task::examples::Example;
use ragwell_task::prompt::is_refusal;
use ragwell_task::support::SUPPORTED;
use ragwell_task::{citations, metrics};

/// An unsupported answer ranks under every supported one.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Merit {
    pub supported: bool,
    /// The sum of its own score from 0 to 1, its support and its agreement with the other samples.
    pub score: f64,
}

impl Merit {
    pub fn of(text: &str, own_score: f64, samples: &[String], example: &Example) -> Self {
        // A refusal claims nothing, and only passages can be checked, so the others stand at the threshold.
        let is_checkable = !example.passages.is_empty() && example.images.is_empty();
        let support = if !text.trim().is_empty() && (is_refusal(text) || !is_checkable) {
            SUPPORTED
        } else {
            citations::overlap(&example.question, text, &example.passages)
        };
        let with_all: f64 = samples.iter().map(|other| metrics::f1(text, other)).sum();
        let agreement = (with_all - 1.0).max(0.0) / (samples.len().max(2) - 1) as f64;
        Self { supported: support >= SUPPORTED, score: own_score + support + agreement }
    }

    pub fn compare(&self, other: &Self) -> std::cmp::Ordering {
        self.supported.cmp(&other.supported).then(self.score.total_cmp(&other.score))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_confident_and_popular_invention_ranks_under_a_supported_answer() {
        let passages = vec![ragwell_task::Passage { text: "Bay 4 closes at 17:40.".into(), ..Default::default() }];
        let example = Example { question: "Is bay 4 closed at 17:40?".into(), passages, ..Example::default() };
        let texts = ["noon", "noon", "noon", "17:40"].map(String::from);
        assert!(Merit::of("noon", 1.0, &texts, &example) < Merit::of("17:40", 0.0, &texts, &example));
        let texts = ["Yes", "Yes", ragwell_task::prompt::REFUSAL].map(String::from);
        assert!(Merit::of("Yes", 0.4, &texts, &example) > Merit::of(&texts[2], 0.4, &texts, &example));
        let chat = Example::default();
        assert!(Merit::of("Yes", 0.4, &texts, &chat) > Merit::of(&texts[2], 0.4, &texts, &chat));
    }
}
