//! What travels with a request, and with every request made on its behalf.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::Receiver;

use super::{Fault, lock};
use crate::Progress;

/// Stops a request from another thread. Clones share one switch, which stays off once it is thrown.
#[derive(Clone, Debug, Default)]
pub struct Cancel {
    is_thrown: Arc<AtomicBool>,
    /// Throwing that one throws this one too.
    outer: Option<Arc<Cancel>>,
}

impl Cancel {
    /// Asks the request to stop. A training run saves a checkpoint first.
    pub fn cancel(&self) {
        self.is_thrown.store(true, Ordering::Relaxed);
    }

    /// Whether `cancel` was called.
    pub fn is_cancelled(&self) -> bool {
        self.is_thrown.load(Ordering::Relaxed) || self.outer.as_ref().is_some_and(|outer| outer.is_cancelled())
    }
}

#[derive(Clone)]
pub struct Call {
    cancel: Cancel,
    patience: Duration,
    /// The deadline counts from here, so that a long download or run is not cut off while it moves.
    last_progress: Arc<Mutex<Instant>>,
    listener: Listener,
}

/// Returns whether anybody still listens. It is called on an actor's thread, and must not block.
pub type Listener = Arc<dyn Fn(Progress) -> bool + Send + Sync>;

impl Call {
    pub fn new(cancel: Cancel, patience: Duration) -> (Self, Receiver<Progress>) {
        let (events, receiver) = crossbeam_channel::unbounded();
        (Self::heard_by(Arc::new(move |progress| events.send(progress).is_ok()), cancel, patience), receiver)
    }

    pub fn heard_by(listener: Listener, cancel: Cancel, patience: Duration) -> Self {
        Self { cancel, patience, last_progress: Arc::new(Mutex::new(Instant::now())), listener }
    }

    /// The same call, with another who hears its progress.
    pub fn overheard_by(&self, other: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        let first = self.listener.clone();
        let both = move |progress| {
            other(&progress);
            first(progress)
        };
        Self { listener: Arc::new(both), ..self.clone() }
    }

    /// The same call, which can also be cancelled without cancelling its caller's.
    pub(crate) fn with_own_switch(&self) -> Self {
        Self { cancel: Cancel { outer: Some(self.cancel.clone().into()), ..Cancel::default() }, ..self.clone() }
    }

    pub fn switch(&self) -> &Cancel {
        &self.cancel
    }

    /// Fails once nobody wants the result any more.
    pub fn check(&self) -> Result<(), Fault> {
        if lock(&self.last_progress).elapsed() > self.patience {
            return Err(Fault::Deadline(self.patience.as_secs()));
        }
        if self.cancel.is_cancelled() { Err(Fault::Cancelled) } else { Ok(()) }
    }

    /// Moves the deadline on without news, for a wait that has a limit of its own.
    pub(crate) fn keep_alive(&self) -> Result<(), Fault> {
        self.check()?;
        *lock(&self.last_progress) = Instant::now();
        Ok(())
    }

    pub fn report(&self, progress: Progress) -> Result<()> {
        self.keep_alive()?;
        anyhow::ensure!((self.listener)(progress), Fault::Cancelled);
        Ok(())
    }

    pub(crate) fn count(&self, task: &str, done: usize, total: usize) -> Result<()> {
        self.report(Progress::Count { task: task.into(), done, total })
    }

    pub(crate) fn on_indexing(&self) -> impl Fn(usize, usize) -> Result<()> {
        |done, total| self.count("building the vector index", done, total)
    }

    pub(crate) fn on_download(&self) -> impl Fn(&str, u64, u64) -> Result<()> {
        |name, done, total| match name {
            ragwell_weights::random::PREFIX => {
                self.count("writing megabytes of random weights", (done >> 20) as usize, (total >> 20) as usize)
            }
            _ => self.report(Progress::Download { name: name.into(), done, total }),
        }
    }
}
