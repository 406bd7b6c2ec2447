//! A conversation with the model alone: nothing is retrieved, checked or recorded.

use anyhow::{Result, ensure};
use ragwell_core::generation::{Decoding, Generation};
use ragwell_core::images::Image;
use ragwell_core::{AdapterSet, Call, Request, Turn, require};
use serde::{Deserialize, Serialize};

use crate::parts::{Completion, Model};
use crate::request::MAX_QUESTION_BYTES;
use crate::view::View;

#[derive(Serialize, Deserialize)]
pub struct Chat {
    pub turns: Vec<Turn>,
    pub images: Vec<Image>,
    pub adapter_set: AdapterSet,
    /// The name of the asker's key.
    pub name: Option<String>,
    pub decoding: Decoding,
}

impl Request for Chat {
    type Reply = Generation;
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the messages take {tokens} tokens, and the limit is {limit} with the reply; shorten them, or raise `context_tokens`"
)]
pub struct Overlong {
    tokens: usize,
    limit: usize,
}

/// Streams the model's next turn.
pub fn chat(chat: Chat, model: &dyn Model, call: &Call) -> Result<Generation> {
    let bytes: usize = chat.turns.iter().map(|turn| turn.content.len()).sum();
    require!(
        bytes <= MAX_QUESTION_BYTES,
        "the messages have {bytes} bytes, and the limit is {MAX_QUESTION_BYTES}; shorten them"
    );
    let view = View::of(&chat.images, &chat.adapter_set, model, call)?;
    let completion = view.completion(prompt(&chat.turns, &view, model, call)?);
    model.generate(Completion { key_name: chat.name, decoding: chat.decoding, stream: true, ..completion }, call)
}

pub(crate) fn prompt(turns: &[Turn], view: &View, model: &dyn Model, call: &Call) -> Result<Vec<u32>> {
    let prompt = model.encoder(view.modality, call)?.encode_chat(turns, &view.images)?;
    let limit = model.context_tokens(view.modality);
    ensure!(prompt.len() < limit, Overlong { tokens: prompt.len(), limit });
    Ok(prompt)
}
