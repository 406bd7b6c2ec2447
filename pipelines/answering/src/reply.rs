//! The answer that a caller gets.

use ragwell_core::generation::Usage;
use serde::{Deserialize, Serialize};

use crate::candidate::Candidate;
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
    /// Whether the answer is a passage of the documents, word for word, and not the model's wording.
    pub quoted: bool,
    /// The question as it was understood, if its spelling was mended.
    pub read_as: Option<String>,
    /// The sentences and table rows of the documents that the answer rests on.
    pub citations: Vec<Citation>,
    /// For a refusal, the passages that came nearest to answering, best first.
    pub closest: Vec<Citation>,
    /// The confidence that the passages bear the answer out and that it answers the question, from 0 to 1. A refusal has 0,
    /// and so has an answer from a picture other than a chart, which cannot be checked.
    #[schemars(range(min = 0, max = 1))]
    pub support: f64,
    /// The answer's sentences that the passages probably do not support. Only a correction has any, unless
    /// `answer.min_confidence` is 0.
    pub unsupported: Vec<String>,
    /// The sentences that the model wrote and that are left out, because the passages do not support them.
    pub withheld: usize,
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
    /// For an evaluation, the replies that were weighed.
    #[doc(hidden)]
    #[schemars(skip)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Candidate>,
}
