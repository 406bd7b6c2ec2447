//! What a training stage learns from.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::context_gate::Choice;
use crate::images::PromptImage;
use crate::passage::Passage;
use crate::question::{Style, Turn};

/// A tokenized example.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Example {
    pub question: String,
    pub prompt: Vec<u32>,
    pub images: Vec<PromptImage>,
    /// The right answer and the end token; empty for a person's question that has no label.
    pub target: Vec<u32>,
    /// Whether a person gave or approved the target.
    pub preferred: bool,
    /// An answer that a person turned down.
    pub disliked: Option<Vec<u32>>,
    /// Every right answer; none when the right reply is a refusal. Without a label: the reader's answer, if it has one.
    pub references: Vec<String>,
    pub passages: Vec<Passage>,
    pub history: Vec<Turn>,
    pub style: Style,
    pub origin: Origin,
    /// For the `context` stage, which builds the prompt anew from what its gate chooses.
    pub choice: Option<Choice>,
    /// The titles of the passages that the answer needs, whether they hold its words or not.
    pub supporting: Vec<String>,
    /// For the `context` stage: sentences that bear the answer out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    /// Where there are any, they and not the references say what a reply is worth.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checked: Vec<CheckedReply>,
}

/// A reply that the verifier has weighed, or a query that has been run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckedReply {
    pub text: String,
    /// The chance that it is right, from 0 to 1.
    pub confidence: f64,
}

/// The file that an example came from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The file's place among the run's files.
    pub file: usize,
    pub weight: f64,
    /// `None` is `dapo.reward_threshold`.
    pub reward_threshold: Option<f64>,
}

impl Default for Origin {
    fn default() -> Self {
        Self { file: 0, weight: 1.0, reward_threshold: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difficulty {
    /// A passage has the answer, and most of the question's words.
    Literal,
    Reworded,
    Unanswerable,
}

impl Example {
    /// The files with its images' vectors.
    pub fn features(&self) -> Vec<PathBuf> {
        self.images.iter().map(|image| image.features.clone()).collect()
    }

    pub fn is_rated(&self) -> bool {
        self.preferred || self.disliked.is_some()
    }

    pub fn is_refusal(&self) -> bool {
        self.references.is_empty() && !self.target.is_empty() && !self.is_rated()
    }
}

/// An example's weight is spread over its tokens, and the first of them decides whether the model refuses. A refusal
/// is about a quarter as long as a full answer, so at equal weight it would count four times in that decision.
pub fn refusal_weight(style: Style) -> f64 {
    if style == Style::Full { 0.25 } else { 1.0 }
}
