//! Keeps alive a child process that holds actors: whatever ends or freezes it, another is started.

use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use ragwell_call::{Cancel, lock};
use ragwell_platform::process::kill_group;

use crate::child::Program;
use crate::link::Link;
use crate::polling::POLL_INTERVAL;
use crate::status::{RESTARTING, RUNNING, SharedStatus};
use crate::wire;

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
/// Callers depend on the child, so it is never given up.
const LONGEST_BACKOFF: Duration = Duration::from_secs(2);
/// A child that has lived this long started well, and the backoff begins again.
const HEALTHY_LIFETIME: Duration = Duration::from_secs(2);

pub struct Keeper {
    pub role: &'static str,
    pub program: Program,
    /// The first line that each child reads.
    pub first_line: serde_json::Value,
    pub link: Arc<Link>,
    pub status: SharedStatus,
    pub stopping: Cancel,
}

impl Keeper {
    /// Runs one child after another, until `stopping` is cancelled.
    pub fn run(self) {
        let mut backoff = FIRST_BACKOFF;
        loop {
            let began = Instant::now();
            let cause = match self.run_child() {
                Ok(status) => status.to_string(),
                Err(error) => error.to_string(),
            };
            if self.stopping.is_cancelled() {
                return;
            }
            tracing::warn!("the {} ended ({cause}), and is restarted", self.role);
            lock(&self.status).count_crash(RESTARTING);
            backoff = if began.elapsed() > HEALTHY_LIFETIME { FIRST_BACKOFF } else { LONGEST_BACKOFF.min(2 * backoff) };
            self.sleep_unless_stopping(backoff);
        }
    }

    /// Starts a child and serves its link until the connection ends. A frozen child is killed then.
    fn run_child(&self) -> Result<ExitStatus> {
        let (mut process, socket) = self.program.spawn(self.role, Stdio::inherit())?;
        if wire::send(&socket, &self.first_line).is_ok() && self.link.attach(&socket).is_ok() {
            lock(&self.status).state = RUNNING.into();
            // A shutdown that began before the socket was attached found nothing to hang up.
            if self.stopping.is_cancelled() {
                self.link.hang_up();
            }
            self.link.read_until_closed(&socket);
        }
        kill_group(&process);
        Ok(process.wait()?)
    }

    fn sleep_unless_stopping(&self, duration: Duration) {
        let began = Instant::now();
        while began.elapsed() < duration && !self.stopping.is_cancelled() {
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}
