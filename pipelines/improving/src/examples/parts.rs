//! What making examples needs from the rest of the program. The Curator implements these traits, and tests script them.

use anyhow::Result;
use ragwell_core::example::Example;
use ragwell_core::images::Image;
use ragwell_core::prompt::ChatEncoder;
use ragwell_core::{Call, Modality, Passage, Question, Random, Scope, Span};

use super::drafts::Mix;
use super::pool::{Pool, WrittenExample};
use super::settings::Settings;
use crate::clock::Clock;

#[derive(Clone, Copy)]
pub struct Parts<'a> {
    pub settings: &'a Settings,
    /// Examples get their passages from the code that answers.
    pub answering: &'a ragwell_answering::Parts<'a>,
    pub records: &'a dyn Records,
    pub feedback: &'a dyn Feedback,
    pub writer: &'a dyn Writer,
    pub scorers: &'a dyn Scorers,
    pub student: &'a dyn Student,
    pub clock: &'a dyn Clock,
}

impl Parts<'_> {
    pub(crate) fn mix(&self) -> Mix {
        Mix {
            passages: self.answering.settings.retrieval.passages,
            refusals: self.settings.refusals,
            full_answers: self.settings.full_answers,
        }
    }

    pub(crate) fn random(&self, purpose: &str, index: u64) -> Random {
        ragwell_core::random(self.settings.seed, purpose, index)
    }
}

/// The passages that may be trained on, and the examples that were written about them.
pub trait Records {
    /// A number that changes whenever a search could give another result.
    fn revision(&self) -> Result<i64>;

    /// The collections that may be trained on.
    fn training_scope(&self) -> Result<Scope>;

    fn has_trainable_documents(&self) -> Result<bool>;

    /// The passages that were written on least come first.
    fn passages_to_write_on(&self, limit: u32) -> Result<Vec<StoredPassage>>;

    /// Each picture comes once, and those that were written on least come first.
    fn figures_to_write_on(&self, limit: u32) -> Result<Vec<StoredPassage>>;

    fn pool(&self) -> Result<Pool>;

    /// Stores the examples, and counts a round on each passage or on its picture.
    fn put_rounds(&self, rounds: Vec<Round>, on_pictures: bool) -> Result<()>;

    fn data_url(&self, image: &Image) -> Result<String>;
}

#[derive(Clone, Debug)]
pub struct StoredPassage {
    /// An older passage has a lower number.
    pub number: i64,
    pub passage: Passage,
    /// The rounds that the writer has spent on the passage.
    pub rounds: u32,
}

/// The examples from one round of writing on a passage.
#[derive(Clone, Debug)]
pub struct Round {
    pub passage: Passage,
    pub examples: Vec<WrittenExample>,
}

/// What people have asked, rated and pinned, and which of it may be trained on.
pub trait Feedback {
    fn rating_count(&self) -> Result<usize>;

    /// The ratings whose passage the library still has unchanged and that `admits` lets through, newest first.
    fn current_ratings(&self, admits: &dyn Fn(&Provenance) -> Result<bool>) -> Result<Vec<Rating>>;

    /// Distinct questions that found passages and have no feedback, newest first.
    fn unrated_questions(&self, limit: usize) -> Result<Vec<Question>>;

    fn pinned_questions(&self) -> Result<Vec<String>>;

    /// The passages of an answer that the library still has.
    fn passages_shown(&self, answer_id: &str) -> Result<Vec<Passage>>;

    /// The documents of an answer's passages, even of passages that have been edited since.
    fn sources_shown(&self, answer_id: &str) -> Result<Vec<String>>;

    fn collection_of(&self, source: &str) -> Result<Option<String>>;

    fn may_train_on(&self, collection: &str) -> Result<bool>;

    /// Whether the library has the document, in a collection that may be trained on.
    fn may_learn_from(&self, source: &str) -> Result<bool>;
}

/// What a rating draws on. This decides whether it may be learned, and is known without parsing its conversation.
pub struct Provenance<'a> {
    pub answer_id: &'a str,
    /// The document of the passage that the rating rests on.
    pub source: &'a str,
    /// The collections that a correction draws on, besides that of `source`.
    pub collections: &'a [String],
    pub has_history: bool,
}

/// A thumb or a correction.
#[derive(Clone, Debug)]
pub struct Rating {
    pub answer_id: String,
    pub question: Question,
    pub key: QuestionKey,
    /// `None` once a document that the answer was drawn from is removed.
    pub answer: Option<String>,
    pub liked: bool,
    pub correction: Option<String>,
    /// The passage that the rating rests on.
    pub basis: Passage,
    /// False if the answer was computed, or put together from many prompts.
    pub is_from_one_prompt: bool,
}

/// A value that is equal for two askings of one question.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct QuestionKey {
    pub wording: String,
    /// The file or folder that the question was about.
    pub within: Option<String>,
    /// The ids of the question's images.
    pub images: String,
}

/// The model that writes questions.
pub trait Writer {
    /// The texts that one copy of the model continues side by side.
    fn texts_at_once(&self) -> usize;

    /// The copies of the model that write at the same time.
    fn copies(&self, call: &Call) -> Result<usize>;

    /// Each text is a list of cues, and gets a line after each cue.
    fn write(&self, texts: Vec<Vec<String>>, temperature: f32, seed: u64, call: &Call) -> Result<Vec<Vec<Line>>>;

    /// Drops the model, to make room for training.
    fn release(&self, call: &Call) -> Result<()>;
}

#[derive(Clone, Debug)]
pub struct Line {
    pub text: String,
    pub mean_log_prob: f64,
}

/// The small models that check a written question: the reader, the reranker and the image encoder.
pub trait Scorers {
    /// Fails if there is no reader.
    fn require_reader(&self) -> Result<()>;

    /// The reader's answer to each question, from the text beside it.
    fn read(&self, pairs: Vec<(String, String)>, call: &Call) -> Result<Vec<Span>>;

    /// The reranker's logit for each question and its passage.
    fn relevance(&self, pairs: Vec<(String, Passage)>, call: &Call) -> Result<Vec<f32>>;

    /// The logit that each text describes the figure's picture; `None` if there is no image encoder.
    fn resemblance(&self, figure: &str, texts: Vec<String>, call: &Call) -> Result<Vec<Option<f32>>>;
}

/// The model that is trained.
pub trait Student {
    /// Fails for a model that cannot be trained.
    fn tokenizer(&self, modality: Modality, call: &Call) -> Result<Box<dyn Tokenizer>>;

    /// Computes the image's vectors, and keeps them for training.
    fn encode_image(&self, image: &Image, call: &Call) -> Result<()>;

    /// The tokens that training computes for the examples. The start that their prompts share counts once.
    fn training_tokens(&self, examples: &[Example]) -> usize;
}

pub trait Tokenizer: ChatEncoder {
    /// The answer and the end token.
    fn encode_answer(&self, answer: &str) -> Result<Vec<u32>>;
}
