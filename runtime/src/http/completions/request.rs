//! The body of a chat completion, as OpenAI defines it. What would change the kind of reply is refused, and other
//! fields that ragwell lacks are ignored, since clients send them unasked.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Style;
use crate::http::failure::{Failure, Reply};
use crate::http::json::{Lenient, Object, Texts};
use crate::http::models::CHAT_MODELS;
use crate::http::parameters::{MAX_TURNS, check_turns, require};
use crate::models::{Decoding, Sampling, Turn};

const MAX_STOPS: usize = 4;
const MAX_STOP_BYTES: usize = 1024;

/// A conversation to continue. `collection`, `source` and `style` are for `ragwell` and `ragwell-sources`.
#[derive(Default, Deserialize, JsonSchema)]
pub struct ChatRequest {
    /// `ragwell` retrieves and cites; `ragwell-sources` also ends the text with its sources; `ragwell-chat` does not
    /// retrieve; `ragwell-base` also has no adapter.
    #[schemars(extend("enum" = CHAT_MODELS))]
    pub model: String,
    /// The conversation, oldest first.
    #[schemars(length(min = 1, max = MAX_TURNS))]
    pub messages: Vec<ChatMessage>,
    /// Replies with server-sent events.
    pub stream: Option<bool>,
    /// Options for a streamed reply.
    pub stream_options: Option<Lenient<Object<StreamOptions>>>,
    /// The reply's longest length.
    #[schemars(range(min = 1))]
    pub max_tokens: Option<i64>,
    /// The reply's longest length, in place of `max_tokens`.
    #[schemars(range(min = 1))]
    pub max_completion_tokens: Option<i64>,
    /// From 0 to 2. The default, 0, always takes the likeliest token.
    #[schemars(range(min = 0, max = 2), extend("default" = 0))]
    pub temperature: Option<f32>,
    /// From 0 to 1: draws only from the likeliest tokens that together have this probability.
    #[schemars(range(min = 0, max = 1))]
    pub top_p: Option<f32>,
    /// Makes the drawing of tokens repeatable.
    pub seed: Option<i64>,
    /// The reply ends before the first of these texts, of which there may be 4.
    #[schemars(extend("maxItems" = MAX_STOPS))]
    pub stop: Option<Lenient<Texts>>,
    /// The number of replies, which can only be 1.
    pub n: Option<i64>,
    /// Can only be false.
    pub logprobs: Option<bool>,
    /// Can only ask for text.
    pub response_format: Option<Lenient<Object<ResponseFormat>>>,
    /// Can only be `none` or `auto`, since the model calls no tools.
    pub tool_choice: Option<Lenient<String>>,
    /// Looks only in this collection.
    pub collection: Option<String>,
    /// Looks only in this file or folder of the library.
    pub source: Option<PathBuf>,
    /// The form of the answer.
    pub style: Option<Style>,
}

/// Options for a streamed reply.
#[derive(Deserialize, JsonSchema)]
pub struct StreamOptions {
    /// Adds a last chunk with the counts of tokens.
    include_usage: Option<bool>,
}

/// The form of a reply.
#[derive(Deserialize, JsonSchema)]
pub struct ResponseFormat {
    /// Can only be `text`.
    #[serde(rename = "type")]
    kind: String,
}

/// One message of the conversation.
#[derive(Deserialize, JsonSchema)]
pub struct ChatMessage {
    /// Who spoke. A tool's result is passed over, since answers come from the documents alone.
    #[schemars(extend("enum" = ["system", "developer", "user", "assistant", "tool", "function"]))]
    role: String,
    /// What was said; null where the assistant only called a tool.
    content: Option<Lenient<MessageContent>>,
}

/// A message's content in one of the two forms.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum MessageContent {
    /// Text alone.
    Text(String),
    /// Texts and images.
    Parts(Vec<Object<ContentPart>>),
}

/// A text or an image in a message.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Part")]
struct ContentPart {
    /// `text` or `image_url`. The part's other field decides which it is.
    #[serde(default, rename = "type")]
    #[schemars(extend("enum" = ["text", "image_url"]))]
    _kind: Lenient<String>,
    /// The text of a text part.
    #[serde(default)]
    text: Lenient<String>,
    /// The image of an image part.
    #[serde(default)]
    image_url: Lenient<ImageSource>,
}

/// An image in one of the two forms.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum ImageSource {
    /// An object with the URL, as OpenAI defines it.
    Object(Object<ImageObject>),
    /// The URL itself, as some clients send it.
    Url(String),
}

/// An image as an object.
#[derive(Deserialize, JsonSchema)]
struct ImageObject {
    /// A base64 data URL.
    url: String,
}

impl ContentPart {
    fn image_url(&self) -> Option<&str> {
        match self.image_url.0.as_ref()? {
            ImageSource::Object(Object(image)) => Some(&image.url),
            ImageSource::Url(url) => Some(url),
        }
    }
}

impl ChatMessage {
    pub fn new(role: &str, text: String, image_urls: Vec<String>) -> Self {
        let part = |text, url: Option<String>| {
            Object(ContentPart {
                _kind: Lenient(None),
                text: Lenient(text),
                image_url: Lenient(url.map(ImageSource::Url)),
            })
        };
        let images = image_urls.into_iter().map(|url| part(None, Some(url)));
        let parts = [part(Some(text), None)].into_iter().chain(images).collect();
        Self { role: role.into(), content: Some(Lenient(Some(MessageContent::Parts(parts)))) }
    }

