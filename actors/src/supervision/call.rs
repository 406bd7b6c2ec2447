//! What travels with a request, and with every request made on its behalf.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender};

use super::{Fault, lock};
use crate::Progress;

/// Stops a request from another thread. Clones share one switch, which stays off once it is thrown.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Asks the request to stop. A training run saves a checkpoint first.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether `cancel` was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

#[derive(Clone)]
pub struct Call {
    cancel: Cancel,
    patience: Duration,
    /// The deadline counts from here, so that a long download or run is not cut off while it moves.
    last_progress: Arc<Mutex<Instant>>,
    events: Sender<Progress>,
}

impl Call {
    pub fn new(cancel: Cancel, patience: Duration) -> (Self, Receiver<Progress>) {
        let (events, receiver) = crossbeam_channel::unbounded();
        (Self { cancel, patience, last_progress: Arc::new(Mutex::new(Instant::now())), events }, receiver)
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
        Ok(self.events.send(progress).map_err(|_| Fault::Cancelled)?)
    }

    pub(crate) fn count(&self, task: &str, done: usize, total: usize) -> Result<()> {
        self.report(Progress::Count { task: task.into(), done, total })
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
