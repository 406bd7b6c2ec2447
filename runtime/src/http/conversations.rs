//! The caller's own conversations.

use actix_web::web::{Data, Json, Path, Query};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::failure::Reply;
use super::feedback::Recorded;
use super::json::JsonReply;
use super::parameters::{MAX_LISTED, limit};
use super::server::Server;
use crate::history::{Conversation, PastAnswer};

const DEFAULT_LIMIT: u32 = 50;

/// Which conversations to list.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConversationsQuery {
    /// Words that one turn must all have, in its title, its question or its answer.
    search: Option<String>,
    /// The most conversations to list.
    #[schemars(range(min = 1, max = MAX_LISTED), extend("default" = DEFAULT_LIMIT))]
    limit: Option<u32>,
}

/// The caller's conversations.
#[derive(Serialize, JsonSchema)]
pub struct ConversationsResponse {
    /// The conversations, latest first.
    conversations: Vec<Conversation>,
}

/// One conversation.
#[derive(Serialize, JsonSchema)]
pub struct ConversationResponse {
    /// Its questions and answers, oldest first.
    turns: Vec<PastAnswer>,
}

/// A change to a conversation.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConversationRequest {
    /// Its new title, of up to 100 characters.
    title: String,
}

pub async fn list(
    caller: Caller,
    server: Data<Server>,
    Query(query): Query<ConversationsQuery>,
) -> Reply<JsonReply<ConversationsResponse>> {
    let limit = limit(query.limit, DEFAULT_LIMIT)?;
    let search = query.search.unwrap_or_default();
    let conversations = server.run(move |ragwell| Ok(caller.view_of(ragwell).conversations(&search, limit)?)).await?;
    Ok(JsonReply(ConversationsResponse { conversations }))
}

pub async fn show(caller: Caller, server: Data<Server>, id: Path<String>) -> Reply<JsonReply<ConversationResponse>> {
    let turns = server.run(move |ragwell| Ok(caller.view_of(ragwell).conversation(&id)?)).await?;
    Ok(JsonReply(ConversationResponse { turns }))
}

pub async fn rename(
    caller: Caller,
    server: Data<Server>,
    id: Path<String>,
    Json(request): Json<ConversationRequest>,
) -> Reply<JsonReply<Recorded>> {
    server.run(move |ragwell| Ok(caller.view_of(ragwell).rename_conversation(&id, &request.title)?)).await?;
    Ok(JsonReply(Recorded { recorded: true }))
}

pub async fn delete(caller: Caller, server: Data<Server>, id: Path<String>) -> Reply<JsonReply<Recorded>> {
    server.run(move |ragwell| Ok(caller.view_of(ragwell).delete_conversation(&id)?)).await?;
    Ok(JsonReply(Recorded { recorded: true }))
}
