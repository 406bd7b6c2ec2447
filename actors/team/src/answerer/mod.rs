//! The Answerer runs `ragwell_answering` on the other actors.

mod actor;
mod history;
mod library;
mod model;
mod parts;

pub use actor::Answerer;
pub use parts::{AnswererParts, Connected};
