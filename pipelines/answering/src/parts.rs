//! What answering needs from the rest of the program. Actors implement these traits, and tests script them.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use ragwell_core::context_gate::{Choice, ContextGate, CutOff};
use ragwell_core::generation::{Decoding, Generation};
use ragwell_core::images::{Image, PromptImage};
use ragwell_core::prompt::ChatEncoder;
use ragwell_core::{Call, Inference, Modality, Passage, Reading, Scope, Style};
use ragwell_tables::Table;

use crate::reply::Answer;
use crate::request::Request;
use crate::settings::Settings;

#[derive(Clone, Copy)]
pub struct Parts<'a> {
    pub settings: Settings,
    pub library: &'a dyn Library,
    pub model: &'a dyn Model,
    pub judge: &'a dyn Judge,
    pub history: &'a dyn History,
}

/// The documents, and search among them.
pub trait Library {
    fn is_empty(&self) -> Result<bool>;

    fn passage_count(&self) -> Result<usize>;

    fn has_pictures(&self) -> Result<bool>;

    /// Fails if the scope names a collection or a file that is not there.
    fn check_scope(&self, scope: &Scope) -> Result<()>;

    /// The passages of a file, a folder or a collection in reading order, without figures that have no caption.
    fn passages_in(&self, scope: &Scope) -> Result<Vec<Passage>>;

    /// The paths of the scope's documents, in order.
    fn documents(&self, scope: &Scope) -> Result<Vec<String>>;

    /// `None` if the document has just left the library.
    fn first_passage(&self, document: &str) -> Result<Option<Passage>>;

    /// A document's first lines, with its title.
    fn opening(&self, document: &str) -> Result<String>;

    /// The passage and up to `reach` on each side of it, in reading order. Empty if it is not in the library.
    fn around(&self, passage: &Passage, reach: u32) -> Result<Vec<Passage>>;

    /// For each word, a passage that has it with any ending, or else one whose document has it in its path.
    fn first_uses(&self, words: &[String], scope: &Scope) -> Result<Vec<Option<Passage>>>;

    /// Up to `limit` of the scope's tables, by how well their names, columns and cells fit the query.
    fn tables(&self, query: &str, scope: &Scope, limit: usize) -> Result<Vec<StoredTable>>;

    /// Each of a table's rows as the passage that it stands in, and its text there.
    fn table_rows(&self, table: i64, rows: &[usize]) -> Result<Vec<(Passage, String)>>;

    /// The words and numbers that OCR finds in an image. `None` without OCR.
    fn printed_text(&self, image: &Image) -> Result<Option<String>>;

    /// As YYYY-MM-DD. It tells which version of a document is in force.
    fn today(&self) -> Result<String>;

    /// The documents that have all of these words in one passage, whatever their endings.
    fn mentions(&self, words: &str, scope: &Scope, limit: usize) -> Result<Mentions>;

    /// The best passages, best first.
    fn search(&self, query: &str, limit: usize, scope: &Scope, mode: SearchMode, call: &Call) -> Result<Vec<Passage>>;

    /// Gives each passage its relevance, and sorts them best first.
    fn rerank(&self, query: &str, passages: Vec<Passage>, call: &Call) -> Result<Vec<Passage>>;

    /// The embedder's unit vector for each text.
    fn vectors(&self, texts: Vec<String>, call: &Call) -> Result<Vec<Vec<f32>>>;

    /// Adds the vectors that a context gate reads.
    fn embed(&self, query: &str, passages: Vec<Passage>, cut_off: CutOff, call: &Call) -> Result<Choice>;

    /// Cuts a passage as documents are cut. Each piece has the passage's other fields.
    fn split(&self, passage: &Passage, size: PieceSize) -> Result<Vec<Passage>>;
}

pub struct StoredTable {
    /// A document's tables have rising ids.
    pub id: i64,
    pub table: Table,
    /// The passage that its first row stands in.
    pub first: Passage,
}

