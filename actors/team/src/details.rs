//! What is kept beside an answer's text, so that the history can show it as it was shown.

use ragwell_answering::{Answer, Request};
use serde::{Deserialize, Serialize};

/// What an answer was asked of, and the warnings that came with it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[non_exhaustive]
#[schemars(rename = "AnswerDetails")]
pub struct Details {
    /// The files and folders that the question was about. None stands for the whole library.
    pub sources: Vec<String>,
    /// The collection that the question was about.
    pub collection: Option<String>,
    /// The id for feedback, if the answer was a person's correction.
    pub correction_id: Option<String>,
    /// Whether the answer says that the documents do not hold the answer.
    pub refused: bool,
    /// Whether the answer is a passage of the documents, word for word.
    pub quoted: bool,
    /// The question as it was understood, if its spelling was mended.
    pub read_as: Option<String>,
    /// The answer's sentences that the passages probably do not support.
    pub unsupported: Vec<String>,
    /// The sentences that were left out, because the passages do not support them.
    pub withheld: usize,
    /// Whether only some of the passages were read for a summary or a list.
    pub partial: bool,
    /// Whether the token limit cut the answer short.
    pub truncated: bool,
    /// The images that the model looked at.
    pub images_read: usize,
}

impl Details {
    /// From what the store keeps of an answer.
    pub fn stored(json: Option<&str>, sources: &[String]) -> serde_json::Result<Self> {
        Ok(Self { sources: sources.into(), ..serde_json::from_str(json.unwrap_or("{}"))? })
    }

    pub fn of(Request { scope, .. }: &Request, answer: &Answer) -> Self {
        Self {
            // They are stored with the question, where they follow a rename.
            sources: Vec::new(),
            collection: scope.collection.clone(),
            correction_id: answer.corrected.then(|| answer.id.clone()),
            refused: answer.refused,
            quoted: answer.quoted,
            read_as: answer.read_as.clone(),
            unsupported: answer.unsupported.clone(),
            withheld: answer.withheld,
            partial: answer.partial,
            truncated: answer.truncated,
            images_read: answer.images_read,
        }
    }
}
