//! Documents and collections. No route takes a path to read.

use std::path::{Path, PathBuf};

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::web::{self, Data, Json};
use ragwell_actors::clerk::{Collections, ShowFigure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::gate::Admin;
use super::{Caller, Failure, Reply, Server, reply};
use crate::Inventory;

fn reply_with_notes(mut body: Value, notes: Vec<String>) -> Reply {
    if !notes.is_empty() {
        body["notes"] = notes.into();
    }
    reply(body)
}

pub async fn list(caller: Caller, server: Data<Server>) -> Reply {
    let (Inventory { mut documents, mut failed, mut unread, mut set_aside, .. }, uploads) =
        server.run(|ragwell| Ok((ragwell.inventory()?, ragwell.actors.environment.uploads()?))).await?;
    documents.retain(|document| caller.sees(&document.collection));
    if caller.reader().is_some() {
        failed.clear();
        unread.clear();
        set_aside.clear();
    }
    let documents = documents.iter().map(|one| {
        let uploaded = Path::new(&one.source).starts_with(&uploads);
        json!({ "source": one.source, "chunks": one.chunks, "collection": one.collection, "uploaded": uploaded })
    });
    reply(json!({ "documents": Vec::from_iter(documents), "failed": failed, "unread": unread, "set_aside": set_aside }))
}

pub async fn figure(caller: Caller, server: Data<Server>, id: web::Path<String>) -> Reply<HttpResponse> {
    let order = ShowFigure { id: id.into_inner(), scope: caller.scope() };
    let found = server.run(|ragwell| Ok(ragwell.send(&ragwell.actors.clerk, order)?)).await?;
    let picture =
        found.ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "no document has this figure; search again"))?;
    Ok(HttpResponse::Ok().content_type("image/jpeg").body(picture.0))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Named {
    source: PathBuf,
}

pub async fn remove(_: Admin, server: Data<Server>, web::Query(Named { source }): web::Query<Named>) -> Reply {
    if !source.is_absolute() {
        return Err(Failure::parameter("source", "must be a whole path, as GET /api/documents gives it"));
    }
    let (removed, notes) = server.run_with_notes(|ragwell| Ok(ragwell.remove([source])?)).await?;
    reply_with_notes(json!({ "removed": removed }), notes)
}

pub async fn sync(_: Admin, server: Data<Server>) -> Reply {
    let daemon = server.daemon.clone();
    reply(server.run(move |ragwell| Ok(daemon.sync(ragwell)?)).await?)
}

pub async fn collections(_: Admin, server: Data<Server>) -> Reply {
    let collections = server.run(|ragwell| Ok(ragwell.send(&ragwell.actors.clerk, Collections::List)?)).await?;
    reply(json!({ "collections": collections }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Training {
    training: bool,
}

pub async fn set_training(_: Admin, server: Data<Server>, name: web::Path<String>, body: Json<Training>) -> Reply {
    let order = Collections::SetTraining(name.into_inner(), body.training);
    let (collections, notes) = server.run_with_notes(|ragwell| Ok(ragwell.send(&ragwell.actors.clerk, order)?)).await?;
    reply_with_notes(json!({ "collections": collections }), notes)
}
