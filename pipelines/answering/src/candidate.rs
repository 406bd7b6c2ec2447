//! A reply that might be given, with the signs for and against it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// One of the replies that were weighed for a question.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Candidate {
    /// Where it came from.
    pub form: Form,
    /// The reply.
    pub text: String,
    /// The measurements that its confidence is computed from, by name.
    pub signals: BTreeMap<String, f64>,
    /// What rules it out, whatever its signals.
    pub flaw: Option<Flaw>,
    /// The chance that it is right, from 0 to 1.
    pub confidence: f64,
}

/// Where a reply came from. Each form has its own weights for the signals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Form {
    /// The model's short answer.
    Phrase,
    /// The sentence in which the reader found an answer.
    Sentence,
    /// The part of a section that bears most on the question.
    Excerpt,
    /// "Yes", with the sentence that decides it.
    Yes,
    /// "No", with the sentence that decides it.
    No,
    /// The vision model's short answer about a chart.
    Chart,
}

/// What rules a reply out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Flaw {
    /// The question names someone or something that the cited documents never mention.
    AbsentName,
    /// The question has a word that is nowhere in the library, and the reader finds no answer.
    UnknownSubject,
    /// The question is about bay 4, say, and the cited sentence about bay 5; or about a width, and that about a length.
    OtherThing,
    /// No sentence of the passages has its words.
    NoSource,
    /// It has a number that the cited sentence or row lacks.
    StrayNumber,
    /// Its value is in another row or column than the question asks for.
    OtherCell,
    /// It only repeats the question, or is not the sort of thing that was asked for.
    NoAnswer,
    /// It says the opposite of the sentence that it would cite.
    Contradicted,
}
