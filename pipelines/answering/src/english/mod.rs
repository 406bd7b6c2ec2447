//! Every English word list and wording rule. Nothing outside this folder knows a word of English, apart from prompts.

pub mod about_library;
pub mod charts;
pub mod comparing;
pub mod computing;
pub mod dates;
pub(crate) mod dimensions;
pub mod figures;
pub mod follow_up;
pub mod kind;
pub mod names;
pub mod proposing;
pub mod ranges;
pub mod remarks;
pub mod scoring;
pub mod statement;
pub mod style;
pub mod suggesting;
pub mod tables;
pub mod versions;
pub mod voices;
pub mod wording;
pub mod words;
pub mod writing;
