//! Keeps a child process that holds actors alive: whatever ends or freezes it, another is started.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{ActorStatus, CHECK_EVERY, Cancel, Link, child, lock, wire};

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
/// Answers depend on the child, so it is never given up.
const LONGEST_BACKOFF: Duration = Duration::from_secs(2);
const SETTLED: Duration = Duration::from_secs(2);

pub(super) struct Keeper {
    pub role: &'static str,
    pub program: PathBuf,
    /// The first line that the child reads.
    pub briefing: serde_json::Value,
    pub link: Arc<Link>,
    pub status: Arc<Mutex<ActorStatus>>,
    pub stopping: Cancel,
}

impl Keeper {
    pub fn keep(self) {
        let mut backoff = FIRST_BACKOFF;
        loop {
            let began = Instant::now();
            let ended = self.one_life();
            if self.stopping.is_cancelled() {
                return;
            }
            tracing::warn!(
                "the {} ended ({}), and is restarted",
                self.role,
                ended.unwrap_or_else(|error| error.to_string())
            );
            let mut status = lock(&self.status);
            (status.state, status.restarts) = ("restarting".into(), status.restarts + 1);
            drop(status);
            backoff = if began.elapsed() > SETTLED { FIRST_BACKOFF } else { LONGEST_BACKOFF.min(2 * backoff) };
            let resting = Instant::now();
            while resting.elapsed() < backoff && !self.stopping.is_cancelled() {
                std::thread::sleep(CHECK_EVERY);
            }
        }
    }

    /// Returns how it ended.
    fn one_life(&self) -> Result<String> {
        let (mut process, socket) = child::spawn(&self.program, self.role, std::process::Stdio::inherit())?;
        if wire::send(&socket, &self.briefing).and_then(|()| self.link.attach(&socket)).is_ok() {
            lock(&self.status).state = "running".into();
            if self.stopping.is_cancelled() {
                self.link.hang_up();
            }
            self.link.carry(&socket);
        }
        crate::process::kill_group(&process);
        Ok(process.wait()?.to_string())
    }
}
