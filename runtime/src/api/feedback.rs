//! Thumbs, corrections and pinned questions.

use ragwell_team::notebook::{ListCorrections, Pins, Rate, Vouched, Withdraw};

use super::error::Result;
use super::handle::Ragwell;

/// What a person makes of an answer, for [`Ragwell::feedback`].
#[derive(Clone, Debug)]
pub struct Feedback {
    pub(super) liked: bool,
    pub(super) correction: Option<String>,
}

impl Feedback {
    /// The answer is right.
    pub fn up() -> Self {
        Self { liked: true, correction: None }
    }

    /// The answer is wrong.
    pub fn down() -> Self {
        Self { liked: false, correction: None }
    }

    /// Gives the answer that the question gets from now on.
    pub fn correction(self, text: impl Into<String>) -> Self {
        Self { correction: Some(text.into()), ..self }
    }
}

impl Ragwell {
    /// Rates the answer with this id. A correction takes effect at once, and the next run learns from all of it.
    pub fn feedback(&self, answer_id: &str, feedback: &Feedback) -> Result<()> {
        let Feedback { liked, correction } = feedback.clone();
        self.send(&self.actors().notebook, Rate { id: answer_id.into(), liked, correction })
    }

    /// Takes a thumb or a correction back.
    pub fn withdraw_feedback(&self, answer_id: &str) -> Result<()> {
        self.send(&self.actors().notebook, Withdraw(answer_id.into()))
    }

    /// Every correction, oldest first.
    pub fn corrections(&self) -> Result<Vec<Vouched>> {
        self.send(&self.actors().notebook, ListCorrections)
    }

    /// Vetoes every adapter that gets this question wrong while the live one gets it right. Returns all pins.
    pub fn pin(&self, question: &str, answer: &str) -> Result<Vec<Vouched>> {
        self.send(&self.actors().notebook, Pins::Add { question: question.into(), answer: answer.into() })
    }

    /// Removes a pin, and returns the pins that are left.
    pub fn unpin(&self, id: &str) -> Result<Vec<Vouched>> {
        self.send(&self.actors().notebook, Pins::Remove(id.into()))
    }

    /// Every pin, oldest first.
    pub fn pins(&self) -> Result<Vec<Vouched>> {
        self.send(&self.actors().notebook, Pins::List)
    }
}
