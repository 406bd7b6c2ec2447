//! What one question, or one part of a question, asks for. Every later step reads the plan.
//!
//! To add a kind of question, add it to [`Kind`] in `english/kind.rs`, with the wording that asks for it. The compiler
//! then points to `Kind::wants_everything`, and to the `match` in `gather/evidence.rs` that picks each kind's evidence.

use std::borrow::Cow;

use anyhow::Result;
use ragwell_core::prompt::{self, Limits};
use ragwell_core::{Question, Scope, Style};

pub use crate::english::kind::Kind;
use crate::english::{about_library, follow_up, kind, style, wording};
use crate::naming;
use crate::parts::Library;

/// A longer text is not searched for names, which takes time for each document.
pub(crate) const MAX_RECOGNISED_BYTES: usize = 1024;

pub struct Plan<'a> {
    /// The asker's, or its standalone form if it only swaps a name in the question before it.
    pub question: Cow<'a, Question>,
    /// Where to look: the asker's scope, or the one document in it that the question names.
    pub scope: Scope,
    pub named: Named,
    pub kind: Kind,
    /// Never `Auto`.
    pub style: Style,
    /// What is searched for: the question without its courtesies and, for a follow-up, with what it leans on.
    pub query: String,
    /// The query with the earlier questions, for when `query` alone finds little.
    pub query_in_context: Option<String>,
    /// Whether a reply that fails its checks is withheld or replaced.
    pub is_guarded: bool,
    /// Whether the reply is joined with others, and so cannot be streamed by itself.
    pub is_a_part: bool,
    /// For one side of a comparison, what that side is called.
    pub side: Option<String>,
}

/// The documents that a question names.
#[derive(Debug, PartialEq)]
pub enum Named {
    /// None, or several that are all meant.
    NoSingleOne,
    /// The plan's scope is that document, and the question asks for nothing but its contents.
    Whole,
    /// The plan's scope is that document, and the question asks about something in it.
    Part,
    /// The name fits all of these.
    Ambiguous(Vec<String>),
    /// A file that the scope does not have.
    Missing,
}

/// The plan that the wording alone gives.
pub fn plan<'a>(question: &'a Question, scope: &Scope) -> Plan<'a> {
    from_wording(Cow::Borrowed(question), scope)
}

fn from_wording<'a>(mut question: Cow<'a, Question>, scope: &Scope) -> Plan<'a> {
    if !question.is_chat
        && question.question.len() <= MAX_RECOGNISED_BYTES
        && let Some(standalone) = follow_up::spelled_out(&question)
    {
        // A small model that sees the earlier answer gives it again.
        let history = prompt::kept_turns(&question.history, usize::MAX);
        question = Cow::Owned(Question { question: standalone, history, ..question.into_owned() });
    }
    let kind = kind_of(&question);
    let query = match kind {
        Kind::Draft => wording::subject_of_draft(&question.question).unwrap_or_default().into(),
        _ => follow_up::search_query(&question),
    };
    Plan {
        scope: scope.clone(),
        named: Named::NoSingleOne,
        kind,
        style: style::for_kind(question.style, kind, &question.question),
        query_in_context: follow_up::in_context(&question).filter(|longer| *longer != query),
        query,
        is_guarded: false,
        is_a_part: false,
        side: None,
        question,
    }
}

