//! What the routes share, and how they run the library's blocking calls. A call is cancelled when its client hangs up.

use std::sync::Arc;

use actix_web::http::StatusCode;
use actix_web::rt::task::spawn_blocking;
use actix_web::web;
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore, mpsc};

use super::failure::{Failure, Reply};
use super::gate::Gate;
use super::metrics::Metrics;
use crate::server::{Daemon, log_note};
use crate::{Cancel, Progress, Ragwell};

pub struct Server {
    pub daemon: Daemon,
    pub gate: Gate,
    pub metrics: Metrics,
    /// Held while an upload is added, so that two uploads of one name do not cross.
    pub upload_lock: Arc<Mutex<()>>,
    /// Held while a key is checked and changed.
    pub keys_lock: Arc<Mutex<()>>,
    /// A permit for each question that may be in flight.
    permits: Arc<Semaphore>,
}

/// A part of a streamed reply.
pub enum Piece<T> {
    Text(String),
    End(Reply<T>),
}

/// actix drops a request's future, and its stream, when the connection closes.
#[derive(Default)]
struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Server {
    pub fn new(daemon: Daemon, has_keys: bool) -> anyhow::Result<Self> {
        Ok(Self {
            gate: Gate::new(daemon.settings(), has_keys)?,
            metrics: Metrics::new(),
            upload_lock: Arc::default(),
            keys_lock: Arc::default(),
            permits: Arc::new(Semaphore::new(daemon.settings().queue)),
            daemon,
        })
    }

    pub fn questions_in_flight(&self) -> usize {
        self.daemon.settings().queue - self.permits.available_permits()
    }

    /// Runs `work` on a thread for blocking calls.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce(&Ragwell) -> Reply<T> + Send + 'static) -> Reply<T> {
        let guard = CancelOnDrop::default();
        let ragwell = self.daemon.ragwell().with_cancel(&guard.0);
        let result = web::block(move || work(&ragwell)).await;
        result.map_err(Failure::internal)?
    }

    /// Runs work that changes the library, and returns the notes that the command line would print. The work goes on to
    /// its end even if the client hangs up.
    pub async fn run_with_notes<T: Send + 'static>(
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
            let result = work(&listening)?;
            Ok((result, notes.try_iter().collect()))
        })
        .await
    }

    /// Runs work that uses a model, and so counts as a question in flight.
    pub async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Ragwell) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let permit = self.admit_question()?;
        self.run(move |ragwell| {
            let result = work(ragwell);
            drop(permit);
            result
        })
        .await
    }

    /// Like `compute`, with the text as it is written. A failure before the first piece is the request's own.
    pub async fn stream<T: Send + 'static, F: FnOnce(&Ragwell) -> Reply<T> + Send + 'static>(
        &self,
        work: F,
    ) -> Reply<impl Stream<Item = Piece<T>> + use<T, F>> {
        let permit = self.admit_question()?;
        let guard = CancelOnDrop::default();
        let (sender, mut pieces) = mpsc::unbounded_channel();
        let texts = sender.clone();
        let ragwell = self.daemon.ragwell().with_cancel(&guard.0).with_progress(move |progress| {
            log_note(&progress);
            if let Progress::Text(text) = progress {
                let _ = texts.send(Piece::Text(text));
            }
        });
        spawn_blocking(move || {
            let result = work(&ragwell);
            drop(permit);
            let _ = sender.send(Piece::End(result));
        });
        let first = match pieces.recv().await {
            Some(Piece::End(Err(failure))) => return Err(failure),
            first => first,
        };
        let rest = stream::poll_fn(move |context| {
            // The stream owns the guard, so dropping the stream cancels the work.
            let _held = &guard;
            pieces.poll_recv(context)
        });
        Ok(stream::iter(first).chain(rest))
    }

    fn admit_question(&self) -> Reply<OwnedSemaphorePermit> {
        self.daemon.note_question();
        self.permits.clone().try_acquire_owned().map_err(|_| {
            let message =
                format!("{} questions are in flight already; try again shortly", self.daemon.settings().queue);
            Failure::new(StatusCode::TOO_MANY_REQUESTS, message).code("overloaded")
        })
    }
}
