//! The actix side of an actor: it queues jobs for the worker threads, and replaces a worker that crashed.

use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use actix::prelude::*;
use anyhow::Result;
use crossbeam_channel::{Receiver, Sender};
use ragwell_call::{Fault, MAX_REQUESTS, lock};
use ragwell_platform::Priority;

use crate::status::{FAILED, RESTARTING, RUNNING, SharedStatus};
use crate::worker::{Crash, Job, run_jobs};

/// The wait before a restart, which doubles with each crash in the window.
const FIRST_BACKOFF: Duration = Duration::from_millis(50);
/// An actor that crashes more often than this within the window is suspended for a window.
const RESTART_BUDGET: usize = 5;
const WINDOW: Duration = Duration::from_secs(60);
const STACK_BYTES: usize = 8 << 20;

/// The threads to wait for at shutdown.
pub type Threads = Arc<Mutex<Vec<JoinHandle<()>>>>;

type Factory<W> = Arc<dyn Fn() -> Result<W> + Send + Sync>;

/// A worker panicked, or its thread could not be started.
struct Died(Option<Crash>);

impl Message for Died {
    type Result = ();
}

impl<W> Message for Job<W> {
    type Result = ();
}

pub struct Shell<W> {
    name: &'static str,
    make: Factory<W>,
    job_sender: Sender<Job<W>>,
    /// The queue outlives each worker, so that the jobs behind a crash wait for the next worker.
    job_receiver: Receiver<Job<W>>,
    /// The number of workers that are yet to be started, or have died.
    missing_workers: usize,
    priority: Priority,
    crashes: Vec<Instant>,
    /// Whether the last crash was a thread that the system would not start.
    lacks_thread: bool,
    status: SharedStatus,
    threads: Threads,
}

impl<W: 'static> Shell<W> {
    pub fn new(
        name: &'static str,
        make: Factory<W>,
        workers: usize,
        priority: Priority,
        status: SharedStatus,
        threads: Threads,
    ) -> Self {
        let (job_sender, job_receiver) = crossbeam_channel::bounded(MAX_REQUESTS);
        Self {
            name,
            make,
            job_sender,
            job_receiver,
            missing_workers: workers,
            priority,
            crashes: Vec::new(),
            lacks_thread: false,
            status,
            threads,
        }
    }

    fn is_suspended(&self) -> bool {
        self.crashes.len() > RESTART_BUDGET
    }

    fn why_suspended(&self) -> Fault {
        if self.lacks_thread { Fault::NoThread(self.name.into()) } else { Fault::Stopped(self.name.into()) }
    }

    fn start_workers(&mut self, context: &mut Context<Self>) {
        if self.is_suspended() {
            self.crashes.clear();
        }
        for _ in 0..std::mem::take(&mut self.missing_workers) {
            self.start_worker(context);
        }
    }

    fn start_worker(&mut self, context: &mut Context<Self>) {
        let name = self.name;
        let priority = self.priority;
        let make = self.make.clone();
        let jobs = self.job_receiver.clone();
        let shell = context.address();
        let spawned = std::thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(move || {
            priority.apply();
            if let Some(crash) = run_jobs(name, &*make, &jobs) {
                shell.do_send(Died(Some(crash)));
            }
        });
        match spawned {
            Ok(thread) => {
                lock(&self.threads).push(thread);
                lock(&self.status).state = RUNNING.into();
            }
            Err(_) => context.address().do_send(Died(None)),
        }
    }
}

impl<W: 'static> Actor for Shell<W> {
    type Context = Context<Self>;

    /// Runs at the start, and again after each crash.
    fn started(&mut self, context: &mut Context<Self>) {
        if self.crashes.is_empty() {
            self.start_workers(context);
        } else if self.is_suspended() {
            context.run_later(WINDOW, Self::start_workers);
        } else {
            let factor: u32 = 1 << (self.crashes.len() - 1);
            context.run_later(FIRST_BACKOFF * factor, Self::start_workers);
        }
    }
}

impl<W: 'static> Supervised for Shell<W> {}

impl<W: 'static> Handler<Job<W>> for Shell<W> {
    type Result = ();

    fn handle(&mut self, job: Job<W>, _: &mut Context<Self>) {
        if self.is_suspended() {
            job.reject(self.why_suspended());
        } else if let Err(refused) = self.job_sender.try_send(job) {
            refused.into_inner().reject(Fault::Busy(self.name.into()));
        }
    }
}

impl<W: 'static> Handler<Died> for Shell<W> {
    type Result = ();

    fn handle(&mut self, Died(crash): Died, context: &mut Context<Self>) {
        self.missing_workers += 1;
        self.lacks_thread = crash.is_none();
        self.crashes.retain(|time| time.elapsed() < WINDOW);
        self.crashes.push(Instant::now());
        if self.is_suspended() {
            lock(&self.status).count_crash(FAILED);
            for job in self.job_receiver.try_iter() {
                job.reject(self.why_suspended());
            }
        } else {
            lock(&self.status).count_crash(RESTARTING);
        }
        // The caller hears last, so that the status which it reads next counts this crash.
        if let Some(crash) = crash {
            crash.tell_caller();
        }
        // actix's `Supervisor` starts the shell again.
        context.stop();
    }
}
