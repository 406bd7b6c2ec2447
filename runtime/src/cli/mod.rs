//! The `ragwell` program, built on the public API alone.

mod adapters;
mod administration;
mod arguments;
mod benchmarks;
mod candle_threads;
mod commands;
mod conversation;
mod documents;
mod entry;
mod evaluation;
mod help;
mod input;
mod interrupt;
mod listings;
mod measurements;
mod opening;
mod output;
mod progress;
mod review;
mod teaching;
mod training;
mod wording;

pub use entry::main;
