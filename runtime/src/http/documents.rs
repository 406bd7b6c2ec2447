//! Documents and collections. No route takes a path to read.

use std::path::{Path, PathBuf};

use actix_web::web::{self, Data, Json, Query};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::caller::{Admin, Caller};
use super::failure::Reply;
use super::json::JsonReply;
use super::parameters::require;
use super::server::Server;
use crate::admin::Collection;
use crate::{AddReport, FileProblem, Inventory, Ragwell, StoredDocument, Unread};

/// What the library holds, and what it lacks. For a reader, the lists of what it lacks are empty.
#[derive(Serialize, JsonSchema)]
pub struct DocumentsResponse {
    /// The documents that the caller may see, in name order.
    documents: Vec<Document>,
    /// Files that could not be read when they were last added.
    failed: Vec<FileProblem>,
    /// Pages and attachments that were not read.
    unread: Vec<Unread>,
    /// Documents that have gone, and whose corrections, pins, reviews and history wait for them.
    set_aside: Vec<FileProblem>,
}

/// A document in the library.
#[derive(Serialize, JsonSchema)]
struct Document {
    /// The file's path.
    source: String,
    /// The passages that it was cut into.
    chunks: usize,
    /// The collection that it is in.
    collection: String,
    /// Whether it was uploaded, and so is kept in the data folder.
    uploaded: bool,
    /// Its folders, outermost first: below its collection's for an upload, and else from the one that holds the whole library.
    folders: Vec<String>,
}

/// What to take out of the library.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RemoveQuery {
    /// The whole path of a document or a folder.
    source: PathBuf,
}

/// The result of a removal.
#[derive(Serialize, JsonSchema)]
pub struct Removed {
    /// The number of documents that were removed.
    removed: usize,
    /// What a person should know, such as which adapters were retired. It is left out if there is nothing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// A change to a collection.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CollectionRequest {
    /// Whether runs may learn from the collection.
    training: bool,
}

/// The library's collections.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Collections")]
pub struct CollectionsResponse {
    /// Every collection.
    collections: Vec<Collection>,
    /// What a person should know, such as which adapters were retired. It is left out if there is nothing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

pub async fn list(caller: Caller, server: Data<Server>) -> Reply<JsonReply<DocumentsResponse>> {
    server.run(move |ragwell| listing(&caller.view_of(ragwell))).await.map(JsonReply)
}

fn listing(ragwell: &Ragwell) -> Reply<DocumentsResponse> {
    let Inventory { documents: stored, failed, unread, set_aside, .. } = ragwell.inventory()?;
    let uploads = ragwell.uploads_folder()?;
    let followed = stored.iter().map(|document| Path::new(&document.source)).filter(|path| !path.starts_with(&uploads));
    let above_library = common_folder(followed).parent().map_or(PathBuf::from("/"), PathBuf::from);
    let mut documents = Vec::new();
    for StoredDocument { source, chunks, collection, .. } in stored {
        let folder = Path::new(&source).parent().unwrap_or(Path::new(""));
        let uploaded = folder.starts_with(&uploads);
        let hidden = if uploaded { uploads.iter().count() + 1 } else { above_library.iter().count() };
        let folders = folder.iter().skip(hidden).map(|name| name.to_string_lossy().into()).collect();
        documents.push(Document { source, chunks, collection, uploaded, folders });
    }
    Ok(DocumentsResponse { documents, failed, unread, set_aside })
}

fn common_folder<'a>(mut files: impl Iterator<Item = &'a Path>) -> &'a Path {
    let first = files.next().and_then(Path::parent).unwrap_or(Path::new("/"));
    files.fold(first, |folder, file| folder.ancestors().find(|outer| file.starts_with(outer)).unwrap_or(folder))
}

pub async fn remove(_: Admin, server: Data<Server>, Query(query): Query<RemoveQuery>) -> Reply<JsonReply<Removed>> {
    require(query.source.is_absolute(), "source", "must be a whole path, as GET /api/documents gives it")?;
    let (removed, notes) = server.run_with_notes(move |ragwell| Ok(ragwell.remove([query.source])?)).await?;
    Ok(JsonReply(Removed { removed, notes }))
}

pub async fn sync(_: Admin, server: Data<Server>) -> Reply<JsonReply<AddReport>> {
    server.run(|ragwell| Ok(ragwell.sync_folders()?)).await.map(JsonReply)
}

pub async fn collections(_: Admin, server: Data<Server>) -> Reply<JsonReply<CollectionsResponse>> {
    let collections = server.run(|ragwell| Ok(ragwell.collections()?)).await?;
    Ok(JsonReply(CollectionsResponse { collections, notes: Vec::new() }))
}

pub async fn set_training(
    _: Admin,
    server: Data<Server>,
    name: web::Path<String>,
    Json(request): Json<CollectionRequest>,
) -> Reply<JsonReply<CollectionsResponse>> {
    let (collections, notes) =
        server.run_with_notes(move |ragwell| Ok(ragwell.set_training(&name, request.training)?)).await?;
    Ok(JsonReply(CollectionsResponse { collections, notes }))
}
