//! The answer that a caller gets.

use ragwell_core::generation::Usage;
use serde::{Deserialize, Serialize};

use crate::citations::Citation;

/// A reply, and where it came from.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Answer {
    /// The id that the answer is recorded under, for feedback.
    pub id: String,
    /// The text, without citation marks.
    pub answer: String,
    /// Whether the answer says that the documents do not hold the answer.
    pub refused: bool,
    /// The sentences of the documents that the answer matches.
    pub citations: Vec<Citation>,
    /// For a refusal, the passages that came nearest to answering, best first.
    pub closest: Vec<Citation>,
    /// How well the passages support every sentence of the answer, from 0 to 1. A refusal has 0, and so has an answer from an
    /// image, which cannot be checked.
    #[schemars(range(min = 0, max = 1))]
    pub support: f64,
    /// The answer's sentences that the passages probably do not support.
    pub unsupported: Vec<String>,
    /// Whether the answer is a person's correction of an earlier answer, and not the model's.
    pub corrected: bool,
    /// Whether a summary or a whole list was asked for, and only some of the passages were read.
    pub partial: bool,
    /// The passages that the model read.
    pub passages_read: usize,
    /// The images that the model looked at.
    pub images_read: usize,
    /// Passages that did not fit into the prompt.
    pub passages_left_out: usize,
    /// Earlier turns of the conversation that did not fit into the prompt.
    pub turns_left_out: usize,
    /// Whether the token limit cut the answer short.
    pub truncated: bool,
    /// The adapter that answered; `None` for the base model.
    pub adapter: Option<String>,
    /// The tokens that the answer took.
    pub usage: Usage,
}
