//! The settings that decide an answer. `configs/defaults.toml` gives their values and meanings.

use ragwell_core::Style;
use ragwell_core::context_gate::CutOff;
use ragwell_core::prompt::Limits;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub retrieval: Retrieval,
    pub answer: Answers,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retrieval {
    pub candidates: usize,
    pub rerank: usize,
    pub passages: usize,
    pub passage_tokens: usize,
    pub margin: f32,
    pub refusal_threshold: f32,
    pub chooser: Chooser,
    pub gate_candidates: usize,
    pub book: Book,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Chooser {
    Gate,
    Reranker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Book {
    Open,
    Closed,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answers {
    pub short_tokens: usize,
    pub full_tokens: usize,
    pub sections: usize,
    pub min_confidence: f64,
}

impl Settings {
    /// Whether a reply that fails its checks is withheld or replaced. The model then reads single sentences.
    pub fn guards_replies(&self) -> bool {
        self.answer.min_confidence > 0.0 && self.retrieval.book == Book::Open
    }

    /// The limits of a prompt in this style, for a model that reads `context_tokens`.
    pub fn limits(&self, style: Style, context_tokens: usize) -> Limits {
        Limits {
            context: context_tokens,
            answer: if style == Style::Full { self.answer.full_tokens } else { self.answer.short_tokens },
            passages: self.retrieval.passage_tokens,
            is_closed_book: self.retrieval.book == Book::Closed,
        }
    }
}

impl Retrieval {
    pub fn cut_off(&self) -> CutOff {
        CutOff { passages: self.passages, margin: self.margin }
    }
}
