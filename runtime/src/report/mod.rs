//! Experiments: the stages are trained one after another, and the result of each is scored on every test file.

mod cells;
mod experiment;
mod page;
mod table;

pub use experiment::Experiment;
pub(crate) use experiment::run;
pub use table::{Report, Row, TestSet, Trained};
