//! The parent's side of a child that handles one request at a time.

use std::io::{BufRead, BufReader, ErrorKind};
use std::os::unix::net::UnixStream;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use ragwell_call::{Call, Request};
use ragwell_platform::process::{kill_group, limit_memory};
use serde::de::DeserializeOwned;

use super::program::Program;
use super::protocol::Line;
use crate::polling::POLL_INTERVAL;
use crate::wire::send;

const START_TIMEOUT: Duration = Duration::from_secs(30);

/// Why a child gave no reply. The child is of no more use.
#[derive(Debug, thiserror::Error)]
pub enum Lost {
    #[error("the child process ended with {0}")]
    Died(ExitStatus),
    #[error("the child process was silent for {0} seconds")]
    Hung(u64),
}

/// A running child. Dropping it kills the process and all that the process started.
pub struct Child {
    process: std::process::Child,
    socket: BufReader<UnixStream>,
    /// Set once the process has been waited for.
    exit_status: Option<ExitStatus>,
}

impl Child {
    /// Starts `program` in `role`, checks its version, and limits its memory.
    pub fn start(program: &Program, role: &str, memory_bytes: u64, call: &Call) -> Result<Self> {
        let (process, socket) = program.spawn(role, Stdio::null())?;
        socket.set_read_timeout(Some(POLL_INTERVAL))?;
        let mut child = Self { process, socket: BufReader::new(socket), exit_status: None };
        match child.receive::<()>(START_TIMEOUT, call)? {
            Line::Ready(version) if version == program.version => {}
            _ => bail!("it is not {} {}", program.name, program.version),
        }
        limit_memory(&child.process, memory_bytes).context("cannot limit its memory")?;
        Ok(child)
    }

    /// Whether the process still runs. It may have been killed while it was idle.
    pub fn is_alive(&mut self) -> bool {
        if self.exit_status.is_none() {
            self.exit_status = self.process.try_wait().ok().flatten();
        }
        self.exit_status.is_none()
    }

    /// Sends a request and waits for the reply. `timeout` counts from the last progress.
    ///
    /// The inner error is the worker's own. After the outer error, the child must be dropped.
    pub fn ask<M: Request>(&mut self, message: &M, timeout: Duration, call: &Call) -> Result<Result<M::Reply>> {
        if send(self.socket.get_ref(), message).is_err() {
            bail!(Lost::Died(self.stop()?));
        }
        loop {
            match self.receive(timeout, call)? {
                Line::Ready(_) => bail!("the child process started again"),
                Line::Progress(progress) => call.report(progress)?,
                Line::Reply(reply) => return Ok(reply.map_err(anyhow::Error::msg)),
            }
        }
    }

    fn receive<R: DeserializeOwned>(&mut self, timeout: Duration, call: &Call) -> Result<Line<R>> {
        let began = Instant::now();
        let mut line = Vec::new();
        loop {
            match self.socket.read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => return Ok(serde_json::from_slice(&line)?),
                Err(error) if error.kind() == ErrorKind::WouldBlock => call.keep_alive()?,
                _ => bail!(Lost::Died(self.stop()?)),
            }
            if began.elapsed() > timeout {
                bail!(Lost::Hung(timeout.as_secs()));
            }
        }
    }

    fn stop(&mut self) -> Result<ExitStatus> {
        if let Some(status) = self.exit_status {
            return Ok(status);
        }
        kill_group(&self.process);
        let status = self.process.wait()?;
        self.exit_status = Some(status);
        Ok(status)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}
