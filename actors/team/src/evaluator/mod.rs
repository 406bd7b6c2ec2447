//! The Evaluator runs `ragwell_improving::scoring` on the other actors, one scoring at a time.

mod actor;
mod cache;
mod parts;
mod reader;

pub use actor::{Circumstances, Evaluator};
pub use parts::{EvaluatorParts, QUESTIONS_AT_ONCE};
pub use ragwell_improving::scoring::{Evaluate, EvaluateReader};