/// The plan, with the document that the question names in this library.
pub fn in_library<'a>(question: Cow<'a, Question>, scope: &Scope, library: &dyn Library) -> Result<Plan<'a>> {
    let mut plan = from_wording(question, scope);
    let text = &plan.question.question.clone();
    match plan.kind {
        _ if plan.query.len().max(text.len()) > MAX_RECOGNISED_BYTES => {}
        // Asked of one file, "How many documents are there?" is about what that file says.
        Kind::Catalogue if scope.source.is_some() && library.documents(scope)?.len() == 1 => plan.kind = kind::of(text),
        Kind::Greeting | Kind::Catalogue | Kind::Mentions | Kind::Chat => {}
        _ if plan.retrieves() && plan.question.images.is_empty() => {
            if naming::has_file_name(text) {
                plan.narrow_to_file_name(&library.documents(scope)?);
            } else if naming::has_file_name(&plan.query) {
                plan.narrow_to_earlier_file(&library.documents(scope)?);
            } else if plan.kind == Kind::Summary && scope.source.is_none() {
                plan.narrow_to_description(&library.documents(scope)?);
            }
        }
        _ => {}
    }
    plan.style = style::for_kind(plan.question.style, plan.kind, text);
    Ok(plan)
}

fn kind_of(question: &Question) -> Kind {
    if question.is_chat {
        return Kind::Chat;
    }
    let is_in_conversation = question.history.iter().any(|turn| turn.role == "user");
    let brings_nothing = question.contexts.is_empty() && question.images.is_empty();
    if brings_nothing
        && question.question.len() <= MAX_RECOGNISED_BYTES
        && let Some(kind) = about_library::kind_of(&question.question, is_in_conversation)
    {
        return kind;
    }
    kind::of(&question.question)
}

impl Plan<'_> {
    fn narrow_to_file_name(&mut self, documents: &[String]) {
        let text = &self.question.question.clone();
        let spelled = naming::spelled_out(text, documents);
        if spelled.documents.is_empty() && naming::relies_on_a_file(text) {
            self.named = Named::Missing;
        }
        let Some(before) = &spelled.before else { return };
        let wants_contents = kind::asks_only_for_contents(&spelled.rest);
        match spelled.documents[..] {
            [document] if wants_contents => {
                self.kind = Kind::Summary;
                self.scope.source = Some(document.into());
                self.named = Named::Whole;
            }
            [document] if kind::looks_in_what_follows(before) => self.look_in(document),
            [_, _, ..] if wants_contents => {
                self.named = Named::Ambiguous(spelled.documents.into_iter().map(String::from).collect());
            }
            _ => {}
        }
    }

    /// A follow-up's query has the questions that it leans on, and so the file that they looked in.
    fn narrow_to_earlier_file(&mut self, documents: &[String]) {
        let spelled = naming::spelled_out(&self.query, documents);
        if let ([document], Some(before)) = (&spelled.documents[..], &spelled.before)
            && kind::looks_in_what_follows(before)
        {
            self.look_in(document);
        }
    }

    fn look_in(&mut self, document: &str) {
        self.scope.source = Some(document.into());
        self.named = Named::Part;
        // A file's name is not in its passages, and would only lower their relevance.
        self.query = naming::spelled_out(&self.query, &[document.into()]).rest;
    }

    fn narrow_to_description(&mut self, documents: &[String]) {
        let described = naming::described(&self.question.question, documents);
        match described[..] {
            [] => {}
            [document] => {
                self.scope.source = Some(document.into());
                self.named = Named::Whole;
            }
            _ => self.named = Named::Ambiguous(described.into_iter().map(String::from).collect()),
        }
    }

    /// Whether the passages are the library's to find, rather than given with the question.
    pub fn retrieves(&self) -> bool {
        self.question.contexts.is_empty()
    }

    /// The sentence that asks, without a file's name that only says where to look.
    pub fn asking(&self) -> &str {
        wording::asking_part(if self.named == Named::Part { &self.query } else { &self.question.question })
    }

    /// Whether the asker is in the middle of a conversation or speaks of their own case, so that a bare phrase or a
    /// bare yes would leave out what they need to know.
    pub fn wants_context(&self) -> bool {
        self.question.style == Style::Auto
            && (self.is_in_conversation() || wording::is_personal(&self.question.question))
    }

    pub fn is_in_conversation(&self) -> bool {
        self.question.history.iter().any(|turn| turn.role == "user")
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
