//! The body of a request for a response.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::Style;
use crate::http::completions::request::{ChatMessage, ChatRequest};
use crate::http::failure::{Failure, Reply};
use crate::http::json::Lenient;
use crate::http::parameters::require;

/// A conversation to continue. Other fields that ragwell lacks are ignored.
#[derive(Deserialize, JsonSchema)]
pub struct ResponseRequest {
    /// One of the models of a chat completion.
    model: String,
    /// A question, or the conversation with its oldest message first.
    input: Lenient<ResponseInput>,
    /// A system message.
    instructions: Option<String>,
    /// Replies with server-sent events.
    stream: Option<bool>,
    /// The reply's longest length.
    max_output_tokens: Option<i64>,
    /// From 0 to 2; the default is 0.
    temperature: Option<f32>,
    /// From 0 to 1.
    top_p: Option<f32>,
    /// Can only be `none` or `auto`, since the model calls no tools.
    tool_choice: Option<Lenient<String>>,
    /// Its `format` can only ask for text.
    text: Option<Value>,
    /// Can only be null, since no response is stored.
    previous_response_id: Option<String>,
    /// Can only be null, for the same reason.
    conversation: Option<Value>,
    /// Looks only in this collection.
    collection: Option<String>,
    /// Looks only in this file or folder of the library.
    source: Option<PathBuf>,
    /// The form of the answer.
    style: Option<Style>,
}

/// What the model is given.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum ResponseInput {
    /// A user's message.
    Text(String),
    /// Messages. An item without a role, such as a tool's call or result, is passed over.
    Items(Vec<InputItem>),
}

/// One item of the conversation.
#[derive(Deserialize, JsonSchema)]
struct InputItem {
    /// Who spoke.
    role: Option<String>,
    /// What was said.
    content: Option<InputContent>,
}

/// A message's content in one of the two forms.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum InputContent {
    /// Text alone.
    Text(String),
    /// Texts and images.
    Parts(Vec<InputPart>),
}

/// A text or an image.
#[derive(Deserialize, JsonSchema)]
struct InputPart {
    /// The text of an `input_text` or an `output_text`.
    text: Option<String>,
    /// The base64 data URL of an `input_image`.
    image_url: Option<String>,
}

fn unusable_input() -> Failure {
    Failure::parameter("input", "must be a text, or messages of texts and images; add files to the library")
}

fn message(role: &str, content: Option<InputContent>) -> Reply<ChatMessage> {
    let parts = match content {
        Some(InputContent::Parts(parts)) => parts,
        Some(InputContent::Text(text)) => vec![InputPart { text: Some(text), image_url: None }],
        None => Vec::new(),
    };
    let mut texts = Vec::new();
    let mut images = Vec::new();
    for InputPart { text, image_url } in parts {
        match image_url {
            Some(url) => images.push(url),
            None => texts.push(text.ok_or_else(unusable_input)?),
        }
    }
    Ok(ChatMessage::new(role, texts.join("\n"), images))
}

impl ResponseRequest {
    pub(super) fn translated(self) -> Reply<ChatRequest> {
        let not_stored = "cannot be used, since no response is stored; send the earlier messages in `input`";
        require(self.previous_response_id.is_none(), "previous_response_id", not_stored)?;
        require(self.conversation.is_none(), "conversation", not_stored)?;
        require(self.max_output_tokens.is_none_or(|limit| limit > 0), "max_output_tokens", "must be at least 1")?;
        let format = self.text.as_ref().and_then(|text| text["format"]["type"].as_str());
        require(format.is_none_or(|format| format == "text"), "text", "can only have the format `text`; leave it out")?;

        let mut messages = Vec::from_iter(self.instructions.map(|text| ChatMessage::new("system", text, Vec::new())));
        match self.input.0.ok_or_else(unusable_input)? {
            ResponseInput::Text(text) => messages.push(ChatMessage::new("user", text, Vec::new())),
            ResponseInput::Items(items) => {
                for InputItem { role, content } in items {
                    messages.push(message(role.as_deref().unwrap_or("tool"), content)?);
                }
            }
        }
        let Self {
            model,
            stream,
            max_output_tokens: max_tokens,
            temperature,
            top_p,
            tool_choice,
            collection,
            source,
            style,
            ..
        } = self;
        Ok(ChatRequest {
            model,
            messages,
            stream,
            max_tokens,
            temperature,
            top_p,
            tool_choice,
            collection,
            source,
            style,
            ..ChatRequest::default()
        })
    }
}
