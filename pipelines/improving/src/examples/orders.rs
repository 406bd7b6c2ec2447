//! The Curator's messages, and their replies.

use ragwell_core::{Modality, Question, Request, Turn};
use serde::{Deserialize, Serialize};

use super::dataset::{Curation, Dataset};
use super::holdout::Side;

/// One file's questions, with the file's part in the mix.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rows {
    pub questions: Vec<Question>,
    pub weight: f64,
    pub reward_threshold: Option<f64>,
}

/// Makes training examples and held-out questions from labelled rows.
#[derive(Serialize, Deserialize)]
pub struct Curate {
    pub modality: Modality,
    pub files: Vec<Rows>,
    /// The marks of questions that no example may resemble.
    pub excluded: Vec<String>,
    /// Rows that are not reached in this time are left for another run.
    pub seconds: f64,
    /// Further time, for finding what the context gate would choose from.
    pub choosing_seconds: f64,
    /// The report's next stage will ask for the same rows.
    pub is_trial: bool,
    /// Whether the examples have the prompts of verified replies, or else whole passages.
    pub is_served: bool,
}

impl Request for Curate {
    type Reply = Dataset;
}

/// Fails if the library is too small, or in a language that the reader does not know.
#[derive(Serialize, Deserialize)]
pub struct Survey {
    /// The marks of questions that no example may resemble.
    pub excluded: Vec<String>,
}

impl Request for Survey {
    type Reply = Surveyed;
}

#[derive(Serialize, Deserialize)]
pub struct Surveyed {
    /// Questions that find passages, to time the answers with.
    pub probes: Vec<Question>,
    /// The number of people's questions, rated or not.
    pub prompts: usize,
}

/// The library has too few sentences to train on and to judge by.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TooLittleText(pub String);

/// Writes questions until the new examples would take the rest of the time to learn.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Write {
    /// The time for writing and training together.
    pub seconds: f64,
    pub seconds_to_learn_one: f64,
    /// Examples with higher ids count as new.
    pub newest_learned: i64,
    pub least_gate_questions: usize,
    pub gate_questions: usize,
    pub validation_questions: usize,
    pub is_held_out_only: bool,
    /// What the run has accepted already, which counts towards `train.questions`.
    pub accepted_before: usize,
}

impl Request for Write {
    type Reply = Curation;
}

/// Replies with the gate's questions, and with nothing to train on.
#[derive(Serialize, Deserialize)]
pub struct HoldOut {
    /// The marks of questions that no example may resemble.
    pub excluded: Vec<String>,
    /// What this run has written.
    pub written: Curation,
}

impl Request for HoldOut {
    type Reply = Dataset;
}

/// Puts a run's data together from the written examples and the feedback.
#[derive(Serialize, Deserialize)]
pub struct Assemble {
    /// The tokens that there is time to train on.
    pub tokens: usize,
    /// The adapter that training goes on from.
    pub start: Option<String>,
    /// Examples with higher ids come first, and the others are replayed.
    pub newest_learned: i64,
    /// The time for finding what the context gate would choose from.
    pub choosing_seconds: f64,
    /// The marks of questions that no example may resemble.
    pub excluded: Vec<String>,
    /// What this run has written.
    pub written: Curation,
}

impl Request for Assemble {
    type Reply = Dataset;
}

/// Writes about the figures that were asked about least, until the time is over.
#[derive(Serialize, Deserialize)]
pub struct WriteOnFigures {
    pub seconds: f64,
}

impl Request for WriteOnFigures {
    type Reply = Curation;
}

/// Makes the vision model's examples from the questions about figures.
#[derive(Serialize, Deserialize)]
pub struct AssembleFigures {
    /// The marks of questions that no example may resemble.
    pub excluded: Vec<String>,
    /// Examples with higher ids are new.
    pub newest_learned: i64,
    pub seconds: f64,
    /// What this run has written.
    pub written: Curation,
}

impl Request for AssembleFigures {
    type Reply = Dataset;
}

/// Replies with every usable example, as rows of a question file.
#[derive(Serialize, Deserialize)]
pub struct Export;

impl Request for Export {
    type Reply = Vec<Exported>;
}

#[derive(Serialize, Deserialize)]
pub struct Exported {
    #[serde(flatten)]
    pub row: Question,
    pub side: Side,
}

/// Turns labelled questions into the chats that serving would have with the model.
#[derive(Serialize, Deserialize)]
pub struct MakeChats(pub Vec<Question>);

impl Request for MakeChats {
    type Reply = Vec<ExampleChat>;
}

/// A prompt as the model gets it, and the reply that it should learn. As JSON, it is a row that `train` reads.
#[derive(Debug, Serialize, Deserialize)]
pub struct ExampleChat {
    /// The question's.
    pub id: String,
    pub messages: Vec<Message>,
    /// What `train` uses the chat for.
    pub side: Side,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Message {
    #[serde(flatten)]
    pub turn: Turn,
    /// 0 for an earlier reply, which is not learned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weight: Option<u8>,
}

impl Message {
    pub(super) fn unlearned(turn: Turn) -> Self {
        Self { weight: (turn.role == "assistant").then_some(0), turn }
    }
}
