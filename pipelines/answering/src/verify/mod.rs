//! Step 4: weighs the draft and whatever else could be said, and gives the best of it or a refusal.

mod chart;
mod confidence;
mod decision;
mod offer;
mod ordering;
mod phrase;
mod prose;
mod quotation;
mod selection;
mod verdict;

pub(crate) use decision::{Verified, verify};
