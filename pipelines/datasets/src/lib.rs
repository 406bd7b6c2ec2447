//! Files of labelled questions, and the metrics that score answers and rankings against them.

pub mod correctness;
pub mod estimate;
pub mod metrics;
pub mod questions;
pub mod retrieval;
pub mod rouge;
pub mod summac;
