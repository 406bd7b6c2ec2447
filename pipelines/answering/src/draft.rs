//! What the model wrote, before it is checked.

use ragwell_core::Passage;
use ragwell_core::generation::Usage;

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
