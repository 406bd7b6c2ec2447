//! Runs the library's blocking calls for a request, and cancels them when its client hangs up.

use std::convert::Infallible;

use actix_web::http::StatusCode;
use actix_web::rt::task::spawn_blocking;
use actix_web::{HttpResponse, web};
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, mpsc};

use super::{Failure, Reply, Server};
use crate::daemon::log_note;
use crate::{Cancel, Progress, Ragwell};

/// actix drops a request's future, and its stream, when the connection closes.
struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

pub enum Piece<T> {
    Text(String),
    End(Reply<T>),
}

impl Server {
    fn seat(&self) -> Reply<OwnedSemaphorePermit> {
        self.daemon.note_question();
        self.seats.clone().try_acquire_owned().map_err(|_| {
            let message =
                format!("{} questions are in flight already; try again shortly", self.daemon.settings().queue);
            Failure::new(StatusCode::TOO_MANY_REQUESTS, message).code("overloaded")
        })
    }

    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Ragwell) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let guard = CancelOnDrop(Cancel::default());
        let ragwell = self.daemon.ragwell.with_cancel(&guard.0);
        let result = web::block(move || work(&ragwell)).await;
        result.map_err(anyhow::Error::from)?
    }

    /// The same for work that changes the library, with the notes that the command line would print. It goes on to its
    /// end even if the client hangs up.
    pub(super) async fn run_with_notes<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Ragwell) -> Reply<T> + Send + 'static,
    ) -> Reply<(T, Vec<String>)> {
        self.run(|ragwell| {
            let (sender, notes) = std::sync::mpsc::channel();
            let listening = ragwell.with_cancel(&Cancel::default()).with_progress(move |progress| {
                log_note(&progress);
                if let Progress::Note(note) = progress {
                    let _ = sender.send(note);
                }
            });
            Ok((work(&listening)?, notes.try_iter().collect()))
        })
        .await
    }

    /// As `run`, for work that runs a model, and so takes a seat.
    pub(super) async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Ragwell) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let seat = self.seat()?;
        self.run(move |ragwell| (work(ragwell), drop(seat)).0).await
    }

    /// The same, with an answer's pieces. A failure before the first is the request's own.
    pub(super) async fn stream<T: Send + 'static, F: FnOnce(&Ragwell) -> Reply<T> + Send + 'static>(
        &self,
        work: F,
    ) -> Reply<impl Stream<Item = Piece<T>> + use<T, F>> {
        let (seat, guard, (sender, mut pieces)) =
            (self.seat()?, CancelOnDrop(Cancel::default()), mpsc::unbounded_channel());
        let texts = sender.clone();
        let ragwell = self.daemon.ragwell.with_cancel(&guard.0).with_progress(move |progress| {
            log_note(&progress);
            if let Progress::Text(text) = progress {
                let _ = texts.send(Piece::Text(text));
            }
        });
        spawn_blocking(move || {
            let result = work(&ragwell);
            drop(seat);
            let _ = sender.send(Piece::End(result));
        });
        let first = match pieces.recv().await {
            Some(Piece::End(Err(failure))) => return Err(failure),
            first => first,
        };
        Ok(stream::iter(first).chain(stream::poll_fn(move |context| {
            let _held = &guard;
            pieces.poll_recv(context)
        })))
    }
}

/// Server-sent events. None may hold a line break, and JSON never does.
pub fn events(data: impl Stream<Item = String> + 'static) -> HttpResponse {
    let lines = data.map(|data| Ok::<_, Infallible>(web::Bytes::from(format!("data: {data}\n\n"))));
    HttpResponse::Ok().content_type("text/event-stream").insert_header(("X-Accel-Buffering", "no")).streaming(lines)
}
