//! Settings: their layers, their ranges, and the values that follow from the language or the machine.

mod config;
mod default_model;
mod hours;
mod language;
mod ranges;
mod recommendation;

pub use config::Config;
pub use hours::Hours;
pub use recommendation::{Recommendation, recommend_profile};
