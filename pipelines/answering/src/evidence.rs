//! What an answer is made from.

use ragwell_core::Passage;

use crate::citations::Citation;
use crate::view::View;

pub enum Evidence {
    /// A person's correction, which answers in place of the model.
    Correction { id: String, text: String, passages: Vec<Passage> },
    /// A reply that the program made itself, with a passage of each document that it names.
    Exact { text: String, citations: Vec<Citation>, passages: Vec<Passage> },
    /// The library does not have what the question names.
    Nothing,
    /// Nothing but the conversation itself.
    Conversation(View),
    /// The best passages, for one prompt.
    Passages(Passages),
    /// A file, a folder or a collection, for one prompt to each section.
    Sections(Sections),
}

pub struct Passages {
    pub view: View,
    /// Best first.
    pub passages: Vec<Passage>,
    /// Whether the first passage is the caption of a retrieved figure, which the model looks at.
    pub opens_with_figure: bool,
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
