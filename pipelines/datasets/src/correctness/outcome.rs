//! A reply's outcome, and the share of each outcome in a set of replies.

use ragwell_core::Question;
use serde::{Deserialize, Serialize};

use super::rules::agrees;

/// Whether a reply is right, refused or wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Correctness {
    /// The reply gives a right answer, or refuses a question that has none.
    Right,
    /// The reply refuses a question that has an answer.
    Refused,
    /// The reply is not a refusal, and gives no right answer.
    Wrong,
}

impl Correctness {
    /// Judges a reply against each of the question's answers. One match is enough.
    pub fn of(question: &Question, reply: &str, refused: bool) -> Self {
        if refused {
            return if question.answers.is_empty() { Self::Right } else { Self::Refused };
        }
        let is_right = question.answers.iter().any(|reference| agrees(question, reply, reference));
        if is_right { Self::Right } else { Self::Wrong }
    }

    /// A right answer is worth 1, a needless refusal 0, and a wrong answer −1.
    pub fn worth(self) -> f64 {
        match self {
            Self::Right => 1.0,
            Self::Refused => 0.0,
            Self::Wrong => -1.0,
        }
    }
}

/// The shares of replies that are right, refused and wrong. They add up to 100.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct OutcomeShares {
    /// The number of questions.
    pub count: usize,
    /// The share of replies that give a right answer, or refuse a question that has none.
    pub right: f64,
    /// The share of replies that refuse a question that has an answer.
    pub refused: f64,
    /// The share of all other replies.
    pub wrong: f64,
}

impl OutcomeShares {
    /// With no outcomes, every share is 0.
    pub fn of(outcomes: &[Correctness]) -> Self {
        let percent = |wanted: Correctness| {
            let count = outcomes.iter().filter(|outcome| **outcome == wanted).count();
            100.0 * count as f64 / outcomes.len().max(1) as f64
        };
        Self {
            count: outcomes.len(),
            right: percent(Correctness::Right),
            refused: percent(Correctness::Refused),
            wrong: percent(Correctness::Wrong),
        }
    }
}
