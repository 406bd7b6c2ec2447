//! A question, with its conversation and any label.

use serde::{Deserialize, Serialize};

use crate::images::Image;
use crate::passage::{Passage, PassageId};
use crate::scope::Scope;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: String,
    pub question: String,
    /// Empty when the right reply is a refusal.
    pub answers: Vec<String>,
    /// Empty when passages are to be retrieved.
    pub contexts: Vec<Context>,
    /// How many of the first contexts the answer needs together, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub supporting: Option<usize>,
    pub history: Vec<Turn>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    pub style: Style,
    /// The name of the file that holds the answer, if known.
    pub source: Option<String>,
    /// The sentences of the documents that bear the answer out, if known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    /// Whether the question goes to the model as it stands, with no passages and no instructions.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_chat: bool,
    /// An answer that is worse than the first of `answers`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejected: Option<String>,
    /// The group that an evaluation also counts the question in. It has no bearing on the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Whether the question is asked of its `source` alone.
    #[serde(default, rename = "scoped", skip_serializing_if = "std::ops::Not::not")]
    pub is_scoped: bool,
}

impl Question {
    /// The conversation, with the question as its last turn.
    pub fn turns(&self) -> Vec<Turn> {
        self.history.iter().cloned().chain([Turn::new("user", &self.question)]).collect()
    }

    /// Narrows `library` to a scoped question's source. A question with contexts is answered from those instead.
    pub fn scope_within(&self, library: Scope) -> Scope {
        match &self.source {
            Some(source) if self.is_scoped && self.contexts.is_empty() => {
                Scope { source: Some(source.into()), ..library }
            }
            _ => library,
        }
    }

    /// The contexts as passages. Each has its title as its source, or else its number.
    pub fn given_passages(&self) -> Vec<Passage> {
        let mut passages = Vec::new();
        for (index, Context { title, text }) in self.contexts.iter().enumerate() {
            passages.push(Passage {
                id: PassageId::of(title, text, None),
                source: if title.is_empty() { format!("context {}", index + 1) } else { title.clone() },
                title: title.clone(),
                text: text.clone(),
                ..Passage::default()
            });
        }
        passages
    }
}

/// A text that comes with a question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Context {
    #[serde(default)]
    pub title: String,
    pub text: String,
}

/// One message of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub role: String,
    pub content: String,
}

impl Turn {
    pub fn new(role: &str, content: impl Into<String>) -> Self {
        Self { role: role.into(), content: content.into() }
    }
}

/// The form of an answer. It is part of the prompt, so tuning one form does not destroy the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Style {
    /// Chosen from the question's wording.
    #[default]
    Auto,
    /// A phrase.
    Short,
    /// Whole sentences.
    Full,
}

impl std::str::FromStr for Style {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.trim().to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "short" => Ok(Self::Short),
            "full" => Ok(Self::Full),
            _ => Err(format!("`{name}` is not a style; use auto, short or full")),
        }
    }
}
