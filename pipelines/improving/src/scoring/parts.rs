//! What scoring needs from the rest of the program.

use anyhow::Result;
use ragwell_answering::{Answer, Request};
use ragwell_core::{Call, Inference, Modality, Passage, Question, Span};

use crate::clock::Clock;

pub struct Parts<'a> {
    pub serving: &'a dyn Serving,
    pub cache: &'a dyn Cache,
    pub clock: &'a dyn Clock,
}

/// The path that people's questions take.
pub trait Serving: Sync {
    fn answer(&self, request: Request, call: &Call) -> Result<Answer>;
    /// The most questions to ask together: a few, or as many as a cluster's generators write at once.
    fn batch_size(&self, modality: Modality, call: &Call) -> Result<usize>;
}

/// The outcomes of earlier answers.
pub trait Cache {
    /// One digest of everything that an answer depends on, besides the question and the adapter.
    fn circumstances(&self, modality: Modality, call: &Call) -> Result<String>;
    /// The library's revision.
    fn revision(&self) -> Result<i64>;
    fn get(&self, key: &str) -> Result<Option<String>>;
    /// Stores nothing if the library has changed since `revision`.
    fn put(&self, key: &str, json: &str, revision: i64) -> Result<()>;
}

/// The encoders that some metrics rest on.
pub trait MetricModels: Sync {
    /// BERTScore's F1, best over the references.
    fn bert_score(&self, reply: &str, references: &[String], call: &Call) -> Result<f64>;
    fn has_entailment(&self) -> bool;
    /// Judges whether each premise entails its statement.
    fn infer(&self, pairs: &[(String, String)], call: &Call) -> Result<Vec<Inference>>;
}

/// The extractive model that labels the examples.
pub trait Reader {
    /// The passages that `ask` would show the model for this question.
    fn passages(&self, question: &Question, call: &Call) -> Result<Vec<Passage>>;
    /// The span is empty if the text has no answer.
    fn read(&self, question: &str, text: &str, call: &Call) -> Result<Span>;
}
