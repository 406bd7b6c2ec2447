//! Whether a reply is right, refused or wrong, as the person who asked would see it.
//!
//! F1 rewards a reply for being as short as its reference. These rules ask only whether the answer is easy to find.

mod numbers;
mod outcome;
mod rules;
mod words;

pub use outcome::{Correctness, OutcomeShares};
