//! What an answer is made from.

use ragwell_core::generation::Usage;
use ragwell_core::{Passage, Reading};

use crate::citations::Citation;
use crate::view::View;

pub enum Evidence {
    /// A person's correction, which answers in place of the model.
    Correction { id: String, text: String, passages: Vec<Passage> },
    /// A reply that the program made itself, with a passage of each document that it names.
    Exact { text: String, citations: Vec<Citation>, passages: Vec<Passage> },
    /// The library does not have what the question names.
    Nothing,
    /// What a query on a table gave.
    Computed(Computed),
    /// The answer would have to be worked out from a table's rows, and no query is likely enough.
    NotComputed,
    /// Nothing but the conversation itself.
    Conversation(View),
    /// The best passages, for one prompt.
    Passages(Box<Passages>),
    /// A file, a folder or a collection, for one prompt to each section.
    Sections(Sections),
}

impl Evidence {
    pub fn is_correction(&self) -> bool {
        matches!(self, Self::Correction { .. })
    }
}

#[derive(Clone, Default)]
pub struct Computed {
    /// The value and how it was computed, or why the table cannot give it.
    pub text: String,
    pub is_refusal: bool,
    /// Whether a list is longer than a reply may be.
    pub is_partial: bool,
    /// Whether it is a sum or an average.
    pub is_total: bool,
    /// The chance that the query is the one that the question means.
    pub confidence: f64,
    /// The table's document.
    pub source: String,
    /// The rows, and the passages that they stand in.
    pub citations: Vec<Citation>,
    pub passages: Vec<Passage>,
    pub usage: Usage,
}

pub struct Passages {
    pub view: View,
    /// Best first.
    pub passages: Vec<Passage>,
    /// Whether the first passage is the caption of a retrieved figure, which the model looks at.
    pub opens_with_figure: bool,
    pub search: Findings,
    /// The part of a section that a reply may quote. Only a question that calls for more than a phrase has one.
    pub excerpt: Option<Excerpt>,
    /// Only a phrase or a verdict is written from single sentences.
    pub focus: Option<Focus>,
    /// Whether the excerpt is the reply, so that the model is not asked.
    pub is_only_quoted: bool,
    /// The text that is printed in the images, if they are charts and the reply is to be checked against it.
    pub printed: Option<String>,
    /// What a table gave, where another document's prose may answer better.
    pub computed: Option<Computed>,
}

impl Passages {
    /// Whether the reply waits for its checks. What a picture other than a chart shows cannot be checked.
    pub fn is_verified(&self, is_guarded: bool) -> bool {
        self.printed.is_some() || (is_guarded && self.view.images.is_empty())
    }
}

/// What a search found, beyond the passages that the model reads.
#[derive(Default)]
pub struct Findings {
    /// Best first, with those that the model reads.
    pub ranked: Vec<Passage>,
    /// A passage of an older version of the best one's document, which says something else.
    pub outdated: Option<Passage>,
    /// The document that the conversation has been about.
    pub continued: Option<String>,
    /// Whether the second passage was found by way of the first.
    pub is_two_hops: bool,
}

/// The sentences that the model reads.
pub struct Focus {
    /// Whole, and best first.
    pub passages: Vec<Passage>,
    /// Those of them that have a sentence to show, with only those sentences.
    pub narrowed: Vec<Passage>,
    /// The sentences that the model is shown, as one text. For a yes or a no it has only the best of them, since the
    /// entailment model does poorly with a long premise.
    pub premise: String,
    /// All of the passages' sentences and their likeliest rows, best first.
    pub sentences: Vec<Sentence>,
    /// What the reader made of the whole passages, and the words that it took for the answer.
    pub reading: Option<Reading>,
    pub span: String,
}

pub struct Sentence {
    /// The index of its passage, and its own among that passage's sentences.
    pub passage: usize,
    pub position: usize,
    pub text: String,
    pub relevance: f32,
}

/// Neighbouring sentences of one section.
pub struct Excerpt {
    pub text: String,
    /// The passages that the text runs through, in reading order.
    pub passages: Vec<Passage>,
    /// The passage that the search found, and the relevance of its best sentence.
    pub found: Passage,
    pub sentence_relevance: f32,
    pub has_list: bool,
    /// Whether a list is longer than a reply may be.
    pub is_cut: bool,
}

pub struct Sections {
    pub view: View,
    /// What the model is asked about each section.
    pub question: String,
    /// In reading order; none is empty.
    pub sections: Vec<Vec<Passage>>,
    /// Whether a summary of everything is wanted, rather than of one subject.
    pub is_about_the_whole: bool,
    /// Whether every passage of the scope is in a section.
    pub covers_scope: bool,
}
