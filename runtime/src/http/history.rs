//! Past answers.

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::web::{Data, Query};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::caller::{Admin, Caller};
use super::failure::{Failure, Reply};
use super::json::JsonReply;
use super::parameters::{MAX_LISTED, limit};
use super::server::Server;
use crate::history::{Overview, PastAnswer};

const DEFAULT_LIMIT: u32 = 50;

/// How much of the history to list.
#[derive(Deserialize, JsonSchema)]
pub struct HistoryQuery {
    /// The most answers to list.
    #[schemars(range(min = 1, max = MAX_LISTED), extend("default" = DEFAULT_LIMIT))]
    limit: Option<u32>,
}

/// A reader's own answers, or everybody's for an admin.
#[derive(Serialize, JsonSchema)]
pub struct HistoryResponse {
    /// The answers, newest first.
    answers: Vec<PastAnswer>,
}

/// The result of erasing the caller's unrated answers.
#[derive(Serialize, JsonSchema)]
pub struct HistoryCleared {
    /// The number of answers that were erased.
    deleted: usize,
}

pub async fn list(
    caller: Caller,
    server: Data<Server>,
    query: Query<HistoryQuery>,
) -> Reply<JsonReply<HistoryResponse>> {
    let limit = limit(query.limit, DEFAULT_LIMIT)?;
    let answers = server.run(move |ragwell| Ok(caller.view_of(ragwell).history(limit)?)).await?;
    Ok(JsonReply(HistoryResponse { answers }))
}

pub async fn clear(caller: Caller, server: Data<Server>) -> Reply<JsonReply<HistoryCleared>> {
    let deleted = server.run(move |ragwell| Ok(caller.view_of(ragwell).clear_history()?)).await?;
    Ok(JsonReply(HistoryCleared { deleted }))
}

/// One of a past question's images.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImageQuery {
    /// The answer's id.
    answer_id: String,
    /// The image's place among the question's, from 0.
    position: u32,
}

pub async fn image(caller: Caller, server: Data<Server>, Query(query): Query<ImageQuery>) -> Reply<HttpResponse> {
    let jpeg =
        server.run(move |ragwell| Ok(caller.view_of(ragwell).image_of(&query.answer_id, query.position)?)).await?;
    let jpeg =
        jpeg.ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "there is no such image; it may have been deleted"))?;
    Ok(HttpResponse::Ok().content_type("image/jpeg").body(jpeg))
}

pub async fn overview(_: Admin, server: Data<Server>) -> Reply<JsonReply<Overview>> {
    server.run(|ragwell| Ok(ragwell.overview()?)).await.map(JsonReply)
}