pub struct Mentions {
    /// The number of documents.
    pub count: usize,
    /// The first such passage of each document, up to the limit.
    pub passages: Vec<Passage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchMode {
    /// Reranked passages that a model can read.
    Text,
    /// Reranked passages, and also figures that have no caption.
    TextAndPictures,
    /// Keyword and vector search alone, which is fast enough for thousands of training rows.
    WithoutReranking,
}

#[derive(Clone, Copy)]
pub struct PieceSize<'a> {
    /// For a piece's title and text together.
    pub max_tokens: usize,
    pub overlap: usize,
    pub count_tokens: &'a dyn Fn(&str) -> usize,
}

/// The text model and the vision model.
pub trait Model {
    /// The text model's name.
    fn name(&self) -> &str;

    /// The model that answers about images, which is `Text` if the text model can see. `None` if no model can.
    fn vision(&self, call: &Call) -> Result<Option<Modality>>;

    fn context_tokens(&self, modality: Modality) -> usize;

    fn encoder(&self, modality: Modality, call: &Call) -> Result<Arc<dyn ChatEncoder>>;

    fn prompt_images(&self, modality: Modality, images: &[Image], call: &Call) -> Result<Vec<PromptImage>>;

    /// The adapter's context gate, if it was trained with one.
    fn context_gate(&self, adapter: &str) -> Result<Option<ContextGate>>;

    /// Whether the adapter is the starter, or was trained on from it.
    fn is_from_starter(&self, adapter: &str) -> Result<bool>;

    fn generate(&self, completion: Completion, call: &Call) -> Result<Generation>;
}

/// A prompt for the model to complete.
#[derive(Clone, Debug, Default)]
pub struct Completion {
    pub modality: Modality,
    pub adapter: Option<String>,
    pub prompt: Vec<u32>,
    pub images: Vec<Image>,
    /// The name of the asker's key. Only completions for one key share cached prompts.
    pub key_name: Option<String>,
    pub decoding: Decoding,
    /// Tokens whose chances of opening the reply are wanted.
    pub watched: Vec<u32>,
    /// A token that may not open the reply.
    pub barred: Option<u32>,
    /// Whether the completion waits while people ask.
    pub background: bool,
    /// Whether the text is reported as it is written.
    pub stream: bool,
}

/// The entailment model and the reader.
pub trait Judge {
    /// Judges whether each premise entails its statement. `None` if there is no entailment model.
    fn infer(&self, pairs: Vec<(String, String)>, call: &Call) -> Result<Option<Vec<Inference>>>;

    /// Looks for each question's answer in its text. `None` if there is no reader.
    fn read(&self, pairs: Vec<(String, String)>, call: &Call) -> Result<Option<Vec<Reading>>>;
}

/// What people have asked and corrected.
pub trait History {
    /// The corrections of this question, whoever may see them. Those from the same conversation come first, then the
    /// newest, and last those of questions that `rewording::may_be_the_same` lets through.
    fn corrections(&self, request: &Request) -> Result<Vec<Correction>>;

    /// Keeps an answer for feedback, and returns its id. Only an answer with a `style` is trained on.
    fn record(&self, request: &Request, answer: &Answer, shown: &[Passage], style: Option<Style>) -> Result<String>;
}

#[derive(Clone, Debug)]
pub struct Correction {
    /// The id of the answer that was corrected.
    pub id: String,
    pub text: String,
    /// The question that was corrected, if it is worded otherwise.
    pub other_wording: Option<String>,
    pub basis: Basis,
    /// The collections that a key must see to get the correction; `None` is all of them.
    pub audience: Option<BTreeSet<String>>,
}

/// The passage that a correction rests on.
#[derive(Clone, Debug)]
pub enum Basis {
    Current(Box<Passage>),
    None,
    /// The passage's file is away.
    SetAside,
    /// The passage has changed in this file.
    Edited(String),
}
