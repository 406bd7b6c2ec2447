//! A conversation with the model alone: nothing is retrieved, checked or recorded.

use anyhow::{Result, ensure};
use ragwell_task::Turn;
use ragwell_task::prompt::is_refusal;
use serde::{Deserialize, Serialize};

use super::{Answer, Answerer, Ask, MAX_QUESTION_BYTES};
use crate::generator::{Decoding, Generate, Generation, Order};
use crate::supervision::{Call, Handle, Request};

#[derive(Serialize, Deserialize)]
pub struct Chat {
    pub turns: Vec<Turn>,
    /// `None` is the bare base.
    pub adapter: Option<String>,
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
    type Reply = Generation;
}

impl Answerer {
    fn chat_prompt(&self, turns: &[Turn], call: &Call) -> Result<Vec<u32>> {
        let prompt = self.environment.encoder(call)?.encode_chat(turns)?;
        let (tokens, limit) = (prompt.len(), self.environment.settings.context_tokens);
        ensure!(tokens < limit, Overlong { tokens, limit });
        Ok(prompt)
    }

    /// For a file's row that is a chat.
    pub(super) fn in_chat(&self, ask: &Ask, call: &Call) -> Result<Answer> {
        let order =
            ask.order(self.chat_prompt(&ask.question.turns(), call)?, self.environment.settings.answer.full_tokens);
        let Generation { text, truncated, usage, .. } =
            self.team.generator.call(Generate { order, stream: false }, call)?;
        let (answer, adapter) = (text.trim().into(), ask.adapter.clone());
        Ok(Answer { answer, refused: is_refusal(&text), truncated, usage, adapter, ..Answer::default() })
    }
}

impl Handle<Chat> for Answerer {
    fn handle(&mut self, Chat { turns, adapter, name, decoding }: Chat, call: &Call) -> Result<Generation> {
        let bytes: usize = turns.iter().map(|turn| turn.content.len()).sum();
        ensure!(
            bytes <= MAX_QUESTION_BYTES,
            "the messages have {bytes} bytes, and the limit is {MAX_QUESTION_BYTES}; shorten them"
        );
        let prompt = self.chat_prompt(&turns, call)?;
        let order = Order { prompt, adapter, audience: name.unwrap_or_default(), decoding, background: false };
        self.team.generator.call(Generate { order, stream: true }, call)
    }
}
