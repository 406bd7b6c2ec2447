//! What the task is, apart from any model: questions, passages, the prompt, scores and the gate's statistics.

pub mod citations;
pub mod context_gate;
pub mod duplicates;
pub mod estimate;
pub mod examples;
pub mod follow_up;
pub mod gate;
pub mod holdout;
pub mod images;
pub mod lessons;
pub mod lookups;
pub mod metrics;
pub mod mixing;
pub mod prompt;
pub mod quality;
pub mod questions;
pub mod ranking;
pub mod reach;
pub mod rouge;
pub mod sampling;
pub mod sharing;
pub mod similarity;
pub mod style;
pub mod support;
pub mod tables;
pub mod text;
pub mod writing;

use rand::SeedableRng;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// A piece of a document, as the model is shown it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    pub source: String,
    pub page: Option<u32>,
    pub place: Option<String>,
    pub date: Option<String>,
    pub title: String,
    pub text: String,
    /// The id of a figure's picture. Its text is its caption, and may be empty.
    pub figure: Option<String>,
    /// Relevance to the question; the lowest is dropped first.
    pub score: f32,
    /// The context gate's α, if one chose it.
    pub weight: Option<f32>,
}

impl Passage {
    /// The passage under its headings, which is what every model reads.
    pub fn titled(&self) -> String {
        let (title, text) = (self.title.trim(), self.text.trim());
        if title.is_empty() { text.into() } else { format!("{title}: {text}") }
    }
}

/// The part of a text that the reader takes for the answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub bytes: std::ops::Range<usize>,
    pub confidence: f64,
}

impl Span {
    pub fn of<'a>(&self, text: &'a str) -> &'a str {
        text.get(self.bytes.clone()).unwrap_or_default().trim()
    }
}

/// One message of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub role: String,
    pub content: String,
}

impl Turn {
    pub fn new(role: &str, content: impl Into<String>) -> Self {
        Self { role: role.into(), content: content.into() }
    }
}

/// A request that cannot be met as it stands. Every other error is ragwell's or the machine's.
#[derive(Debug)]
pub struct Invalid(pub String);

impl std::fmt::Display for Invalid {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Invalid {}

/// As `anyhow::ensure!`, for a fault in the request.
#[macro_export]
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        anyhow::ensure!($holds, $crate::Invalid(format!($($message)+)))
    };
}

pub type Random = rand_chacha::ChaCha8Rng;

/// A generator for the `index`th draw of one purpose. Nothing carries over between draws, so a resumed run
/// needs no saved random state.
pub fn random(seed: u64, purpose: &str, index: u64) -> Random {
    Random::from_seed(Sha256::digest(format!("{seed}/{purpose}/{index}")).into())
}

/// SHA-256 in hexadecimal.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
