//! The one prompt. Training, evaluation and serving all get their token ids from [`build`].

use anyhow::Result;
use ragwell_call::require;

use crate::images::PromptImage;
use crate::passage::Passage;
use crate::question::{Style, Turn};
use crate::text::words;

/// What ragwell says, and trains its model to say, when the passages do not hold the answer.
pub const REFUSAL: &str = "The documents do not say.";

/// Adapters record it. Raise it when the prompts change so much that an adapter for the old ones may do harm.
pub const VERSION: u32 = 2;

/// The least room that a question must leave for passages.
const MIN_PASSAGE_TOKENS: usize = 32;

/// A model's tokenizer and chat template.
pub trait ChatEncoder {
    /// The conversation, up to where the assistant's next reply starts. The images open its last turn.
    fn encode_chat(&self, turns: &[Turn], images: &[PromptImage]) -> Result<Vec<u32>>;
    /// Plain text: nothing in it becomes a control token.
    fn encode_text(&self, text: &str) -> Result<Vec<u32>>;
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Prompt and answer together.
    pub context: usize,
    /// Kept free for the answer.
    pub answer: usize,
    /// All passages together.
    pub passages: usize,
    /// The passages are chosen as usual, but the model does not get to read them.
    pub is_closed_book: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub question: &'a str,
    pub history: &'a [Turn],
    pub images: &'a [PromptImage],
    /// The caller settles `Auto` from the wording; here it counts as `Short`.
    pub style: Style,
    pub limits: Limits,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    pub ids: Vec<u32>,
    /// What the ids encode.
    pub turns: Vec<Turn>,
    /// The passages that the model sees, in the order it sees them.
    pub passages: Vec<Passage>,
    pub passages_left_out: usize,
    pub turns_left_out: usize,
}

/// Fits the prompt to its limits by dropping the oldest turns and the weakest passages, whole.
/// The instructions, the system messages and the question are never cut.
pub fn build(encoder: &dyn ChatEncoder, request: Request, passages: &[Passage]) -> Result<Prompt> {
    let frame = Frame::fit(encoder, request)?;
    let mut strongest_first: Vec<usize> = (0..passages.len()).collect();
    strongest_first.sort_by(|&a, &b| passages[b].compare_importance(&passages[a]));

    let mut kept = Vec::new();
    let mut used = 0;
    for index in strongest_first {
        used += passage_tokens(encoder, &passages[index])?;
        if used > frame.room {
            break;
        }
        kept.push(index);
    }
    loop {
        let shown: Vec<Passage> =
            passages.iter().enumerate().filter(|(index, _)| kept.contains(index)).map(|(_, p)| p.clone()).collect();
        let turns = turns(request, &frame.history, &shown);
        let ids = encoder.encode_chat(&turns, request.images)?;
        // Tokens can merge differently at a seam, so the sum above is only nearly right.
        if ids.len() + request.limits.answer <= request.limits.context || kept.pop().is_none() {
            let turns_left_out = request.history.len() - frame.history.len();
            return Ok(Prompt {
                ids,
                turns,
                passages_left_out: passages.len() - shown.len(),
                passages: shown,
                turns_left_out,
            });
        }
    }
}

/// The tokens that the question leaves for passages.
pub fn room_for_passages(encoder: &dyn ChatEncoder, request: Request) -> Result<usize> {
    Ok(Frame::fit(encoder, request)?.room)
}

/// The tokens that one passage adds to a prompt.
pub fn passage_tokens(encoder: &dyn ChatEncoder, passage: &Passage) -> Result<usize> {
    Ok(encoder.encode_text(&format!("{}\n\n", passage.titled()))?.len() + 1)
}

pub fn is_refusal(reply: &str) -> bool {
    reply.trim().is_empty() || words(reply).starts_with(&words(REFUSAL))
}

/// The conversation without its `left_out` oldest turns, none of which is a system message.
pub fn kept_turns(history: &[Turn], left_out: usize) -> Vec<Turn> {
    let mut spoken = 0;
    let mut kept = history.to_vec();
    kept.retain(|turn| {
        spoken += usize::from(turn.role != "system");
        turn.role == "system" || spoken > left_out
    });
    kept
}

/// Everything in a prompt but the passages.
struct Frame {
    history: Vec<Turn>,
    room: usize,
}

impl Frame {
    fn fit(encoder: &dyn ChatEncoder, request: Request) -> Result<Self> {
        let Limits { context, answer, passages, .. } = request.limits;
        let available = context.saturating_sub(answer);
        let mut history = kept_turns(request.history, usize::MAX);
        let bare = encode(encoder, request, &history, &[])?.len();
        let system = if history.is_empty() { "" } else { ", the system message" };
        let images = if request.images.is_empty() { "" } else { " and images" };
        let remedy = if request.images.is_empty() { "" } else { "lower `vision.size`, " };
        require!(
            bare + MIN_PASSAGE_TOKENS <= available,
            "the question takes {bare} tokens with its instructions{system}{images}, and the limit is {} ({context} of context, \
             less {answer} for the answer and {MIN_PASSAGE_TOKENS} for passages); shorten it, {remedy}or raise `context_tokens`",
            available.saturating_sub(MIN_PASSAGE_TOKENS)
        );
        let room = passages.min(available - bare);
        let spoken: Vec<&Turn> = request.history.iter().filter(|turn| turn.role != "system").collect();
        // Templates expect the user to speak first.
        for left_out in (0..spoken.len()).rev().filter(|&left_out| spoken[left_out].role != "assistant") {
            let longer = kept_turns(request.history, left_out);
            if encode(encoder, request, &longer, &[])?.len() + room > available {
                break;
            }
            history = longer;
        }
        Ok(Self { history, room })
    }
}

fn encode(encoder: &dyn ChatEncoder, request: Request, history: &[Turn], passages: &[Passage]) -> Result<Vec<u32>> {
    encoder.encode_chat(&turns(request, history, passages), request.images)
}

fn turns(request: Request, history: &[Turn], passages: &[Passage]) -> Vec<Turn> {
    let question = request.question.trim();
    let in_full = request.style == Style::Full;
    let passages = if request.limits.is_closed_book { &[][..] } else { passages };
    let basis = if request.limits.is_closed_book { "" } else { " from the text above" };
    let worded = passages.iter().filter(|passage| passage.figure.is_none() || !passage.text.is_empty());
    let mut message: String = worded.map(|passage| format!("{}\n\n", passage.titled())).collect();
    // The refusal is left to training: a small model that is offered it repeats it in place of most answers.
    message += &match (request.images.is_empty(), in_full) {
        (true, true) => format!("Answer in full sentences{basis}.\nQuestion: {question}"),
        (true, false) => format!("Answer with a short phrase{basis}.\nQuestion: {question}"),
        // Vision models were taught with the question first.
        (false, true) => format!("{question}\nAnswer in full sentences."),
        (false, false) => format!("{question}\nAnswer the question using a single word or phrase."),
    };
    let mut turns = history.to_vec();
    turns.push(Turn::new("user", message));
    turns
}
