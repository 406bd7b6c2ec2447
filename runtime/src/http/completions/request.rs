//! The body of a chat completion, as OpenAI defines it. What would change the kind of reply is refused, and other
//! fields that ragwell lacks are ignored, since clients send them unasked.

use std::path::PathBuf;

use ragwell_actors::generator::Decoding;
use ragwell_task::Turn;
use ragwell_task::sampling::Sampling;
use serde::Deserialize;
use serde_json::Value;

use crate::Style;
use crate::http::asking::check_turns;
use crate::http::{Failure, Reply};

const MOST_STOPS: usize = 4;
const LONGEST_STOP: usize = 1024;

#[derive(Deserialize)]
pub struct Request {
    pub model: String,
    messages: Vec<Message>,
    pub stream: Option<bool>,
    #[serde(default)]
    stream_options: Value,
    max_tokens: Option<i64>,
    max_completion_tokens: Option<i64>,
    temperature: Option<f32>,
    top_p: Option<f32>,
    seed: Option<i64>,
    #[serde(default)]
    stop: Value,
    n: Option<i64>,
    logprobs: Option<bool>,
    #[serde(default)]
    response_format: Value,
    #[serde(default)]
    tool_choice: Value,
    pub collection: Option<String>,
    pub source: Option<PathBuf>,
    pub style: Option<Style>,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    #[serde(default)]
    content: Value,
}

/// Some clients send the URL itself in place of the object.
fn image_url(part: &Value) -> Option<&str> {
    part["image_url"]["url"].as_str().or(part["image_url"].as_str())
}

/// One text, or a list of them.
pub fn texts(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::Array(items) => items.iter().map(|item| item.as_str().map(Into::into)).collect(),
        single => Some(vec![single.as_str()?.into()]),
    }
}

pub fn require(holds: bool, parameter: &'static str, complaint: &str) -> Reply<()> {
    if holds { Ok(()) } else { Err(Failure::parameter(parameter, complaint)) }
}

impl Request {
    pub fn wants_usage(&self) -> bool {
        self.stream_options["include_usage"] == true
    }

    /// Of all the messages, in their order.
    pub fn image_urls(&self) -> Vec<String> {
        let parts = self.messages.iter().filter_map(|message| message.content.as_array()).flatten();
        parts.filter_map(image_url).map(String::from).collect()
    }

    pub fn turns(&self) -> Reply<Vec<Turn>> {
        let turn = |Message { role, content }: &Message| {
            let text = match content {
                Value::Array(parts) => parts
                    .iter()
                    .filter(|part| image_url(part).is_none())
                    .map(|part| part["text"].as_str())
                    .collect::<Option<Vec<_>>>()?
                    .join("\n"),
                single => single.as_str()?.into(),
            };
            Some(Turn::new(if role == "developer" { "system" } else { role }, text))
        };
        let turns: Option<Vec<Turn>> = self.messages.iter().map(turn).collect();
        let turns = turns
            .ok_or_else(|| Failure::parameter("messages", "may hold only strings, or text and image_url parts"))?;
        require(!turns.is_empty(), "messages", "is empty; send at least one")?;
        check_turns(&turns, "messages").map(|()| turns)
    }

    pub fn decoding(&self) -> Reply<Decoding> {
        require(self.n.is_none_or(|n| n == 1), "n", "must be 1; send a request for each reply")?;
        require(self.logprobs != Some(true), "logprobs", "is not supported; leave it out")?;
        let (format, tool) = (&self.response_format, &self.tool_choice);
        require(format.is_null() || format["type"] == "text", "response_format", "can only be text; leave it out")?;
        require(
            tool.is_null() || tool == "none" || tool == "auto",
            "tool_choice",
            "cannot be met: the model calls no tools",
        )?;
        let max_tokens = self.max_completion_tokens.or(self.max_tokens);
        let name = if self.max_completion_tokens.is_some() { "max_completion_tokens" } else { "max_tokens" };
        require(max_tokens.is_none_or(|most| most > 0), name, "must be at least 1")?;
        let (temperature, top_p) = (self.temperature.unwrap_or(0.0), self.top_p.unwrap_or(1.0));
        require((0.0..=2.0).contains(&temperature), "temperature", "must be from 0 to 2")?;
        require((0.0..=1.0).contains(&top_p), "top_p", "must be from 0 to 1")?;
        let stop = if self.stop.is_null() { Some(Vec::new()) } else { texts(&self.stop) };
        let stop =
            stop.filter(|stops| stops.len() <= MOST_STOPS && stops.iter().all(|stop| stop.len() <= LONGEST_STOP));
        let complaint = format!("must be a string or up to {MOST_STOPS} of them, each within {LONGEST_STOP} bytes");
        let seed = self.seed.map_or_else(rand::random, |seed| seed as u64);
        Ok(Decoding {
            max_tokens: max_tokens.map(|most| most as usize),
            sampling: (temperature > 0.0 && top_p > 0.0).then_some((Sampling { temperature, top_p }, seed)),
            stop: stop.ok_or_else(|| Failure::parameter("stop", &complaint))?,
        })
    }
}
