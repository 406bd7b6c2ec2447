//! The values that every other crate passes around: passages, questions, prompts and examples.
//!
//! Nothing here knows a language's words, so the models that depend on this crate are not compiled again when a word
//! list changes.

pub mod context_gate;
pub mod example;
pub mod generation;
pub mod grader;
pub mod images;
pub mod marks;
pub mod prompt;
pub mod sampling;
pub mod text;

mod adapter_set;
mod errors;
mod hashing;
mod passage;
mod question;
mod scope;
mod signals;

pub use adapter_set::{AdapterSet, Modality};
pub use errors::{Missing, NoDocuments};
pub use hashing::{Random, digest, random};
pub use passage::{Passage, PassageId, Priority};
pub use question::{Context, Question, Style, Turn};
pub use ragwell_call::{
    Broken, Call, Cancel, Failure, Fault, Invalid, Progress, Request, get_or_load, get_or_load_shared, lock, require,
};
pub use scope::{Scope, collection_name};
pub use signals::{Inference, Reading, Span, TokenVectors, mean};
