//! OpenAI's Responses API. No response is stored, so a client sends the whole conversation.

mod reply;
mod request;

use actix_web::HttpResponse;
use actix_web::web::{Data, Json};
use futures_util::{StreamExt, stream};

pub use reply::{Response, ResponseEvent};
pub use request::ResponseRequest;

use super::running;
use crate::http::caller::Caller;
use crate::http::failure::{Failure, Reply};
use crate::http::json::{EVENT_STREAM, streamed};
use crate::http::server::Server;

/// Replies with a `Response`, or streams `ResponseEvent`s.
pub async fn create(caller: Caller, server: Data<Server>, Json(request): Json<ResponseRequest>) -> Reply<HttpResponse> {
    let request = request.translated()?;
    let mut writer = reply::Writer::new(request.model.clone());
    let about_input = |failure: Failure| failure.renaming("messages", "input");
    if request.stream != Some(true) {
        let completed = running::whole(request, caller, &server).await.map_err(about_input)?;
        return Ok(HttpResponse::Ok().json(writer.finished(completed)));
    }
    let pieces = running::in_pieces(request, caller, &server).await.map_err(about_input)?;
    let opening = stream::iter(writer.opening());
    Ok(streamed(EVENT_STREAM, opening.chain(pieces.flat_map(move |piece| stream::iter(writer.events(piece))))))
}
