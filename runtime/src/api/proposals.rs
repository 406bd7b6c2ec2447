//! Feedback from the holder of a key. A reader's correction is only a proposal until an admin approves it.

use ragwell_team::clerk::{Decide, ListProposals, Pending, Propose, ReaderMayRate};
use ragwell_team::notebook::{Approve, Reject, Unrate};
use schemars::JsonSchema;
use serde::Deserialize;

use super::error::{Error, ErrorKind, Result};
use super::feedback::Feedback;
use super::handle::Ragwell;

/// What a person does with an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Rating {
    /// The answer is right.
    Up,
    /// The answer is wrong.
    Down,
    /// Takes a thumb back, and leaves a correction as it is.
    Clear,
    /// Takes a thumb, a correction or a proposed correction back.
    Withdraw,
}

/// What became of a rating.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RatingOutcome {
    /// The rating is in effect.
    Recorded,
    /// The correction waits for an admin.
    Proposed,
}

impl Ragwell {
    /// Like [`feedback`](Self::feedback), within the rights of this handle's key. A reader rates only the answers that
    /// the key was given, and a reader's correction waits for an admin.
    pub fn rate(&self, answer_id: &str, rating: Rating, correction: Option<String>) -> Result<RatingOutcome> {
        if matches!(rating, Rating::Withdraw | Rating::Clear) && correction.is_some() {
            let complaint = "cannot come with `withdraw` or `clear`; use `down` to give one";
            return Err(Error::in_parameter("correction", complaint));
        }
        if let Some(reader) = self.reader_name() {
            return self.rate_as_reader(reader, answer_id, rating, correction);
        }
        self.record(answer_id, rating, correction)?;
        Ok(RatingOutcome::Recorded)
    }

    /// The corrections that wait for an admin.
    pub fn proposals(&self) -> Result<Vec<Pending>> {
        self.send(&self.actors().clerk, ListProposals)
    }

    /// Puts a proposed correction into effect.
    pub fn approve_proposal(&self, id: i64) -> Result<()> {
        self.send(&self.actors().notebook, Approve(id))
    }

    /// Drops a proposed correction.
    pub fn reject_proposal(&self, id: i64) -> Result<()> {
        self.send(&self.actors().notebook, Reject(id))
    }

    fn rate_as_reader(
        &self,
        asker: String,
        typed_id: &str,
        rating: Rating,
        correction: Option<String>,
    ) -> Result<RatingOutcome> {
        let clerk = &self.actors().clerk;
        let answer_id = typed_id.trim().to_lowercase();
        let is_own = self.send(clerk, ReaderMayRate { answer_id: answer_id.clone(), asker: asker.clone() })?;
        if let Some(correction) = correction {
            self.send(clerk, Propose { answer_id, asker, correction })?;
            if is_own {
                self.record(typed_id, rating, None)?;
            }
            return Ok(RatingOutcome::Proposed);
        }
        let had_proposed = rating == Rating::Withdraw && self.send(clerk, Decide { answer_id, asker })?;
        if is_own && had_proposed {
            // The thumb may have been taken back already, and withdrawing would then fail.
            self.record(typed_id, Rating::Clear, None)?;
        } else if is_own {
            self.record(typed_id, rating, None)?;
        } else if !matches!(rating, Rating::Up | Rating::Clear) && !had_proposed {
            let message = "this answer is an approved correction; propose a better one";
            return Err(Error::with_message(ErrorKind::Forbidden, message));
        }
        Ok(RatingOutcome::Recorded)
    }

    fn record(&self, answer_id: &str, rating: Rating, correction: Option<String>) -> Result<()> {
        match rating {
            Rating::Up => self.feedback(answer_id, &Feedback { liked: true, correction }),
            Rating::Down => self.feedback(answer_id, &Feedback { liked: false, correction }),
            Rating::Clear => self.send(&self.actors().notebook, Unrate(answer_id.into())),
            Rating::Withdraw => self.withdraw_feedback(answer_id),
        }
    }
}
