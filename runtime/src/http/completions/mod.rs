//! OpenAI's chat completions and models.

mod housekeeping;
pub mod request;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::web::{Data, Json, Path};
use futures_util::{StreamExt, stream};
use ragwell_actors::Lineup;
use ragwell_actors::answerer::Chat;
use ragwell_actors::registry::Resolve;
use serde_json::{Value, json};

use request::Request;

use super::asking::{Asking, sent};
use super::work::{self, Piece};
use super::{Caller, Failure, Reply, Server, reply};
use crate::{Answer, Question, Ragwell, Usage};

const RETRIEVING: &str = "ragwell";
const TUNED: &str = "ragwell-chat";
const BASE: &str = "ragwell-base";
pub const EMBEDDER: &str = "ragwell-embed";
pub const RERANKER: &str = "ragwell-rerank";
const MODELS: [&str; 5] = [RETRIEVING, TUNED, BASE, EMBEDDER, RERANKER];

pub fn no_such_model(name: &str, known: &[&str]) -> Failure {
    let message = format!("there is no model `{name}` for this route; use {}", known.join(", "));
    Failure::new(StatusCode::NOT_FOUND, message).code("model_not_found")
}

fn described(id: &str) -> Value {
    json!({ "id": id, "object": "model", "created": 0, "owned_by": "ragwell" })
}

pub async fn models() -> Reply {
    reply(json!({ "object": "list", "data": MODELS.map(described) }))
}

pub async fn model(id: Path<String>) -> Reply {
    if MODELS.contains(&id.as_str()) { reply(described(&id)) } else { Err(no_such_model(&id, &MODELS)) }
}

enum Task {
    Answer(Box<Question>),
    /// With the name of the adapter, or `None` for the live one.
    Chat(Box<Chat>, Option<String>),
    /// A client's own prompt, which the base model answers with no documents. Nothing of it is recorded.
    Housekeeping(Box<Chat>),
}

struct Completed {
    text: String,
    truncated: bool,
    usage: Usage,
    /// ragwell's own fields.
    extra: Value,
}

impl Task {
    fn of(request: Request, caller: &Caller) -> Reply<Self> {
        let (mut turns, decoding) = (request.turns()?, request.decoding()?);
        let images = sent(request.image_urls(), "messages")?;
        let Request { model, collection, source, style, .. } = request;
        if [TUNED, BASE].contains(&model.as_str()) {
            let chat = Chat { turns, images, lineup: Lineup::default(), name: caller.name(), decoding };
            return Ok(Self::Chat(chat.into(), (model == BASE).then(|| "base".into())));
        }
        if model != RETRIEVING {
            return Err(no_such_model(&model, &[RETRIEVING, TUNED, BASE]));
        }
        if turns.last().is_some_and(|turn| housekeeping::is_housekeeping(&turn.content)) {
            let chat = Chat { turns, images, lineup: Lineup::default(), name: caller.name(), decoding };
            return Ok(Self::Housekeeping(chat.into()));
        }
        let last = turns.pop_if(|turn| turn.role == "user");
        let question = last.ok_or_else(|| Failure::parameter("messages", "must end with the user's question"))?.content;
        let asking = Asking {
            question,
            history: turns,
            images: Vec::new(),
            style,
            collection,
            source,
            adapter: None,
            stream: false,
        };
        let mut question = Question { decoding, ..asking.by(caller)? };
        question.asked.images = images;
        Ok(Self::Answer(question.into()))
    }

    fn run(self, ragwell: &Ragwell) -> crate::Result<Completed> {
        match self {
            Self::Answer(question) => {
                let Answer {
                    id,
                    answer: text,
                    citations,
                    refused,
                    support,
                    truncated,
                    adapter,
                    usage,
                    passages_left_out,
                    turns_left_out,
                    ..
                } = ragwell.ask(&question)?;
                let extra = json!({
                    "adapter": adapter, "citations": citations, "answer_id": id, "refused": refused, "support": support,
                    "passages_left_out": passages_left_out, "turns_left_out": turns_left_out,
                });
                Ok(Completed { text, truncated, usage, extra })
            }
            Self::Housekeeping(mut chat) => {
                // A small model that is left to itself may go on to the end of its context.
                let longest = ragwell.actors.environment.settings.answer.full_tokens;
                chat.decoding.max_tokens = Some(longest.min(chat.decoding.max_tokens.unwrap_or(longest)));
                let (generation, _) = ragwell.send(&ragwell.actors.answerer, *chat)?;
                let extra = json!({
                    "adapter": null, "citations": [], "answer_id": null, "refused": false, "support": 0,
                    "passages_left_out": 0, "turns_left_out": 0,
                });
                let text = generation.text.trim_start().into();
                Ok(Completed { text, truncated: generation.truncated, usage: generation.usage, extra })
            }
            Self::Chat(chat, name) => {
                let (lineup, sees) = (ragwell.send(&ragwell.actors.registry, Resolve(name))?, !chat.images.is_empty());
                let (generation, adapter) = ragwell.send(&ragwell.actors.answerer, Chat { lineup, ..*chat })?;
                let (extra, text) =
                    (json!({ "adapter": adapter }), if sees { generation.text.trim_start() } else { &generation.text });
                Ok(Completed { text: text.into(), truncated: generation.truncated, usage: generation.usage, extra })
            }
        }
    }
}

