//! Whether the daemon is alive and ready, what it is doing, and who is calling.

use actix_web::http::StatusCode;
use actix_web::web::Data;
use schemars::JsonSchema;
use serde::Serialize;

use super::caller::{Admin, Caller};
use super::failure::{Failure, Reply};
use super::json::JsonReply;
use super::server::Server;
use crate::Status;
use crate::admin::Role;

/// The reply to a probe that passed.
#[derive(Serialize, JsonSchema)]
pub struct Health {
    /// `ok` from /health, and `ready` from /ready.
    #[schemars(extend("enum" = ["ok", "ready"]))]
    status: &'static str,
}

/// The caller, as the daemon knows them.
#[derive(Serialize, JsonSchema)]
pub struct Me {
    /// The key's name; null without a key.
    name: Option<String>,
    /// What the caller may do.
    role: Role,
    /// The collections that have documents, and that the caller may see.
    collections: Vec<String>,
    /// Whether the daemon asks for keys.
    keys: bool,
    /// ragwell's version.
    version: &'static str,
}

pub async fn health() -> JsonReply<Health> {
    JsonReply(Health { status: "ok" })
}

pub async fn ready(server: Data<Server>) -> Reply<JsonReply<Health>> {
    let daemon = server.daemon.clone();
    let readiness = server.run(move |_| Ok(daemon.readiness())).await?;
    readiness.map_err(|reason| Failure::new(StatusCode::SERVICE_UNAVAILABLE, reason))?;
    Ok(JsonReply(Health { status: "ready" }))
}

pub async fn status(_: Admin, server: Data<Server>) -> Reply<JsonReply<Status>> {
    server.run(|ragwell| Ok(ragwell.status()?)).await.map(JsonReply)
}

pub async fn me(caller: Caller, server: Data<Server>) -> Reply<JsonReply<Me>> {
    let name = caller.name();
    let role = caller.role();
    let keys = name.is_some();
    let visible = server.run(move |ragwell| Ok(caller.view_of(ragwell).collections()?)).await?;
    let collections =
        visible.into_iter().filter(|collection| collection.documents > 0).map(|collection| collection.name).collect();
    Ok(JsonReply(Me { name, role, collections, keys, version: env!("CARGO_PKG_VERSION") }))
}
