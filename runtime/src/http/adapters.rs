//! The adapters, and which is live.

use actix_web::web::{Data, Json};
use schemars::JsonSchema;
use serde::Deserialize;

use super::caller::Admin;
use super::failure::Reply;
use super::json::JsonReply;
use super::server::Server;
use crate::Adapters;

/// The adapter to make live.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UseAdapterRequest {
    /// The adapter's id, or `base` for the model without one.
    id: String,
}

pub async fn list(_: Admin, server: Data<Server>) -> Reply<JsonReply<Adapters>> {
    server.run(|ragwell| Ok(ragwell.adapters()?)).await.map(JsonReply)
}

pub async fn make_live(
    _: Admin,
    server: Data<Server>,
    Json(request): Json<UseAdapterRequest>,
) -> Reply<JsonReply<Adapters>> {
    server.run(move |ragwell| Ok(ragwell.use_adapter(&request.id)?)).await.map(JsonReply)
}

pub async fn roll_back(_: Admin, server: Data<Server>) -> Reply<JsonReply<Adapters>> {
    server.run(|ragwell| Ok(ragwell.roll_back()?)).await.map(JsonReply)
}
