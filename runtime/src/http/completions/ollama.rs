//! Ollama's chat and its list of models.

use std::path::PathBuf;
use std::time::Instant;

use actix_web::HttpResponse;
use actix_web::body::BoxBody;
use actix_web::dev::ServiceResponse;
use actix_web::web::{Data, Json};
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::request::{ChatMessage, ChatRequest};
use super::response::{Completed, FinishReason, Provenance};
use super::running;
use crate::Style;
use crate::http::caller::Caller;
use crate::http::failure::Reply;
use crate::http::json::{JsonReply, Lenient, Texts, streamed, to_line};
use crate::http::models::CHAT_MODELS;
use crate::http::parameters::require;
use crate::http::server::{Piece, Server};

pub const ROUTES: [&str; 3] = ["/api/chat", "/api/tags", "/api/version"];
const TAG: &str = ":latest";

/// A conversation to continue. Fields that ragwell lacks are ignored.
#[derive(Deserialize, JsonSchema)]
pub struct OllamaRequest {
    /// One of the models of a chat completion, with or without `:latest`.
    model: String,
    /// The conversation, oldest first.
    messages: Vec<OllamaMessage>,
    /// Replies with a line of JSON for each piece, unless it is false.
    stream: Option<bool>,
    /// Can only be empty.
    format: Option<Value>,
    /// How the reply is written.
    options: Option<OllamaOptions>,
    /// Looks only in this collection.
    collection: Option<String>,
    /// Looks only in this file or folder of the library.
    source: Option<PathBuf>,
    /// The form of the answer.
    style: Option<Style>,
}

/// One message.
#[derive(Deserialize, JsonSchema)]
struct OllamaMessage {
    /// Who spoke.
    role: String,
    /// What was said.
    content: Option<String>,
    /// Image files, in base64.
    images: Option<Vec<String>>,
}

/// As in a chat completion.
#[derive(Default, Deserialize, JsonSchema)]
struct OllamaOptions {
    /// From 0 to 2; the default is 0.
    temperature: Option<f32>,
    /// From 0 to 1.
    top_p: Option<f32>,
    /// Makes the drawing of tokens repeatable.
    seed: Option<i64>,
    /// The reply's longest length; a negative number is no limit.
    num_predict: Option<i64>,
    /// Up to 4 texts that end the reply.
    stop: Option<Lenient<Texts>>,
}

/// A whole reply, or a piece of one.
#[derive(Serialize, JsonSchema)]
pub struct OllamaReply {
    /// The model that was asked for.
    model: String,
    /// When the piece was written, in RFC 3339.
    created_at: String,
    /// The text, or its next piece.
    message: OllamaText,
    /// Whether nothing follows.
    done: bool,
    /// The fields that come with the last piece.
    #[serde(flatten)]
    end: Option<OllamaEnd>,
}

/// What the model said.
#[derive(Serialize, JsonSchema)]
struct OllamaText {
    /// Always `assistant`.
    role: &'static str,
    /// The text.
    content: String,
}

/// How a reply ended.
#[derive(Serialize, JsonSchema)]
struct OllamaEnd {
    /// Why the reply ended.
    done_reason: FinishReason,
    /// In nanoseconds.
    total_duration: u64,
    /// The tokens that the model was given.
    prompt_eval_count: usize,
    /// The tokens that the model wrote.
    eval_count: usize,
    /// ragwell's own fields.
    #[serde(flatten)]
    provenance: Provenance,
}

/// An error, as Ollama gives one.
#[derive(Serialize, JsonSchema)]
pub struct OllamaError {
    /// The cause and the remedy.
    error: String,
}

/// The models that answer a chat.
#[derive(Serialize, JsonSchema)]
pub struct OllamaModels {
    /// Every such model.
    models: Vec<OllamaModel>,
}

/// A model, as Ollama describes one.
#[derive(Serialize, JsonSchema)]
struct OllamaModel {
    /// The name to send as `model`.
    name: String,
    /// The same.
    model: String,
    /// Always the start of 1970.
    modified_at: String,
    /// Always 0.
    size: u64,
    /// The name in hexadecimal, since clients tell models apart by it.
    digest: String,
    /// Always empty.
    details: Map<String, Value>,
}

