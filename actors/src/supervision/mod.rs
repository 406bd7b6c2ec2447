//! Runs plain structs as actors: bounded work, deadlines, cancellation, and a restart after a panic.
//!
//! actix's `Supervisor` restarts an actor that stops but not one that panics, and its mailboxes have no firm limit.
//! So each actor is a `Shell` on the arbiter, which only passes jobs to a thread that catches panics, and callers
//! take a permit before they send.

mod address;
mod call;
pub(crate) mod child;
mod host;
mod keeper;
mod link;
mod shell;
mod wire;

use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use address::Address;
pub use call::{Call, Cancel};
pub use host::Host;
use keeper::Keeper;
pub use link::Link;
use shell::Shell;
pub(crate) use wire::Failure;

pub use crate::process::Priority;

/// Requests that one actor holds at a time, the one it is working on included.
pub const PERMITS: usize = 64;
const CHECK_EVERY: Duration = Duration::from_millis(50);
/// A worker that takes longer to stop is stuck, in a stalled download say, and is left behind.
const SHUTDOWN: Duration = Duration::from_secs(15);

/// A message. It carries values, never pointers, so that it could cross a process boundary.
pub trait Request: Serialize + DeserializeOwned + Send + 'static {
    type Reply: Serialize + DeserializeOwned + Send + 'static;
}

pub trait Handle<M: Request>: 'static {
    fn handle(&mut self, message: M, call: &Call) -> Result<M::Reply>;
}

/// Why a request got no reply of its own.
#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum Fault {
    #[error("the {0} is busy with {PERMITS} requests; try again shortly")]
    Busy(String),
    #[error("it was cancelled")]
    Cancelled,
    #[error("nothing happened for {0} seconds; try again, or raise `timeout_seconds`")]
    Deadline(u64),
    #[error("the {0} crashed ({1}) and is being restarted; try again")]
    Crashed(String, String),
    #[error("the {0} keeps crashing and has been stopped for a minute; try again after that")]
    Stopped(String),
    #[error("the {0} has stopped; run the command again")]
    Gone(String),
    #[error("{0}")]
    Cluster(String),
}

/// How one actor is doing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ActorStatus {
    /// The actor's name.
    pub name: String,
    /// `running`, `restarting` or `failed`.
    pub state: String,
    /// Since the program started.
    pub restarts: usize,
}

type Threads = Arc<Mutex<Vec<JoinHandle<()>>>>;

/// The arbiter and the actors on it.
pub struct Supervision {
    system: actix::System,
    arbiter: actix::ArbiterHandle,
    threads: Threads,
    statuses: Vec<Arc<Mutex<ActorStatus>>>,
    children: Vec<Arc<Link>>,
    stopping: Cancel,
}

impl Supervision {
    pub fn start() -> Result<Self> {
        let (started, receiver) = crossbeam_channel::bounded(1);
        let thread = std::thread::Builder::new().name("supervisor".into()).spawn(move || {
            let runner = actix::System::new();
            let _ = started.send(actix::System::current());
            if let Err(error) = runner.run() {
                tracing::error!("the supervisor stopped: {error}");
            }
        })?;
        let system = receiver.recv().context("the supervisor did not start")?;
        Ok(Self {
            arbiter: system.arbiter().clone(),
            system,
            threads: Arc::new(Mutex::new(vec![thread])),
            statuses: Vec::new(),
            children: Vec::new(),
            stopping: Cancel::default(),
        })
    }

    /// `make` builds the worker from `parts` for its first request, and again after each crash.
    pub fn spawn<W: 'static, P: Clone + Send + Sync + 'static>(
        &mut self,
        name: &'static str,
        parts: P,
        make: fn(P) -> Result<W>,
    ) -> Address<W> {
        self.spawn_with(name, 1, Priority::Normal, parts, make)
    }

    /// The same with several workers, which take requests from one queue.
    pub fn spawn_with<W: 'static, P: Clone + Send + Sync + 'static>(
        &mut self,
        name: &'static str,
        workers: usize,
        priority: Priority,
        parts: P,
        make: fn(P) -> Result<W>,
    ) -> Address<W> {
        let make = Arc::new(move || make(parts.clone()));
        let shell = Shell::new(name, make, (workers, priority), self.watch(name), self.threads.clone());
        Address::new(name, actix::Supervisor::start_in_arbiter(&self.arbiter, |_| shell))
    }

    /// Starts `program` in this role, and again whenever it ends.
    pub(crate) fn keep_child(
        &mut self,
        role: &'static str,
        program: &std::path::Path,
        briefing: &impl Serialize,
    ) -> Result<Arc<Link>> {
        let (link, briefing, stopping) =
            (Link::new(role, true), serde_json::to_value(briefing)?, self.stopping.clone());
        let keeper =
            Keeper { role, program: program.into(), briefing, link: link.clone(), status: self.watch(role), stopping };
        lock(&self.threads).push(std::thread::Builder::new().name("keeper".into()).spawn(|| keeper.keep())?);
        self.children.push(link.clone());
        Ok(link)
    }

    fn watch(&mut self, name: &str) -> Arc<Mutex<ActorStatus>> {
        let status = Arc::new(Mutex::new(ActorStatus { name: name.into(), state: "running".into(), restarts: 0 }));
        self.statuses.push(status.clone());
        status
    }

    pub fn statuses(&self) -> Vec<ActorStatus> {
        self.statuses.iter().map(|status| lock(status).clone()).collect()
    }
}

impl Drop for Supervision {
    /// Waits for the workers: llama.cpp must not still be freeing a model when the process exits.
    fn drop(&mut self) {
        self.stopping.cancel();
        self.children.iter().for_each(|link| link.hang_up());
        self.system.stop();
        let began = Instant::now();
        while began.elapsed() < SHUTDOWN && !lock(&self.threads).iter().all(JoinHandle::is_finished) {
            std::thread::sleep(Duration::from_millis(2));
        }
        lock(&self.threads).drain(..).filter(JoinHandle::is_finished).for_each(|thread| drop(thread.join()));
    }
}

/// A panic elsewhere is no reason to fail here: nothing behind these locks is ever half-changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
