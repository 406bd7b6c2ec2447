//! What travels with a request, and with every request made on its behalf.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use crossbeam_channel::Receiver;

use crate::cancel::Cancel;
use crate::errors::Fault;
use crate::progress::Progress;
use crate::slots::lock;

/// Hears progress, and returns whether anybody still listens. It runs on an actor's thread, and must not block.
pub type Listener = Arc<dyn Fn(Progress) -> bool + Send + Sync>;

#[derive(Clone)]
pub struct Call {
    cancel: Cancel,
    timeout: Duration,
    /// The timeout counts from here, so that a long download or run is not cut off while it moves.
    last_progress: Arc<Mutex<Instant>>,
    listener: Listener,
}

impl Call {
    /// A call whose progress goes to the channel that is returned with it.
    pub fn new(cancel: Cancel, timeout: Duration) -> (Self, Receiver<Progress>) {
        let (sender, receiver) = crossbeam_channel::unbounded();
        let listener = Arc::new(move |progress| sender.send(progress).is_ok());
        (Self::with_listener(listener, cancel, timeout), receiver)
    }

    pub fn with_listener(listener: Listener, cancel: Cancel, timeout: Duration) -> Self {
        Self { cancel, timeout, last_progress: Arc::new(Mutex::new(Instant::now())), listener }
    }

    /// A call that nobody listens to, and that has no deadline.
    pub fn detached() -> Self {
        Self::with_listener(Arc::new(|_| true), Cancel::default(), Duration::MAX)
    }

    /// The same call, with `observer` hearing its progress too.
    pub fn observed_by(&self, observer: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        let listener = self.listener.clone();
        let both = move |progress| {
            observer(&progress);
            listener(progress)
        };
        Self { listener: Arc::new(both), ..self.clone() }
    }

    /// The same call, which can be cancelled without cancelling its caller's.
    pub fn with_own_switch(&self) -> Self {
        Self { cancel: self.cancel.child(), ..self.clone() }
    }

    pub fn switch(&self) -> &Cancel {
        &self.cancel
    }

    /// Fails once nobody wants the result any more.
    pub fn check(&self) -> Result<(), Fault> {
        if lock(&self.last_progress).elapsed() > self.timeout {
            return Err(Fault::Deadline(self.timeout.as_secs()));
        }
        if self.cancel.is_cancelled() {
            return Err(Fault::Cancelled);
        }
        Ok(())
    }

    /// Moves the deadline on without reporting progress, for a wait that has a limit of its own.
    pub fn keep_alive(&self) -> Result<(), Fault> {
        self.check()?;
        *lock(&self.last_progress) = Instant::now();
        Ok(())
    }

    pub fn report(&self, progress: Progress) -> Result<()> {
        self.keep_alive()?;
        ensure!((self.listener)(progress), Fault::Cancelled);
        Ok(())
    }

    /// Tells the caller something that a person should know.
    pub fn note(&self, text: impl Into<String>) -> Result<()> {
        self.report(Progress::Note(text.into()))
    }

    pub fn count(&self, task: &str, done: usize, total: usize) -> Result<()> {
        self.report(Progress::count(task, done, total))
    }

    pub fn download(&self, name: &str, done: u64, total: u64) -> Result<()> {
        self.report(Progress::Download { name: name.into(), done, total })
    }

    pub fn step(&self, stage: &str, step: usize, loss: Option<f64>, done: f64, seconds_left: f64) -> Result<()> {
        self.report(Progress::Step { stage: stage.into(), step, loss, done, seconds_left })
    }
}
