//! What the model wrote, before it is checked.

use ragwell_core::Passage;
use ragwell_core::generation::{Generation, Usage};

#[derive(Default)]
pub struct Draft {
    /// Empty if the model had nothing to read.
    pub replies: Vec<Reply>,
    /// Every passage that the model read.
    pub shown: Vec<Passage>,
    pub passages_left_out: usize,
    pub turns_left_out: usize,
    pub truncated: bool,
    pub usage: Usage,
    /// Of each token of a reply from one prompt.
    pub log_probabilities: Vec<f32>,
    /// For a question that a yes or a no answers, the model's log-odds of yes.
    pub yes: Option<f64>,
    /// The chance that the model gives to the passages not telling. Only the starter adapter was taught to give it.
    pub abstention: Option<f64>,
    /// For arithmetic on a chart, the model's reading of each value. The one reply is then the last of them.
    pub readings: Vec<Generation>,
}

/// The reply to one prompt.
pub struct Reply {
    /// The reply as it was written.
    pub raw: String,
    /// The part of the reply that goes into the answer.
    pub text: String,
    /// The passages that the reply was written from.
    pub passages: Vec<Passage>,
}

impl Reply {
    pub fn whole(raw: String, passages: Vec<Passage>) -> Self {
        Self { text: raw.trim().into(), raw, passages }
    }
}
