//! A question on its way in, with who asks it and of which adapter.

use anyhow::Result;
use ragwell_core::generation::Decoding;
use ragwell_core::{AdapterSet, Question, Scope, require};
use serde::{Deserialize, Serialize};

use crate::reply::Answer;

/// Counting the tokens of anything longer would only delay the error.
pub(crate) const MAX_QUESTION_BYTES: usize = 1 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Request {
    pub question: Question,
    pub adapter_set: AdapterSet,
    pub scope: Scope,
    pub asker: Asker,
    /// Whether the reply is verified, as a person's always is. Otherwise it is the model's own, which `report` compares.
    pub is_checked: bool,
    /// The name of the asker's key.
    pub name: Option<String>,
    /// The id of the conversation that the answer is kept in.
    #[serde(default)]
    pub conversation: Option<String>,
    /// Its `max_tokens` can only shorten the style's own limit.
    pub decoding: Decoding,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Asker {
    /// The answer is reported as progress and recorded, and a correction takes its place.
    #[default]
    Person,
    /// A person who named an adapter, and wants that adapter's own answer rather than a correction.
    PersonComparing,
    /// The answer is not recorded, and waits while people ask.
    Evaluator,
}

impl ragwell_core::Request for Request {
    type Reply = Answer;
}

impl Request {
    pub(crate) fn check(&self) -> Result<()> {
        let Question { question, history, .. } = &self.question;
        let bytes = question.len() + history.iter().map(|turn| turn.content.len()).sum::<usize>();
        require!(!question.trim().is_empty(), "the question is empty; ask something");
        require!(
            bytes <= MAX_QUESTION_BYTES,
            "the question has {bytes} bytes with its conversation, and the limit is {MAX_QUESTION_BYTES}; shorten it"
        );
        Ok(())
    }

    pub(crate) fn wants_check(&self) -> bool {
        self.is_checked || self.is_from_person()
    }

    pub(crate) fn is_from_person(&self) -> bool {
        self.asker != Asker::Evaluator
    }
}