impl Completed {
    fn finish_reason(&self) -> &'static str {
        if self.truncated { "length" } else { "stop" }
    }

    fn usage(&self) -> Value {
        let Usage { prompt_tokens, generated_tokens, cached_tokens, .. } = self.usage;
        json!({ "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": generated_tokens,
            "total_tokens": prompt_tokens + generated_tokens,
            "prompt_tokens_details": { "cached_tokens": cached_tokens },
        } })
    }
}

/// One object with the fields of them all.
fn joined(objects: &[&Value]) -> Value {
    objects.iter().filter_map(|object| object.as_object()).flatten().map(|(key, value)| (key, value.clone())).collect()
}

pub async fn create(caller: Caller, server: Data<Server>, Json(request): Json<Request>) -> Reply<HttpResponse> {
    let (is_streamed, wants_usage, is_trimmed) = (
        request.stream == Some(true),
        request.wants_usage(),
        request.model == RETRIEVING || !request.image_urls().is_empty(),
    );
    let head = json!({
        "id": format!("chatcmpl-{:032x}", rand::random::<u128>()),
        "object": if is_streamed { "chat.completion.chunk" } else { "chat.completion" },
        "created": jiff::Timestamp::now().as_second(),
        "model": request.model,
    });
    let (task, metrics) = (Task::of(request, &caller)?, server.metrics.clone());
    let complete =
        move |ragwell: &Ragwell| Ok(task.run(ragwell).inspect(|completed| metrics.count_tokens(completed.usage))?);
    if !is_streamed {
        let completed = server.compute(complete).await?;
        let message = json!({ "role": "assistant", "content": completed.text, "refusal": null });
        let choices = json!({ "choices": [{ "index": 0, "message": message, "finish_reason": completed.finish_reason(), "logprobs": null }] });
        return Ok(HttpResponse::Ok().json(joined(&[&head, &choices, &completed.usage(), &completed.extra])));
    }
    let mut chunks = Chunks { head, wants_usage, is_trimmed, has_begun: false };
    Ok(work::events(server.stream(complete).await?.flat_map(move |piece| stream::iter(chunks.of(piece)))))
}

struct Chunks {
    head: Value,
    wants_usage: bool,
    /// An answer from the documents or about an image has no space before it.
    is_trimmed: bool,
    has_begun: bool,
}

impl Chunks {
    fn of(&mut self, piece: Piece<Completed>) -> Vec<String> {
        let completed = match piece {
            Piece::Text(text) => return Vec::from_iter(self.text(&text)),
            Piece::End(Err(failure)) => return vec![failure.body().to_string()],
            Piece::End(Ok(completed)) => completed,
        };
        // A correction, a refusal or a summary comes whole.
        let mut chunks = Vec::from_iter(if self.has_begun { None } else { self.text(&completed.text) });
        chunks.push(self.chunk(json!({}), Some(completed.finish_reason()), &completed.extra));
        if self.wants_usage {
            chunks.push(joined(&[&self.head, &json!({ "choices": [] }), &completed.usage()]).to_string());
        }
        chunks.push("[DONE]".into());
        chunks
    }

    fn text(&mut self, text: &str) -> Option<String> {
        let text = if self.is_trimmed && !self.has_begun { text.trim_start() } else { text };
        (!text.is_empty()).then(|| self.chunk(json!({ "content": text }), None, &Value::Null))
    }

    fn chunk(&mut self, mut delta: Value, finish_reason: Option<&str>, extra: &Value) -> String {
        if !std::mem::replace(&mut self.has_begun, true) {
            delta["role"] = "assistant".into();
        }
        let choices = json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish_reason }] });
        joined(&[&self.head, &choices, extra]).to_string()
    }
}
