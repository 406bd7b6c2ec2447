//! Every English word list and wording rule. Nothing outside this folder knows a word of English, apart from prompts.

pub mod about_library;
pub mod figures;
pub mod follow_up;
pub mod kind;
pub mod scoring;
pub mod style;
pub mod words;
pub mod writing;
