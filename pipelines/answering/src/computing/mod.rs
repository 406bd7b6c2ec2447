//! Answers that are computed from a table's rows.
//!
//! The question's words are linked to the table's columns and cells (`reading`). Those links make the grammar of the
//! queries that the question may mean (`records`, `calculator`), and each query is run (`running`). A fitted model
//! ranks them (`ranker`), and where it is in doubt the generator writes one under that grammar (`generating`).

pub mod likeness;
pub mod query;
pub mod replying;
pub mod running;
pub mod showing;

pub(crate) mod ambiguity;
pub(crate) mod generating;
pub(crate) mod interpreting;

mod calculator;
mod candidates;
mod columns;
mod conditions;
mod describing;
mod features;
mod filtering;
mod lines;
mod ranker;
mod reading;
mod records;
mod selections;
mod sql;
mod superseding;
mod values;

pub use candidates::Candidate;
pub use interpreting::{Proposals, propose};
pub use ranker::chances;
pub use reading::{Asked, Source};
