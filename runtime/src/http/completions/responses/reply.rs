//! A response, and the events that stream one.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::http::completions::response::{Completed, Provenance};
use crate::http::json::to_line;
use crate::http::server::Piece;

/// A reply, as OpenAI defines it, with ragwell's own fields beside OpenAI's.
#[derive(Serialize, JsonSchema)]
pub struct Response {
    /// The response's id.
    id: String,
    /// Always `response`.
    object: &'static str,
    /// When the request arrived, in Unix seconds.
    created_at: i64,
    /// The model that was asked for.
    model: String,
    /// `completed`; `incomplete` at the token limit; and in a stream, `in_progress` or `failed`.
    status: &'static str,
    /// Why the status is `incomplete`.
    incomplete_details: Option<Value>,
    /// Why the status is `failed`.
    error: Option<Value>,
    /// One message with one `output_text`, once the reply is finished.
    output: Vec<Value>,
    /// The tokens that the reply took.
    usage: Option<Value>,
    /// Always false.
    parallel_tool_calls: bool,
    /// Always `none`.
    tool_choice: &'static str,
    /// Always empty.
    tools: Vec<Value>,
    /// ragwell's own fields.
    #[serde(flatten)]
    provenance: Option<Provenance>,
}

/// An event of a streamed response, with the fields that OpenAI gives its type.
#[derive(Serialize, JsonSchema)]
pub struct ResponseEvent {
    /// Such as `response.output_text.delta`. The last is `response.completed`, `.incomplete` or `.failed`.
    #[serde(rename = "type")]
    kind: String,
    /// Counts the events from 0.
    sequence_number: usize,
    /// The type's own fields.
    #[serde(flatten)]
    fields: Map<String, Value>,
}

pub struct Writer {
    id: u128,
    created_at: i64,
    model: String,
    events_sent: usize,
}

fn part(text: &str) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": [] })
}

impl Writer {
    pub fn new(model: String) -> Self {
        Self { id: rand::random(), created_at: jiff::Timestamp::now().as_second(), model, events_sent: 0 }
    }

    pub fn finished(&self, completed: Completed) -> Response {
        let status = if completed.truncated { "incomplete" } else { "completed" };
        let usage = completed.usage;
        let usage = json!({
            "input_tokens": usage.prompt_tokens,
            "input_tokens_details": { "cached_tokens": usage.cached_tokens, "cache_write_tokens": 0 },
            "output_tokens": usage.generated_tokens,
            "output_tokens_details": { "reasoning_tokens": 0 },
            "total_tokens": usage.prompt_tokens + usage.generated_tokens,
        });
        Response {
            incomplete_details: completed.truncated.then(|| json!({ "reason": "max_output_tokens" })),
            output: vec![self.message(status, &[part(&completed.content())])],
            usage: Some(usage),
            provenance: Some(completed.provenance),
            ..self.response(status)
        }
    }

    /// The events before the first piece of text.
    pub fn opening(&mut self) -> Vec<String> {
        vec![
            self.event("created", json!({ "response": self.response("in_progress") })),
            self.event("in_progress", json!({ "response": self.response("in_progress") })),
            self.event("output_item.added", json!({ "output_index": 0, "item": self.message("in_progress", &[]) })),
            self.text_event("content_part.added", json!({ "part": part("") })),
        ]
    }

    pub fn events(&mut self, piece: Piece<Completed>) -> Vec<String> {
        match piece {
            Piece::Text(text) => vec![self.text_event("output_text.delta", json!({ "delta": text, "logprobs": [] }))],
            Piece::End(Ok(completed)) => {
                let text = completed.content();
                let response = self.finished(completed);
                vec![
                    self.text_event("output_text.done", json!({ "text": text, "logprobs": [] })),
                    self.text_event("content_part.done", json!({ "part": part(&text) })),
                    self.event("output_item.done", json!({ "output_index": 0, "item": response.output[0] })),
                    self.event(response.status, json!({ "response": response })),
                ]
            }
            Piece::End(Err(failure)) => {
                let error = Some(json!({ "code": "server_error", "message": failure.to_string() }));
                vec![self.event("failed", json!({ "response": Response { error, ..self.response("failed") } }))]
            }
        }
    }

    fn response(&self, status: &'static str) -> Response {
        Response {
            id: format!("resp_{:032x}", self.id),
            object: "response",
            created_at: self.created_at,
            model: self.model.clone(),
            status,
            incomplete_details: None,
            error: None,
            output: Vec::new(),
            usage: None,
            parallel_tool_calls: false,
            tool_choice: "none",
            tools: Vec::new(),
            provenance: None,
        }
    }

    fn message_id(&self) -> String {
        format!("msg_{:032x}", self.id)
    }

    fn message(&self, status: &str, content: &[Value]) -> Value {
        json!({ "id": self.message_id(), "type": "message", "role": "assistant", "status": status, "content": content })
    }

    fn text_event(&mut self, kind: &str, mut fields: Value) -> String {
        fields["item_id"] = self.message_id().into();
        fields["output_index"] = 0.into();
        fields["content_index"] = 0.into();
        self.event(kind, fields)
    }

    fn event(&mut self, kind: &str, fields: Value) -> String {
        let fields = if let Value::Object(fields) = fields { fields } else { Map::new() };
        let event = ResponseEvent { kind: format!("response.{kind}"), sequence_number: self.events_sent, fields };
        self.events_sent += 1;
        format!("event: {}\ndata: {}\n\n", event.kind, to_line(&event))
    }
}
