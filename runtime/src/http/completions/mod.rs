//! OpenAI's chat completions.

mod ending;
mod housekeeping;
mod request;
mod response;
mod streaming;
mod task;

use actix_web::web::{Data, Json};
use actix_web::{Either, HttpResponse};
use futures_util::{StreamExt, stream};

pub use request::ChatRequest;
pub use response::ChatCompletion;
pub use streaming::ChatChunk;

use response::{Completed, CompletionHeader};
use streaming::ChunkWriter;
use task::Task;

use super::caller::Caller;
use super::failure::Reply;
use super::json::{JsonReply, events};
use super::server::Server;
use crate::Ragwell;

/// Replies with a `ChatCompletion`, or streams `ChatChunk`s.
pub async fn create(
    caller: Caller,
    server: Data<Server>,
    Json(request): Json<ChatRequest>,
) -> Reply<Either<JsonReply<ChatCompletion>, HttpResponse>> {
    let is_streamed = request.stream == Some(true);
    let wants_usage = request.wants_usage();
    let header = CompletionHeader::new(request.model.clone(), is_streamed);
    let task = Task::of(request)?;
    let is_trimmed = task.is_trimmed();
    let metrics = server.metrics.clone();
    let work = move |ragwell: &Ragwell| -> Reply<Completed> {
        let completed = task.run(&caller.view_of(ragwell))?;
        metrics.count_tokens(completed.usage);
        Ok(completed)
    };
    if !is_streamed {
        let completed = server.compute(work).await?;
        return Ok(Either::Left(JsonReply(ChatCompletion::new(header, completed))));
    }
    let mut writer = ChunkWriter::new(header, wants_usage, is_trimmed);
    let pieces = server.stream(work).await?;
    Ok(Either::Right(events(pieces.flat_map(move |piece| stream::iter(writer.events(piece))))))
}
