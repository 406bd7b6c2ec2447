//! One document's text, its file and its pages. A path that is not a document which the caller may see is a 404.

use std::fs::File;
use std::io::Read;

use actix_web::HttpResponse;
use actix_web::http::header::{Charset, ContentDisposition, DispositionParam, DispositionType, ExtendedValue};
use actix_web::web::{self, Bytes, Data, Json, Query};
use futures_util::stream;
use schemars::JsonSchema;
use serde::Deserialize;

use super::caller::Caller;
use super::failure::{Failure, Reply};
use super::json::JsonReply;
use super::parameters::{MAX_LISTED, limit, require};
use super::server::Server;
use crate::{DocumentContents, Page, Ragwell};

const DEFAULT_PASSAGES: u32 = 20;
const BLOCK_BYTES: u64 = 1 << 20;
/// A page holds less.
const MAX_QUOTE_BYTES: usize = 16 << 10;

/// A run of a document's passages. These are also the arguments of MCP's tool `read_document`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TextQuery {
    /// The document's whole path.
    source: String,
    /// The passages to skip.
    offset: Option<usize>,
    /// The most passages to give.
    #[schemars(range(min = 1, max = MAX_LISTED), extend("default" = DEFAULT_PASSAGES))]
    limit: Option<u32>,
}

/// The file to download.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileQuery {
    /// The document's whole path.
    source: String,
}

/// A page of a PDF.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PageRequest {
    /// The document's whole path.
    source: String,
    /// The page's number, from 1.
    page: u32,
    /// The text to find on it.
    #[serde(default)]
    quote: String,
}

impl TextQuery {
    pub fn run(self, caller: &Caller, ragwell: &Ragwell) -> Reply<DocumentContents> {
        let limit = limit(self.limit, DEFAULT_PASSAGES)? as usize;
        Ok(caller.view_of(ragwell).document(&self.source, self.offset.unwrap_or(0), limit)?)
    }
}

pub async fn text(
    caller: Caller,
    server: Data<Server>,
    Query(query): Query<TextQuery>,
) -> Reply<JsonReply<DocumentContents>> {
    server.run(move |ragwell| query.run(&caller, ragwell)).await.map(JsonReply)
}

pub async fn page(caller: Caller, server: Data<Server>, Json(request): Json<PageRequest>) -> Reply<JsonReply<Page>> {
    let PageRequest { source, page, quote } = request;
    require(quote.len() <= MAX_QUOTE_BYTES, "quote", "is over the limit of 16 KiB; shorten it")?;
    server.run(move |ragwell| Ok(caller.view_of(ragwell).page(&source, page, &quote)?)).await.map(JsonReply)
}

/// The file is never shown by the browser, where a web page could run its scripts under the daemon's name.
pub async fn file(caller: Caller, server: Data<Server>, Query(query): Query<FileQuery>) -> Reply<HttpResponse> {
    let value = query.source.rsplit('/').next().unwrap_or_default().into();
    let name = ExtendedValue { charset: Charset::Ext("UTF-8".into()), language_tag: None, value };
    let disposition = ContentDisposition {
        disposition: DispositionType::Attachment,
        parameters: vec![DispositionParam::FilenameExt(name)],
    };
    let file = server.run(move |ragwell| Ok(caller.view_of(ragwell).original(&query.source)?)).await?;
    let blocks =
        stream::try_unfold(file, |file| async { web::block(|| next_block(file)).await.map_err(Failure::internal)? });
    Ok(HttpResponse::Ok().content_type("application/octet-stream").insert_header(disposition).streaming(blocks))
}

fn next_block(file: File) -> Reply<Option<(Bytes, File)>> {
    let mut block = Vec::new();
    (&file).take(BLOCK_BYTES).read_to_end(&mut block).map_err(Failure::internal)?;
    Ok((!block.is_empty()).then(|| (block.into(), file)))
}
