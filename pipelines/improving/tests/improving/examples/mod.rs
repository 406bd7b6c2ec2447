//! Making examples.

mod harbour;
mod holdout;
mod privacy;
mod ratings;
mod script;
mod serving;
mod writing;
