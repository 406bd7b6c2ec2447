//! The pipeline on scripted parts and a fake clock, with no model and no database.

mod budget;
mod examples;
mod runs;
