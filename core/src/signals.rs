//! What the reader, the entailment model and the embedder say about a text.

use std::iter::zip;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The part of a text that the reader takes for the answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub bytes: Range<usize>,
    pub confidence: f64,
}

impl Span {
    pub fn of<'a>(&self, text: &'a str) -> &'a str {
        text.get(self.bytes.clone()).unwrap_or_default().trim()
    }
}

/// What the reader makes of a text: its likeliest answer, and the chance that it has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub best: Span,
    pub no_answer: f64,
}

impl Reading {
    /// "No answer" is an empty span with no confidence.
    pub fn answer(self) -> Span {
        if self.no_answer > self.best.confidence { Span::default() } else { self.best }
    }
}

/// The entailment model's probabilities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inference {
    pub entails: f64,
    pub contradicts: f64,
}

/// A unit vector for each of a text's tokens.
#[derive(Clone, Debug, Default)]
pub struct TokenVectors {
    pub words: Vec<Vec<f32>>,
    /// As in BERTScore's reference, special tokens can be matched but need no match.
    pub special: Vec<Vec<f32>>,
}

impl TokenVectors {
    /// BERTScore's precision, without weights by rarity: the mean of each word's best cosine in `other`.
    pub fn precision(&self, other: &Self) -> f64 {
        if self.words.is_empty() || other.words.is_empty() {
            return 0.0;
        }
        let best = |word: &Vec<f32>| {
            let cosine = |candidate: &Vec<f32>| zip(word, candidate).map(|(a, b)| a * b).sum::<f32>();
            f64::from(other.words.iter().chain(&other.special).map(cosine).fold(f32::MIN, f32::max))
        };
        self.words.iter().map(best).sum::<f64>() / self.words.len() as f64
    }

    /// BERTScore's F1.
    pub fn f1(&self, other: &Self) -> f64 {
        let precision = self.precision(other);
        let recall = other.precision(self);
        if precision + recall == 0.0 { 0.0 } else { 2.0 * precision * recall / (precision + recall) }
    }
}

/// The mean of no values is 0.
pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}