    /// Whether it is another model's call of a tool, or the tool's result.
    fn is_of_a_tool(&self) -> bool {
        match self.role.as_str() {
            "assistant" => self.content.is_none() || self.turn().is_some_and(|turn| turn.content.is_empty()),
            role => role == "tool" || role == "function",
        }
    }

    /// The message without its images; `None` if it holds anything but texts and images.
    fn turn(&self) -> Option<Turn> {
        let text = match self.content.as_ref()?.0.as_ref()? {
            MessageContent::Text(text) => text.clone(),
            MessageContent::Parts(parts) => {
                let mut texts = Vec::new();
                for Object(part) in parts {
                    if part.image_url().is_none() {
                        texts.push(part.text.0.as_deref()?);
                    }
                }
                texts.join("\n")
            }
        };
        let role = if self.role == "developer" { "system" } else { self.role.as_str() };
        Some(Turn::new(role, text))
    }
}

impl ChatRequest {
    pub fn wants_usage(&self) -> bool {
        matches!(&self.stream_options, Some(Lenient(Some(Object(options)))) if options.include_usage == Some(true))
    }

    /// The images of all the messages, in their order.
    pub fn image_urls(&self) -> Vec<String> {
        let mut urls = Vec::new();
        for message in self.messages.iter().filter(|message| !message.is_of_a_tool()) {
            if let Some(Lenient(Some(MessageContent::Parts(parts)))) = &message.content {
                urls.extend(parts.iter().filter_map(|part| part.0.image_url()).map(String::from));
            }
        }
        urls
    }

    pub fn turns(&self) -> Reply<Vec<Turn>> {
        let spoken = self.messages.iter().filter(|message| !message.is_of_a_tool());
        let Some(mut turns) = spoken.map(ChatMessage::turn).collect::<Option<Vec<Turn>>>() else {
            return Err(Failure::parameter("messages", "may hold only strings, or text and image_url parts"));
        };
        // What the assistant said as it called a tool is no answer yet.
        if self.messages.last().is_some_and(|last| last.role != "assistant" && last.is_of_a_tool()) {
            while turns.pop_if(|turn| turn.role == "assistant").is_some() {}
        }
        require(!turns.is_empty(), "messages", "is empty; send at least one")?;
        check_turns(&turns, "messages")?;
        Ok(turns)
    }

    pub fn decoding(&self) -> Reply<Decoding> {
        self.refuse_other_kinds_of_reply()?;
        Ok(Decoding { max_tokens: self.max_tokens()?, sampling: self.sampling()?, stop: self.stop_texts()? })
    }

    fn refuse_other_kinds_of_reply(&self) -> Reply<()> {
        require(self.n.is_none_or(|n| n == 1), "n", "must be 1; send a request for each reply")?;
        require(self.logprobs != Some(true), "logprobs", "is not supported; leave it out")?;
        if let Some(Lenient(format)) = &self.response_format {
            let is_text = format.as_ref().is_some_and(|Object(format)| format.kind == "text");
            require(is_text, "response_format", "can only be text; leave it out")?;
        }
        if let Some(Lenient(choice)) = &self.tool_choice {
            let needs_no_tool = matches!(choice.as_deref(), Some("none" | "auto"));
            require(needs_no_tool, "tool_choice", "cannot be met: the model calls no tools")?;
        }
        Ok(())
    }

    fn max_tokens(&self) -> Reply<Option<usize>> {
        let Some(limit) = self.max_completion_tokens.or(self.max_tokens) else { return Ok(None) };
        let name = if self.max_completion_tokens.is_some() { "max_completion_tokens" } else { "max_tokens" };
        require(limit > 0, name, "must be at least 1")?;
        Ok(Some(limit as usize))
    }

    /// How tokens are drawn, with the seed; `None` is greedy decoding.
    fn sampling(&self) -> Reply<Option<(Sampling, u64)>> {
        let temperature = self.temperature.unwrap_or(0.0);
        let top_p = self.top_p.unwrap_or(1.0);
        require((0.0..=2.0).contains(&temperature), "temperature", "must be from 0 to 2")?;
        require((0.0..=1.0).contains(&top_p), "top_p", "must be from 0 to 1")?;
        if temperature == 0.0 || top_p == 0.0 {
            return Ok(None);
        }
        let seed = self.seed.map_or_else(rand::random, |seed| seed as u64);
        Ok(Some((Sampling { temperature, top_p }, seed)))
    }

    fn stop_texts(&self) -> Reply<Vec<String>> {
        let Some(Lenient(stop)) = &self.stop else { return Ok(Vec::new()) };
        if let Some(texts) = stop.as_ref().map(Texts::to_vec)
            && texts.len() <= MAX_STOPS
            && texts.iter().all(|text| text.len() <= MAX_STOP_BYTES)
        {
            return Ok(texts);
        }
        let complaint = format!("must be a string or up to {MAX_STOPS} of them, each within {MAX_STOP_BYTES} bytes");
        Err(Failure::parameter("stop", &complaint))
    }
}
