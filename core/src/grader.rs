//! How training judges text.

use serde::{Deserialize, Serialize};

use crate::example::{Difficulty, Example};
use crate::passage::Passage;

/// A sentence with less support than this is marked, and is not learned from.
pub const SUPPORTED: f64 = 0.5;

/// What a sampled answer is paid for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reward {
    /// Token F1, which favours brevity.
    F1,
    /// Being right, where a refusal beats a wrong answer.
    Worth,
}

/// The measures of text that the training stages need. They rest on word lists, which the models must not depend on.
pub trait Grader: Sync {
    /// Token F1 with SQuAD's normalisation, from 0 to 1.
    fn f1(&self, reply: &str, reference: &str) -> f64;

    /// The best F1 over the references. With no references, a refusal gets 1; with any, it gets 0.
    fn best_f1(&self, reply: &str, references: &[String]) -> f64;

    /// 1 for a right answer to the example's question, 0 for a needless refusal, and −1 for a wrong answer. A
    /// reply that the verifier is unsure of lies in between.
    fn worth(&self, reply: &str, example: &Example) -> f64;

    /// The share of the answer's content words that the passages hold.
    fn overlap(&self, question: &str, answer: &str, passages: &[Passage]) -> f64;

    /// Whether one of the answers can be read off the passage.
    fn holds_answer(&self, answers: &[String], passage: &Passage) -> bool;

    /// Each text's BM25 score, where the texts are the whole collection.
    fn bm25(&self, query: &str, texts: &[String]) -> Vec<f64>;

    fn difficulty(&self, example: &Example) -> Difficulty;
}
