//! Runs a chat request, whichever protocol it came by.

use futures_util::{Stream, StreamExt, stream};

use super::request::ChatRequest;
use super::response::Completed;
use super::task::Task;
use crate::Ragwell;
use crate::http::caller::Caller;
use crate::http::failure::Reply;
use crate::http::server::{Piece, Server};

pub async fn whole(request: ChatRequest, caller: Caller, server: &Server) -> Reply<Completed> {
    server.compute(work(Task::of(request)?, caller, server)).await
}

/// The texts together are the whole reply with its ending, and none is empty.
pub async fn in_pieces(
    request: ChatRequest,
    caller: Caller,
    server: &Server,
) -> Reply<impl Stream<Item = Piece<Completed>> + use<>> {
    let task = Task::of(request)?;
    let is_trimmed = task.is_trimmed();
    let mut has_begun = false;
    let pieces = server.stream(work(task, caller, server)).await?;
    Ok(pieces.flat_map(move |piece| {
        let (texts, end) = match piece {
            Piece::Text(text) if is_trimmed && !has_begun => (vec![text.trim_start().to_owned()], None),
            Piece::Text(text) => (vec![text], None),
            // A correction, a refusal or a summary comes whole.
            Piece::End(Ok(done)) if !has_begun => (vec![done.text.clone(), done.ending.clone()], Some(Ok(done))),
            Piece::End(Ok(done)) => (vec![done.ending.clone()], Some(Ok(done))),
            Piece::End(failure) => (Vec::new(), Some(failure)),
        };
        has_begun |= texts.iter().any(|text| !text.is_empty());
        stream::iter(texts.into_iter().filter(|text| !text.is_empty()).map(Piece::Text).chain(end.map(Piece::End)))
    }))
}

fn work(task: Task, caller: Caller, server: &Server) -> impl FnOnce(&Ragwell) -> Reply<Completed> + use<> {
    let metrics = server.metrics.clone();
    move |ragwell| {
        let completed = task.run(&caller.view_of(ragwell))?;
        metrics.count_tokens(completed.usage);
        Ok(completed)
    }
}
