//! Files that arrive as a request's body.

use actix_web::http::header::ContentLength;
use actix_web::web::{Data, Payload, Query};
use actix_web::{HttpMessage, HttpRequest};
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::Deserialize;

use super::caller::Admin;
use super::failure::{Failure, Reply};
use super::json::JsonReply;
use super::server::Server;
use crate::Cancel;
use crate::admin::{UploadName, Uploaded};

/// Where the request's body goes in the library.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UploadQuery {
    /// The file's name, whose ending decides how it is read.
    name: String,
    /// The folders that it is in, such as `Policies/2026`. Files of one name in different folders are different documents.
    folder: Option<String>,
    /// The collection. Without it, a new version stays in its document's collection, and a new file joins `default`.
    collection: Option<String>,
}

pub async fn upload(
    _: Admin,
    server: Data<Server>,
    Query(query): Query<UploadQuery>,
    request: HttpRequest,
    mut body: Payload,
) -> Reply<JsonReply<Uploaded>> {
    let mut name = UploadName::new(&query.name, query.collection.as_deref())?;
    if let Some(folder) = &query.folder {
        name = name.in_folder(folder)?;
    }
    let limit_mb = server.daemon.settings().upload_mb;
    check_size(request.get_header::<ContentLength>().map_or(0, |length| length.0), limit_mb)?;
    let mut upload = server.daemon.ragwell().begin_upload(name)?;
    let mut size = 0;
    while let Some(bytes) = body.next().await {
        let bytes = bytes.map_err(Failure::of_body)?;
        size += bytes.len();
        check_size(size, limit_mb)?;
        upload.append(&bytes)?;
    }
    let guard = server.upload_lock.clone().lock_owned().await;
    let added = server.run(move |ragwell| {
        let _guard = guard;
        // A file that is left half added could not be put right by a client that has hung up.
        Ok(ragwell.with_cancel(&Cancel::default()).add_upload(upload)?)
    });
    added.await.map(JsonReply)
}

fn check_size(bytes: usize, limit_mb: usize) -> Reply<()> {
    if bytes <= limit_mb << 20 { Ok(()) } else { Err(Failure::too_large("file", limit_mb, "serve.upload_mb")) }
}
