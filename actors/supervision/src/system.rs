//! Starts actors and child processes, and stops them all at the end.

use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use ragwell_call::{Cancel, lock};
use ragwell_platform::Priority;
use serde::Serialize;

use crate::address::Address;
use crate::child::Program;
use crate::keeper::Keeper;
use crate::link::Link;
use crate::shell::{Shell, Threads};
use crate::status::{ActorStatus, SharedStatus};

/// A worker that takes longer to stop is stuck, in a stalled download say, and is left behind.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(15);

/// The arbiter and the actors on it.
pub struct Supervision {
    system: actix::System,
    arbiter: actix::ArbiterHandle,
    threads: Threads,
    statuses: Vec<SharedStatus>,
    children: Vec<Arc<Link>>,
    stopping: Cancel,
}

impl Supervision {
    pub fn start() -> Result<Self> {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        let thread = std::thread::Builder::new().name("supervisor".into()).spawn(move || {
            let runner = actix::System::new();
            let _ = sender.send(actix::System::current());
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

    /// Starts an actor. `make` builds its worker from `parts` for the first request, and again after each crash.
    pub fn spawn<W: 'static, P: Clone + Send + Sync + 'static>(
        &mut self,
        name: &'static str,
        parts: P,
        make: fn(P) -> Result<W>,
    ) -> Address<W> {
        self.spawn_with(name, 1, Priority::Normal, parts, make)
    }

    /// Like [`Self::spawn`], with a priority and with several workers, which take requests from one queue.
    pub fn spawn_with<W: 'static, P: Clone + Send + Sync + 'static>(
        &mut self,
        name: &'static str,
        workers: usize,
        priority: Priority,
        parts: P,
        make: fn(P) -> Result<W>,
    ) -> Address<W> {
        let make = Arc::new(move || make(parts.clone()));
        let status = self.add_status(name);
        let shell = Shell::new(name, make, workers, priority, status, self.threads.clone());
        Address::new(name, actix::Supervisor::start_in_arbiter(&self.arbiter, |_| shell))
    }

    /// Starts `program` in `role`, and again whenever it ends. `first_line` is sent to each new child, as JSON.
    pub fn keep_child(
        &mut self,
        role: &'static str,
        program: &Program,
        first_line: &impl Serialize,
    ) -> Result<Arc<Link>> {
        let link = Link::reconnecting(role);
        let keeper = Keeper {
            role,
            program: program.clone(),
            first_line: serde_json::to_value(first_line)?,
            link: link.clone(),
            status: self.add_status(role),
            stopping: self.stopping.clone(),
        };
        let thread = std::thread::Builder::new().name("keeper".into()).spawn(move || keeper.run())?;
        lock(&self.threads).push(thread);
        self.children.push(link.clone());
        Ok(link)
    }

    pub fn statuses(&self) -> Vec<ActorStatus> {
        self.statuses.iter().map(|status| lock(status).clone()).collect()
    }

    fn add_status(&mut self, name: &str) -> SharedStatus {
        let status = Arc::new(Mutex::new(ActorStatus::running(name)));
        self.statuses.push(status.clone());
        status
    }
}

impl Drop for Supervision {
    /// Waits for the workers: a native library must not still be freeing its resources when the process exits.
    fn drop(&mut self) {
        self.stopping.cancel();
        for link in &self.children {
            link.hang_up();
        }
        self.system.stop();
        let began = Instant::now();
        while began.elapsed() < SHUTDOWN_TIMEOUT && !lock(&self.threads).iter().all(JoinHandle::is_finished) {
            std::thread::sleep(Duration::from_millis(2));
        }
        let threads = std::mem::take(&mut *lock(&self.threads));
        for thread in threads {
            if thread.is_finished() {
                let _ = thread.join();
            }
        }
    }
}
