//! Keeps the library in step with files, and finds passages in it.
//!
//! This crate owns no model. [`ingest`] sees the parser and the encoders through traits, and [`retrieve`] is given the
//! vectors of its queries.

pub mod ingest;
pub mod retrieve;
pub mod scope;

mod index;
mod passages;

pub use index::open_index;
pub use ingest::{AddReport, Chunks, FileProblem, Inventory, StoredDocument, Unread, is_readable, unread};
pub use passages::{first_passage, passage_of};
