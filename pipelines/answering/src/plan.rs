//! Step 1: a question is understood once, and every later step reads the plan.
//!
//! To add a kind of question, add it to [`Kind`] in `english/kind.rs`, with the wording that asks for it. The compiler
//! then points to `Kind::wants_everything`, and to the `match` in `gather/evidence.rs` that picks each kind's evidence.

use ragwell_core::prompt::{self, Limits};
use ragwell_core::{Question, Scope, Style};

pub use crate::english::kind::Kind;
use crate::english::{follow_up, kind, style};

pub struct Plan<'a> {
    pub question: &'a Question,
    pub scope: &'a Scope,
    pub kind: Kind,
    /// Never `Auto`.
    pub style: Style,
    /// What is searched for: the question without its courtesies and, for a follow-up, with what it leans on.
    pub query: String,
    /// The query with the earlier questions, for when `query` alone finds little.
    pub query_in_context: Option<String>,
}

pub fn plan<'a>(question: &'a Question, scope: &'a Scope) -> Plan<'a> {
    let kind = if question.is_chat { Kind::Chat } else { kind::of(&question.question) };
    let query = follow_up::search_query(question);
    Plan {
        question,
        scope,
        kind,
        style: style::for_kind(question.style, kind, &question.question),
        query_in_context: follow_up::in_context(question).filter(|longer| *longer != query),
        query,
    }
}

impl Plan<'_> {
    /// Whether the passages are the library's to find, rather than given with the question.
    pub fn retrieves(&self) -> bool {
        self.question.contexts.is_empty()
    }

    /// Whether the question brings a text and asks for its summary.
    pub fn summarizes_its_contexts(&self) -> bool {
        self.kind == Kind::Summary && !self.retrieves()
    }

    /// The question's part of a prompt, without images.
    pub fn prompt_request(&self, limits: Limits) -> prompt::Request<'_> {
        prompt::Request {
            question: &self.question.question,
            history: &self.question.history,
            images: &[],
            style: self.style,
            limits,
        }
    }
}
