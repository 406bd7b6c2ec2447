//! `feedback`, `corrections` and `pins`.

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use serde_json::json;

use super::commands::Program;
use super::review::DataAction;
use super::wording;
use crate::Feedback;

#[derive(Subcommand)]
pub enum Teach {
    /// Rate or correct an answer, or take that back
    Feedback {
        #[arg(value_name = "ANSWER_ID")]
        id: String,
        #[arg(ignore_case = true)]
        rating: Rating,
        /// The right answer, which the question gets from now on
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        correction: Option<String>,
    },
    /// List your corrections
    Corrections,
    /// Questions that no adapter may get worse on
    Pins {
        #[command(subcommand)]
        action: Option<PinAction>,
    },
    /// List, review and export the examples that `improve` wrote
    Data {
        #[command(subcommand)]
        action: Option<DataAction>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Rating {
    Up,
    Down,
    Withdraw,
}

#[derive(Subcommand)]
pub enum PinAction {
    /// Show every pin
    List,
    /// Pin a question, with the words that a right reply holds
    Add {
        question: String,
        #[arg(allow_hyphen_values = true)]
        answer: String,
    },
    /// Unpin one
    Remove { id: String },
}

impl Program<'_> {
    pub fn teach(&self, command: Teach) -> Result<()> {
        let Self { ragwell, output, .. } = self;
        match command {
            Teach::Feedback { id, rating, correction } => self.feedback(&id, rating, correction),
            Teach::Corrections => {
                let corrections = ragwell.corrections()?;
                let none = "There are no corrections. Give one with `ragwell feedback ID down --correction TEXT`.";
                output.result(json!({ "corrections": corrections }), &wording::vouched(&corrections, none))
            }
            Teach::Pins { action } => {
                let pins = match action.unwrap_or(PinAction::List) {
                    PinAction::List => ragwell.pins(),
                    PinAction::Add { question, answer } => ragwell.pin(&question, &answer),
                    PinAction::Remove { id } => ragwell.unpin(&id),
                }?;
                let none = "Nothing is pinned. Pin a question with `ragwell pins add QUESTION ANSWER`.";
                output.result(json!({ "pins": pins }), &wording::vouched(&pins, none))
            }
            Teach::Data { action } => self.data(action.unwrap_or(DataAction::List { status: None })),
        }
    }

    pub fn feedback(&self, id: &str, rating: Rating, correction: Option<String>) -> Result<()> {
        if rating == Rating::Withdraw {
            anyhow::ensure!(correction.is_none(), "`withdraw` takes no --correction; use `down` to give one");
            self.ragwell.withdraw_feedback(id)?;
            return self.output.result(json!({ "recorded": true }), "Withdrawn.");
        }
        let mut feedback = if rating == Rating::Up { Feedback::up() } else { Feedback::down() };
        let mut words = "Recorded. The next `ragwell improve` learns from it.";
        if let Some(text) = correction {
            feedback = feedback.correction(text);
            words = "Recorded. That question gets your answer from now on.";
        }
        self.ragwell.feedback(id, &feedback)?;
        self.output.result(json!({ "recorded": true }), words)
    }
}
