//! Whole runs.

pub mod script;

mod resuming;
mod scoring;
mod starts;
mod states;
mod verdicts;
mod world;
