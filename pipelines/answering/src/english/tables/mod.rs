//! The wording of questions about tables, and of the replies to them.

pub mod cues;
pub mod forms;
pub mod periods;
pub mod synonyms;
pub mod telling;
pub mod tokens;
pub mod units;