/// The server's version.
#[derive(Serialize, JsonSchema)]
pub struct OllamaVersion {
    /// ragwell's version.
    version: &'static str,
}

impl OllamaRequest {
    fn translated(self) -> Reply<ChatRequest> {
        let Self { model, messages, format, options, collection, source, style, .. } = self;
        require(format.is_none_or(|format| format == ""), "format", "is not supported; leave it out")?;
        let OllamaOptions { temperature, top_p, seed, num_predict, stop } = options.unwrap_or_default();
        let message = |OllamaMessage { role, content, images }| {
            let urls = images.into_iter().flatten().map(|image| format!("data:;base64,{image}"));
            ChatMessage::new(&role, content.unwrap_or_default(), urls.collect())
        };
        Ok(ChatRequest {
            model: model.strip_suffix(TAG).unwrap_or(&model).into(),
            messages: messages.into_iter().map(message).collect(),
            max_tokens: num_predict.filter(|limit| *limit >= 0),
            temperature,
            top_p,
            seed,
            stop,
            collection,
            source,
            style,
            ..ChatRequest::default()
        })
    }
}

impl OllamaReply {
    fn new(model: &str, text: String, end: Option<OllamaEnd>) -> Self {
        let message = OllamaText { role: "assistant", content: text };
        Self { model: model.into(), created_at: jiff::Timestamp::now().to_string(), message, done: end.is_some(), end }
    }
}

impl OllamaEnd {
    fn of(completed: Completed, began: Instant) -> Self {
        Self {
            done_reason: completed.finish_reason(),
            total_duration: began.elapsed().as_nanos() as u64,
            prompt_eval_count: completed.usage.prompt_tokens,
            eval_count: completed.usage.generated_tokens,
            provenance: completed.provenance,
        }
    }
}

pub async fn chat(caller: Caller, server: Data<Server>, Json(request): Json<OllamaRequest>) -> Reply<HttpResponse> {
    let began = Instant::now();
    let model = request.model.clone();
    if request.stream == Some(false) {
        let completed = running::whole(request.translated()?, caller, &server).await?;
        return Ok(HttpResponse::Ok().json(OllamaReply::new(
            &model,
            completed.content(),
            Some(OllamaEnd::of(completed, began)),
        )));
    }
    let line = move |piece| match piece {
        Piece::Text(text) => to_line(&OllamaReply::new(&model, text, None)),
        Piece::End(Ok(completed)) => {
            to_line(&OllamaReply::new(&model, String::new(), Some(OllamaEnd::of(completed, began))))
        }
        Piece::End(Err(failure)) => to_line(&OllamaError { error: failure.to_string() }),
    };
    let pieces = running::in_pieces(request.translated()?, caller, &server).await?;
    Ok(streamed("application/x-ndjson", pieces.map(move |piece| line(piece) + "\n")))
}

pub async fn tags() -> JsonReply<OllamaModels> {
    let described = |name: &str| OllamaModel {
        name: format!("{name}{TAG}"),
        model: format!("{name}{TAG}"),
        modified_at: jiff::Timestamp::UNIX_EPOCH.to_string(),
        size: 0,
        digest: format!("{:0<64}", data_encoding::HEXLOWER.encode(name.as_bytes())),
        details: Map::new(),
    };
    JsonReply(OllamaModels { models: CHAT_MODELS.map(described).into() })
}

pub async fn version() -> JsonReply<OllamaVersion> {
    JsonReply(OllamaVersion { version: env!("CARGO_PKG_VERSION") })
}

/// Ollama's clients expect an error's message where OpenAI's have an object.
pub fn with_plain_error(response: ServiceResponse) -> ServiceResponse {
    let Some(error) = response.response().error().map(ToString::to_string) else { return response };
    response.map_body(|_, _| BoxBody::new(to_line(&OllamaError { error })))
}
