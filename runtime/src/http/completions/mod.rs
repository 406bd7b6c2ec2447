//! OpenAI's chat completions, and the two other protocols that are translated into them.

pub mod ollama;
pub mod responses;

mod ending;
mod housekeeping;
mod request;
mod response;
mod running;
mod streaming;
mod task;

use actix_web::web::{Data, Json};
use actix_web::{Either, HttpResponse};
use futures_util::{StreamExt, stream};

pub use request::ChatRequest;
pub use response::ChatCompletion;
pub use streaming::ChatChunk;

use response::CompletionHeader;
use streaming::ChunkWriter;

use super::caller::Caller;
use super::failure::Reply;
use super::json::{JsonReply, events};
use super::server::Server;

/// Replies with a `ChatCompletion`, or streams `ChatChunk`s.
pub async fn create(
    caller: Caller,
    server: Data<Server>,
    Json(request): Json<ChatRequest>,
) -> Reply<Either<JsonReply<ChatCompletion>, HttpResponse>> {
    let is_streamed = request.stream == Some(true);
    let header = CompletionHeader::new(request.model.clone(), is_streamed);
    if !is_streamed {
        let completed = running::whole(request, caller, &server).await?;
        return Ok(Either::Left(JsonReply(ChatCompletion::new(header, completed))));
    }
    let mut writer = ChunkWriter::new(header, request.wants_usage());
    let pieces = running::in_pieces(request, caller, &server).await?;
    Ok(Either::Right(events(pieces.flat_map(move |piece| stream::iter(writer.events(piece))))))
}
