//! How a reply is written, and what it took.

use serde::{Deserialize, Serialize};

use crate::sampling::Sampling;

/// How a reply is written. The default is greedy, and as long as the context allows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Decoding {
    pub max_tokens: Option<usize>,
    /// How tokens are drawn, and the seed.
    pub sampling: Option<(Sampling, u64)>,
    /// The reply ends before the first of these texts.
    pub stop: Vec<String>,
}

/// The tokens that a reply took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Usage {
    /// The tokens that the model was given.
    pub prompt_tokens: usize,
    /// The prompt's tokens that an earlier prompt had computed.
    pub cached_tokens: usize,
    /// The tokens that the model wrote.
    pub generated_tokens: usize,
    /// The written tokens that were drafted from the prompt, and that the model only had to confirm.
    pub drafted_tokens: usize,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.prompt_tokens += other.prompt_tokens;
        self.cached_tokens += other.cached_tokens;
        self.generated_tokens += other.generated_tokens;
        self.drafted_tokens += other.drafted_tokens;
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Generation {
    pub text: String,
    /// Whether the token limit came before the model's own end.
    pub truncated: bool,
    pub usage: Usage,
    /// The adapter that wrote the text.
    pub adapter: Option<String>,
    /// The model's log-probability of each token that it wrote, and of the end.
    #[doc(hidden)]
    pub log_probabilities: Vec<f32>,
    /// For each token that the order watches, its log-probability of opening the reply.
    #[doc(hidden)]
    pub openings: Vec<f32>,
}
