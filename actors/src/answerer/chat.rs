//! A conversation with the model alone: nothing is retrieved, checked or recorded.

use anyhow::{Result, ensure};
use ragwell_task::images::Image;
use ragwell_task::prompt::is_refusal;
use ragwell_task::{Turn, require};
use serde::{Deserialize, Serialize};

use super::{Answer, Answerer, Ask, MAX_QUESTION_BYTES, View};
use crate::Lineup;
use crate::generator::{Decoding, Generate, Generation, Order};
use crate::supervision::{Call, Handle, Request};

#[derive(Serialize, Deserialize)]
pub struct Chat {
    pub turns: Vec<Turn>,
    pub images: Vec<Image>,
    pub lineup: Lineup,
    /// The name of the asker's key.
    pub name: Option<String>,
    pub decoding: Decoding,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the messages take {tokens} tokens, and the limit is {limit} with the reply; shorten them, or raise `context_tokens`"
)]
pub struct Overlong {
    tokens: usize,
    limit: usize,
}

impl Request for Chat {
    /// With the adapter that wrote it.
    type Reply = (Generation, Option<String>);
}

impl Answerer {
    fn chat_prompt(&self, turns: &[Turn], view: &View, call: &Call) -> Result<Vec<u32>> {
        let prompt = view.environment.encoder(call)?.encode_chat(turns, &view.images)?;
        let (tokens, limit) = (prompt.len(), self.environment.settings.context_tokens);
        ensure!(tokens < limit, Overlong { tokens, limit });
        Ok(prompt)
    }

    /// For a file's row that is a chat.
    pub(super) fn in_chat(&self, ask: &Ask, call: &Call) -> Result<Answer> {
        let view = self.view_of(&ask.question.images, &ask.lineup, call)?;
        let prompt = self.chat_prompt(&ask.question.turns(), &view, call)?;
        let order = ask.order(&view, prompt, self.environment.settings.answer.full_tokens);
        let Generation { text, truncated, usage, .. } = self.team.generator.call(order, call)?;
        let (answer, adapter) = (text.trim().into(), view.adapter(&ask.lineup));
        Ok(Answer { answer, refused: is_refusal(&text), truncated, usage, adapter, ..Answer::default() })
    }
}

impl Handle<Chat> for Answerer {
    fn handle(&mut self, chat: Chat, call: &Call) -> Result<(Generation, Option<String>)> {
        let Chat { turns, images, lineup, name, decoding } = chat;
        let bytes: usize = turns.iter().map(|turn| turn.content.len()).sum();
        require!(
            bytes <= MAX_QUESTION_BYTES,
            "the messages have {bytes} bytes, and the limit is {MAX_QUESTION_BYTES}; shorten them"
        );
        let view = self.view_of(&images, &lineup, call)?;
        let order = Order {
            prompt: self.chat_prompt(&turns, &view, call)?,
            audience: name.unwrap_or_default(),
            decoding,
            ..Order::default()
        };
        let generation = self.team.generator.call(Generate { stream: true, ..view.generate(order, &lineup) }, call)?;
        Ok((generation, view.adapter(&lineup)))
    }
}
