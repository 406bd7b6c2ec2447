//! The names that OpenAI's clients know ragwell's models by.

use actix_web::http::StatusCode;
use actix_web::web::Path;
use schemars::JsonSchema;
use serde::Serialize;

use super::failure::{Failure, Reply};
use super::json::JsonReply;

/// Answers from the documents.
pub const RETRIEVING: &str = "ragwell";
/// Answers from the documents, and ends the text with its sources.
pub const WITH_SOURCES: &str = "ragwell-sources";
/// Chats with the live adapter.
pub const TUNED: &str = "ragwell-chat";
/// Chats with the base model.
pub const BASE: &str = "ragwell-base";
pub const EMBEDDER: &str = "ragwell-embed";
pub const RERANKER: &str = "ragwell-rerank";
pub const CHAT_MODELS: [&str; 4] = [RETRIEVING, WITH_SOURCES, TUNED, BASE];
const MODELS: [&str; 6] = [RETRIEVING, WITH_SOURCES, TUNED, BASE, EMBEDDER, RERANKER];

/// A model, as OpenAI describes one.
#[derive(Serialize, JsonSchema)]
pub struct Model {
    /// The name to send as `model`.
    #[schemars(extend("enum" = MODELS))]
    id: &'static str,
    /// Always `model`.
    #[schemars(extend("const" = "model"))]
    object: &'static str,
    /// Always 0.
    created: u64,
    /// Always `ragwell`.
    owned_by: &'static str,
}

/// The models that the daemon serves.
#[derive(Serialize, JsonSchema)]
pub struct ModelList {
    /// Always `list`.
    #[schemars(extend("const" = "list"))]
    object: &'static str,
    /// Every model.
    data: Vec<Model>,
}

impl Model {
    fn named(id: &'static str) -> Self {
        Self { id, object: "model", created: 0, owned_by: "ragwell" }
    }
}

pub async fn list() -> JsonReply<ModelList> {
    JsonReply(ModelList { object: "list", data: MODELS.map(Model::named).into() })
}

pub async fn show(id: Path<String>) -> Reply<JsonReply<Model>> {
    match MODELS.into_iter().find(|known| *known == id.as_str()) {
        Some(known) => Ok(JsonReply(Model::named(known))),
        None => Err(no_such_model(&id, &MODELS)),
    }
}

/// An encoder goes by ragwell's name for it, by its own name, or by none.
pub fn check_encoder(asked: Option<&str>, name: &str, own_name: &str) -> Reply<()> {
    match asked {
        Some(asked) if asked != name && asked != own_name => Err(no_such_model(asked, &[name])),
        _ => Ok(()),
    }
}

pub fn no_such_model(name: &str, known: &[&str]) -> Failure {
    let message = format!("there is no model `{name}` for this route; use {}", known.join(", "));
    Failure::new(StatusCode::NOT_FOUND, message).code("model_not_found")
}
