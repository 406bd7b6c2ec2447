//! The chunks of a streamed chat completion.

use schemars::JsonSchema;
use serde::Serialize;

use super::response::{ChatUsage, Completed, CompletionHeader, FinishReason, Provenance};
use crate::http::json::to_line;
use crate::http::server::Piece;

/// An event of a streamed completion. ragwell's own fields are in the chunk with a `finish_reason`. The stream ends
/// with `[DONE]`.
#[derive(Serialize, JsonSchema)]
pub struct ChatChunk {
    /// The fields that name the completion.
    #[serde(flatten)]
    header: CompletionHeader,
    /// One choice, or none in the chunk with `usage`.
    choices: Vec<ChunkChoice>,
    /// The tokens that the reply took, in the last chunk if `stream_options` asks for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<ChatUsage>,
    /// ragwell's own fields, in the chunk with a `finish_reason`.
    #[serde(flatten)]
    provenance: Option<Provenance>,
}

/// A chunk's part of the reply.
#[derive(Serialize, JsonSchema)]
struct ChunkChoice {
    /// Always 0.
    index: usize,
    /// What the chunk adds to the reply.
    delta: Delta,
    /// Why the reply ended; null while it goes on.
    finish_reason: Option<FinishReason>,
}

/// What a chunk adds to the reply.
#[derive(Serialize, JsonSchema)]
struct Delta {
    /// `assistant`, in the first chunk only.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("const" = "assistant"))]
    role: Option<&'static str>,
    /// The next piece of the text.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    content: Option<String>,
}

/// Turns the pieces of a reply into the data of events.
pub struct ChunkWriter {
    header: CompletionHeader,
    wants_usage: bool,
    has_begun: bool,
}

impl ChunkWriter {
    pub fn new(header: CompletionHeader, wants_usage: bool) -> Self {
        Self { header, wants_usage, has_begun: false }
    }

    pub fn events(&mut self, piece: Piece<Completed>) -> Vec<String> {
        match piece {
            Piece::Text(text) => {
                let choice = self.choice(Some(text), None);
                vec![to_line(&self.chunk(vec![choice]))]
            }
            Piece::End(Ok(completed)) => self.last_events(completed),
            Piece::End(Err(failure)) => vec![to_line(&failure.body())],
        }
    }

    fn last_events(&mut self, completed: Completed) -> Vec<String> {
        let choice = self.choice(None, Some(completed.finish_reason()));
        let mut events =
            vec![to_line(&ChatChunk { provenance: Some(completed.provenance), ..self.chunk(vec![choice]) })];
        if self.wants_usage {
            events.push(to_line(&ChatChunk { usage: Some(ChatUsage::of(completed.usage)), ..self.chunk(Vec::new()) }));
        }
        events.push("[DONE]".into());
        events
    }

    fn choice(&mut self, content: Option<String>, finish_reason: Option<FinishReason>) -> ChunkChoice {
        let role = if self.has_begun { None } else { Some("assistant") };
        self.has_begun = true;
        ChunkChoice { index: 0, delta: Delta { role, content }, finish_reason }
    }

    fn chunk(&self, choices: Vec<ChunkChoice>) -> ChatChunk {
        ChatChunk { header: self.header.clone(), choices, usage: None, provenance: None }
    }
}
