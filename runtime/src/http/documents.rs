//! Documents and collections. A file arrives as a request's body; no route takes a path to read.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use actix_web::http::StatusCode;
use actix_web::http::header::ContentLength;
use actix_web::web::{self, Data, Json, Payload};
use actix_web::{HttpMessage, HttpRequest, HttpResponse};
use futures_util::StreamExt;
use ragwell_actors::clerk::{Collections, ShowFigure};
use ragwell_actors::collection_name;
use ragwell_actors::ingestor::Add;
use serde::Deserialize;
use serde_json::json;
use tempfile::NamedTempFile;

use super::gate::Admin;
use super::{Caller, Failure, Reply, Server, reply};
use crate::{AddReport, Addition, Cancel, Inventory, Ragwell};

const LONGEST_NAME: usize = 255;

pub async fn list(caller: Caller, server: Data<Server>) -> Reply {
    let (Inventory { mut documents, mut failed, mut unread, .. }, uploads) =
        server.run(|ragwell| Ok((ragwell.inventory()?, ragwell.actors.environment.uploads()?))).await?;
    documents.retain(|document| caller.sees(&document.collection));
    if caller.reader().is_some() {
        (failed, unread) = Default::default();
    }
    let documents = documents.iter().map(|one| {
        let uploaded = Path::new(&one.source).starts_with(&uploads);
        json!({ "source": one.source, "chunks": one.chunks, "collection": one.collection, "uploaded": uploaded })
    });
    reply(json!({ "documents": Vec::from_iter(documents), "failed": failed, "unread": unread }))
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
pub struct Upload {
    name: String,
    collection: Option<String>,
}

/// It becomes one part of a path.
fn check_name(name: &str, parameter: &'static str) -> Reply<()> {
    let is_plain = !name.starts_with('.') && !name.contains(|c: char| c.is_control() || c == '/' || c == '\\');
    match is_plain && (1..=LONGEST_NAME).contains(&name.len()) {
        true => Ok(()),
        false => Err(Failure::parameter(
            parameter,
            &format!("must have 1 to {LONGEST_NAME} bytes, no slash, and no dot at its start"),
        )),
    }
}

pub async fn upload(
    _: Admin,
    server: Data<Server>,
    upload: web::Query<Upload>,
    request: HttpRequest,
    mut body: Payload,
) -> Reply {
    let collection = collection_name(upload.collection.as_deref().unwrap_or("default"))?;
    check_name(&upload.name, "name").and(check_name(&collection, "collection"))?;
    let (uploads, most) = (server.daemon.ragwell.actors.environment.uploads()?, server.daemon.settings().upload_mb);
    let check_size =
        |bytes: usize| if bytes <= most << 20 { Ok(()) } else { Err(Failure::too_large(most, "serve.upload_mb")) };
    check_size(request.get_header::<ContentLength>().map_or(0, |length| length.0))?;
    std::fs::create_dir_all(&uploads)?;
    let (mut file, mut size) = (NamedTempFile::new_in(&uploads)?, 0);
    while let Some(bytes) = body.next().await {
        let bytes = bytes.map_err(Failure::invalid)?;
        size += bytes.len();
        check_size(size)?;
        file.write_all(&bytes)?;
    }
    let (place, turn) = (uploads.join(&collection).join(&upload.name), server.shelving.clone().lock_owned().await);
    let shelved = server.run(move |ragwell| {
        // A file that is left half added could not be put right by a client that has hung up.
        (shelve(&ragwell.with_cancel(&Cancel::default()), file, &place, &collection), drop(turn)).0
    });
    reply(shelved.await?)
}

/// A file that gives no document is not kept, and the one that it would have replaced stays.
fn shelve(ragwell: &Ragwell, file: NamedTempFile, place: &Path, collection: &str) -> Reply<AddReport> {
    let folder = place.parent().unwrap_or(place);
    std::fs::create_dir_all(folder)?;
    file.as_file().sync_all()?;
    let aside = tempfile::tempdir_in(ragwell.actors.environment.uploads()?)?;
    let (old, replaces) = (aside.path().join("old"), place.exists());
    replaces.then(|| std::fs::hard_link(place, &old)).transpose()?;
    file.persist(place).map_err(|error| error.error)?;
    File::open(folder)?.sync_all()?;
    let addition = Addition(Add {
        paths: vec![place.into()],
        collection: Some(collection.into()),
        watching: false,
        keeping: true,
    });
    let failure = match ragwell.add_with(&addition) {
        Ok(report) => match report.failed.iter().chain(&report.skipped).next() {
            Some(problem) => Failure::invalid(format!("the file was not added: {}", problem.reason)),
            None => return Ok(report),
        },
        Err(error) => error.into(),
    };
    if replaces {
        std::fs::rename(old, place)?;
        ragwell.add_with(&addition)?;
    } else if ragwell.remove([place]).is_err() {
        // The library never took note of it.
        std::fs::remove_file(place)?;
    }
    Err(failure)
}

/// Deletes what a daemon that was killed left half received.
pub fn sweep(ragwell: &Ragwell) -> anyhow::Result<()> {
    for entry in std::fs::read_dir(ragwell.actors.environment.uploads()?).into_iter().flatten() {
        let entry = entry?;
        if entry.file_name().as_encoded_bytes().starts_with(b".tmp") {
            std::fs::remove_file(entry.path()).or_else(|_| std::fs::remove_dir_all(entry.path()))?;
        }
    }
    Ok(())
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
    reply(json!({ "removed": server.run(|ragwell| Ok(ragwell.remove([source])?)).await? }))
}

pub async fn sync(_: Admin, server: Data<Server>) -> Reply {
    let daemon = server.daemon.clone();
    reply(server.run(move |ragwell| Ok(daemon.sync(ragwell)?)).await?)
}

async fn manage(server: &Server, order: Collections) -> Reply {
    reply(json!({ "collections": server.run(|ragwell| Ok(ragwell.send(&ragwell.actors.clerk, order)?)).await? }))
}

pub async fn collections(_: Admin, server: Data<Server>) -> Reply {
    manage(&server, Collections::List).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Training {
    training: bool,
}

pub async fn set_training(_: Admin, server: Data<Server>, name: web::Path<String>, body: Json<Training>) -> Reply {
    manage(&server, Collections::SetTraining(name.into_inner(), body.training)).await
}
