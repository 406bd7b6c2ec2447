//! Places a worker in a child process, where a hang, an abort or a hunger for memory costs only the one request.
//!
//! The child is the `ragwell` program. Its standard input is a socket that carries lines of JSON both ways, so that
//! nothing a library prints can get between them.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, ErrorKind};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::wire::send;
use super::{CHECK_EVERY, Call, Cancel, Handle, Request};
use crate::{Progress, process};

const ARGUMENT: &str = "__child";
const STARTING: Duration = Duration::from_secs(30);
const STACK_BYTES: usize = 32 << 20;

#[derive(Serialize, Deserialize)]
enum Line<R> {
    /// With the program's version.
    Ready(String),
    Progress(Progress),
    Reply(Result<R, String>),
}

/// Why a child gave no reply. It is of no more use.
#[derive(Debug, thiserror::Error)]
pub enum Lost {
    #[error("the child process ended with {0}")]
    Died(ExitStatus),
    #[error("the child process was silent for {0} seconds")]
    Hung(u64),
}

/// Dropping it kills the process and all that it started.
pub struct Child {
    process: std::process::Child,
    socket: BufReader<UnixStream>,
    ended: Option<ExitStatus>,
}

impl Child {
    pub fn start(program: &Path, role: &str, memory_bytes: u64, call: &Call) -> Result<Self> {
        let (process, ours) = spawn(program, role, Stdio::null())?;
        ours.set_read_timeout(Some(CHECK_EVERY))?;
        let mut child = Self { process, socket: BufReader::new(ours), ended: None };
        match child.receive::<()>(STARTING, call)? {
            Line::Ready(version) if version == env!("CARGO_PKG_VERSION") => {}
            _ => bail!("it is not ragwell {}", env!("CARGO_PKG_VERSION")),
        }
        process::limit_memory(&child.process, memory_bytes).context("cannot limit its memory")?;
        Ok(child)
    }

    /// It may have been killed while it was idle.
    pub fn is_alive(&mut self) -> bool {
        self.ended = self.ended.or_else(|| self.process.try_wait().ok()?);
        self.ended.is_none()
    }

    /// The inner error is the worker's own; after the outer one, the child is to be dropped. `patience` counts from the
    /// last progress.
    pub fn ask<M: Request>(&mut self, message: &M, patience: Duration, call: &Call) -> Result<Result<M::Reply>> {
        if send(self.socket.get_ref(), message).is_err() {
            bail!(Lost::Died(self.stop()?));
        }
        loop {
            match self.receive(patience, call)? {
                Line::Ready(_) => bail!("the child process started again"),
                Line::Progress(progress) => call.report(progress)?,
                Line::Reply(reply) => return Ok(reply.map_err(anyhow::Error::msg)),
            }
        }
    }

    fn receive<R: serde::de::DeserializeOwned>(&mut self, patience: Duration, call: &Call) -> Result<Line<R>> {
        let (began, mut line) = (Instant::now(), Vec::new());
        loop {
            match self.socket.read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => return Ok(serde_json::from_slice(&line)?),
                Err(error) if error.kind() == ErrorKind::WouldBlock => call.keep_alive()?,
                _ => bail!(Lost::Died(self.stop()?)),
            }
            if began.elapsed() > patience {
                bail!(Lost::Hung(patience.as_secs()));
            }
        }
    }

    fn stop(&mut self) -> Result<ExitStatus> {
        if let Some(status) = self.ended {
            return Ok(status);
        }
        process::kill_group(&self.process);
        Ok(*self.ended.insert(self.process.wait()?))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}

/// Returns the process, and the parent's end of its socket.
pub(super) fn spawn(program: &Path, role: &str, errors: Stdio) -> Result<(std::process::Child, UnixStream)> {
    let (ours, theirs) = UnixStream::pair()?;
    // In a group of its own, Ctrl-C reaches it only through its parent.
    let process = Command::new(program)
        .arg0("ragwell")
        .args([ARGUMENT, role])
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(errors)
        .process_group(0)
        .spawn()?;
    Ok((process, ours))
}

/// The child's end. From now on it does not outlive its parent.
pub fn to_parent() -> Result<UnixStream> {
    process::end_with_parent();
    Ok(std::io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// The role that this process was started in, if it is a child.
pub fn role() -> Option<OsString> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|first| first == ARGUMENT).and(arguments.next())
}

/// The child's side. Returns when the parent hangs up.
pub fn serve<M: Request, W: Handle<M> + Send>(mut worker: W) -> Result<()> {
    let socket = to_parent()?;
    send(&socket, &Line::<()>::Ready(env!("CARGO_PKG_VERSION").into()))?;
    for line in BufReader::new(&socket).lines() {
        let message: M = serde_json::from_str(&line?)?;
        // The parent keeps the time.
        let ((call, events), worker) = (Call::new(Cancel::default(), Duration::MAX), &mut worker);
        let reply = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let working = thread.spawn_scoped(scope, move || worker.handle(message, &call))?;
            events.into_iter().try_for_each(|progress| send(&socket, &Line::<()>::Progress(progress)))?;
            working.join().map_err(|_| anyhow!("the worker panicked"))
        })?;
        send(&socket, &Line::Reply(reply.map_err(|error| format!("{error:#}"))))?;
    }
    Ok(())
}
