//! Reports a download's progress, also during every wait, so that it can always be cancelled.

use std::cell::Cell;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::OnDownload;

/// The longest time between two reports.
pub const TICK: Duration = Duration::from_millis(250);

pub struct Progress<'a> {
    label: String,
    on_download: OnDownload<'a>,
    done: Cell<u64>,
    total: Cell<u64>,
}

impl<'a> Progress<'a> {
    pub fn new(label: String, on_download: OnDownload<'a>) -> Self {
        Self { label, on_download, done: Cell::new(0), total: Cell::new(0) }
    }

    pub fn done(&self) -> u64 {
        self.done.get()
    }

    pub fn set(&self, done: u64, total: Option<u64>) -> Result<()> {
        self.done.set(done);
        self.total.set(total.unwrap_or(0));
        self.report()
    }

    pub fn report(&self) -> Result<()> {
        (self.on_download)(&self.label, self.done.get(), self.total.get())
    }

    pub fn sleep(&self, duration: Duration) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < duration {
            self.report()?;
            std::thread::sleep(duration.saturating_sub(start.elapsed()).min(TICK));
        }
        Ok(())
    }

    /// Waits for the next message of a thread that is blocked on the network.
    pub fn receive<T>(&self, receiver: &Receiver<T>) -> Result<T> {
        loop {
            match receiver.recv_timeout(TICK) {
                Ok(message) => return Ok(message),
                Err(RecvTimeoutError::Timeout) => self.report()?,
                Err(RecvTimeoutError::Disconnected) => bail!("the download's thread has crashed; try again"),
            }
        }
    }
}
