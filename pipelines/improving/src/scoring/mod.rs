//! Scores adapters by their answers through the serving path: for a run, for its gate, and for a file of questions.

mod asking;
mod cached;
mod evaluation;
mod looks;
mod metrics;
mod parts;

pub use cached::{Score, Scored, score};
pub use evaluation::{Evaluate, EvaluateReader, Evaluation, Prediction, Weighed, evaluate, evaluate_reader};
pub use looks::{Judge, Judgement, Sample, judge};
pub use parts::{Cache, MetricModels, Parts, Reader, Serving};
