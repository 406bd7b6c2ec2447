//! Searches for passages and figures.

use std::path::PathBuf;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::web::{Data, Json, Path};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::failure::{Failure, Reply};
use super::json::JsonReply;
use super::parameters::{MAX_LISTED, limit};
use super::server::Server;
use crate::{Hit, Query, Ragwell, images};

const DEFAULT_LIMIT: u32 = 5;

/// A search. These are also the arguments of MCP's tool `search`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchRequest {
    /// Words or a question.
    #[serde(default)]
    query: String,
    /// Finds figures that look like this image, a base64 data URL. With it, `query` may be left out.
    image: Option<String>,
    /// The most hits to return.
    #[schemars(range(min = 1, max = MAX_LISTED), extend("default" = DEFAULT_LIMIT))]
    limit: Option<u32>,
    /// Looks only in this collection.
    collection: Option<String>,
    /// Looks only in this file or folder of the library.
    source: Option<PathBuf>,
}

/// What a search found.
#[derive(Serialize, JsonSchema)]
pub struct SearchResponse {
    /// The passages and figures, best first.
    hits: Vec<Hit>,
}

impl SearchRequest {
    pub fn run(self, caller: &Caller, ragwell: &Ragwell) -> Reply<SearchResponse> {
        let mut query = Query::new(self.query);
        if let Some(url) = self.image {
            let bytes = images::decode_data_url(&url)
                .map_err(|cause| Failure::parameter("image", &format!("cannot be used: {cause}")))?;
            query = query.image(bytes);
        }
        if let Some(name) = self.collection {
            query = query.collection(name);
        }
        if let Some(path) = self.source {
            query = query.source(path);
        }
        let limit = limit(self.limit, DEFAULT_LIMIT)? as usize;
        Ok(SearchResponse { hits: caller.view_of(ragwell).search_with(&query, limit)? })
    }
}

pub async fn search(
    caller: Caller,
    server: Data<Server>,
    Json(request): Json<SearchRequest>,
) -> Reply<JsonReply<SearchResponse>> {
    server.compute(move |ragwell| request.run(&caller, ragwell)).await.map(JsonReply)
}

pub async fn figure(caller: Caller, server: Data<Server>, id: Path<String>) -> Reply<HttpResponse> {
    let found = server.run(move |ragwell| Ok(caller.view_of(ragwell).figure(&id)?)).await?;
    let jpeg = found.ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "no document has this figure; search again"))?;
    Ok(HttpResponse::Ok().content_type("image/jpeg").body(jpeg))
}
