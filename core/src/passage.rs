//! A piece of a document, and how it ranks.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::hashing::digest;
use crate::text::one_line;

/// A piece of a document, as the model is shown it.
///
/// A paused run's examples are stored in this form, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    #[serde(default)]
    pub id: PassageId,
    pub source: String,
    pub page: Option<u32>,
    pub place: Option<String>,
    pub date: Option<String>,
    /// What the question calls the passage's document, where the passage does not say so itself: the names of its file
    /// and folders, and its parties. Empty if there is nothing to add.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub label: String,
    pub title: String,
    pub text: String,
    /// The id of a figure's picture. A figure's text is its caption, and may be empty.
    pub figure: Option<String>,
    /// The log-odds that the passage bears on the question, on the reranker's scale; `None` until it is ranked.
    #[serde(rename = "score")]
    pub relevance: Option<f32>,
    /// The score of keyword and vector search together, if they found the passage.
    #[serde(default)]
    pub fused_score: Option<f32>,
    #[serde(default)]
    pub priority: Priority,
    /// The context gate's α, if a gate chose the passage.
    pub weight: Option<f32>,
}

/// A digest of a passage's heading, text and picture. It survives renames and reindexing, copies of a passage share it,
/// and the pieces that a passage is cut into for a prompt keep it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PassageId(String);

impl PassageId {
    /// The id does not depend on how the lines are wrapped.
    pub fn of(title: &str, text: &str, figure: Option<&str>) -> Self {
        let mut contents = format!("{}\n{}", one_line(title), one_line(text));
        if let Some(figure) = figure {
            contents = format!("{contents}\n{figure}");
        }
        Self(digest(contents)[..32].into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// How much a prompt needs a passage. When the prompt is too long, the lowest goes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Priority {
    /// Only the passage's scores count.
    #[default]
    Ranked,
    /// A label names it as one of several passages that the answer needs.
    Supporting,
    /// It is a supporting passage, and holds the answer itself.
    HoldsAnswer,
    /// The example is about it, or it is the caption of the figure that the model looks at.
    Subject,
}

impl Passage {
    /// The passage under its label and headings, which is what every model reads.
    pub fn titled(&self) -> String {
        self.under_headings(&self.text)
    }

    /// A part of the passage under its label and headings.
    pub fn under_headings(&self, text: &str) -> String {
        let mut headings = vec![self.label.trim(), self.title.trim()];
        headings.retain(|heading| !heading.is_empty());
        let text = text.trim();
        if headings.is_empty() { text.into() } else { format!("{}: {text}", headings.join(" > ")) }
    }

    /// The relevance, with even odds for a passage that was never ranked.
    pub fn log_odds(&self) -> f32 {
        self.relevance.unwrap_or(0.0)
    }

    /// `Greater` if a prompt should rather keep this passage than `other`.
    pub fn compare_importance(&self, other: &Self) -> Ordering {
        if self.priority != Priority::Ranked || other.priority != Priority::Ranked {
            return self.priority.cmp(&other.priority);
        }
        let score = |passage: &Self| passage.relevance.or(passage.fused_score).unwrap_or(0.0);
        score(self).total_cmp(&score(other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_ignores_wrapping_and_nothing_else() {
        let id = PassageId::of("Bays", "Bay 4 closes\nat 17:40.", None);
        assert_eq!(id, PassageId::of("Bays ", "Bay 4  closes at 17:40.", None));
        assert_ne!(id, PassageId::of("", "Bay 4 closes at 17:40.", None));
        assert_ne!(id, PassageId::of("Bays", "Bay 4 closes at 17:40.", Some("picture")));
    }

    #[test]
    fn priority_counts_before_any_score() {
        let ranked = |relevance| Passage { relevance: Some(relevance), ..Passage::default() };
        let subject = |relevance| Passage { priority: Priority::Subject, ..ranked(relevance) };
        assert_eq!(subject(-9.0).compare_importance(&ranked(9.0)), Ordering::Greater);
        assert_eq!(subject(-9.0).compare_importance(&subject(9.0)), Ordering::Equal);
        assert_eq!(ranked(-1.0).compare_importance(&Passage::default()), Ordering::Less);
    }
}
