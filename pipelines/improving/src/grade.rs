//! What one reply is worth to the person who asked.

use ragwell_answering::english::kind::{self, Kind};
use ragwell_answering::english::style;
use ragwell_answering::english::words::is_yes_or_no;
use ragwell_core::text::words;
use ragwell_core::{Question, Style};
use ragwell_datasets::correctness::{Correctness, OutcomeShares};
use ragwell_datasets::metrics::{Outcome, Scores, summarise};
use serde::{Deserialize, Serialize};

/// An adapter may not get clearly worse on any one of these, whatever it gains on the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum QuestionKind {
    Fact,
    FollowUp,
    YesOrNo,
    Comparison,
    Explanation,
    Unanswerable,
}

impl QuestionKind {
    pub const ALL: [Self; 6] =
        [Self::Fact, Self::FollowUp, Self::YesOrNo, Self::Comparison, Self::Explanation, Self::Unanswerable];

    pub fn of(question: &Question) -> Self {
        let Some(answer) = question.answers.first() else { return Self::Unanswerable };
        let asked = kind::of(&question.question);
        let is_long = style::for_question(question.style, &question.question) == Style::Full;
        if matches!(&words(answer)[..], [word] if is_yes_or_no(word)) {
            Self::YesOrNo
        } else if asked == Kind::Choice {
            Self::Comparison
        } else if is_long || asked.wants_everything() {
            Self::Explanation
        } else if question.history.iter().any(|turn| turn.role == "user") {
            Self::FollowUp
        } else {
            Self::Fact
        }
    }

    /// In the plural.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fact => "facts",
            Self::FollowUp => "follow-ups",
            Self::YesOrNo => "yes-or-no questions",
            Self::Comparison => "comparisons",
            Self::Explanation => "steps and explanations",
            Self::Unanswerable => "questions without an answer",
        }
    }
}

/// The gate's cache holds it as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grade {
    pub correctness: Correctness,
    pub kind: QuestionKind,
    /// They are reported, and decide nothing.
    pub scores: Outcome,
}

impl Grade {
    pub fn of(question: &Question, reply: &str, refused: bool) -> Self {
        Self {
            correctness: Correctness::of(question, reply, refused),
            kind: QuestionKind::of(question),
            scores: Outcome::score(reply, refused, &question.answers),
        }
    }

    pub fn is_right(&self) -> bool {
        self.correctness == Correctness::Right
    }
}

pub fn scores(grades: &[Grade]) -> Scores {
    summarise(&Vec::from_iter(grades.iter().map(|grade| grade.scores.clone())))
}

pub fn shares(grades: &[Grade]) -> OutcomeShares {
    OutcomeShares::of(&Vec::from_iter(grades.iter().map(|grade| grade.correctness)))
}
