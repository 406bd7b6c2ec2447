//! Files of labelled questions: JSON Lines, CSV, and the layouts that public data sets come in.

pub mod beir;

mod answers;
mod contexts;
mod conversation;
mod files;
mod images;
mod json;
mod json_rows;
mod labelled;
mod squad;
mod table;
mod text_file;
mod values;

pub use files::{read, read_answers};
pub use json::parse_json;
