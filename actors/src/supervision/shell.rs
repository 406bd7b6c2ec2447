//! The actix side of an actor, and the threads that do its work.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use actix::prelude::*;
use anyhow::Result;
use crossbeam_channel::{Receiver, Sender};

use super::{ActorStatus, Fault, PERMITS, Priority, Threads, lock};

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
/// An actor that crashes more often than this within the window rests for a window.
const RESTART_BUDGET: usize = 5;
const WINDOW: Duration = Duration::from_secs(60);

pub struct Job<W> {
    pub run: Box<dyn FnOnce(&mut W) + Send>,
    pub fail: Box<dyn FnOnce(anyhow::Error) + Send>,
}

impl<W> Message for Job<W> {
    type Result = ();
}

/// The worker panicked. It carries the failed job's reply, which is sent once the crash has been counted.
struct Died(Box<dyn FnOnce() + Send>);

impl Message for Died {
    type Result = ();
}

type Factory<W> = Arc<dyn Fn() -> Result<W> + Send + Sync>;

pub struct Shell<W> {
    name: &'static str,
    make: Factory<W>,
    /// Outlives each worker, so that jobs behind a crash wait for the next one.
    queue: (Sender<Job<W>>, Receiver<Job<W>>),
    /// The workers that are yet to be started, or have died.
    missing: usize,
    priority: Priority,
    crashes: Vec<Instant>,
    status: Arc<Mutex<ActorStatus>>,
    threads: Threads,
}

impl<W: 'static> Shell<W> {
    pub fn new(
        name: &'static str,
        make: Factory<W>,
        (missing, priority): (usize, Priority),
        status: Arc<Mutex<ActorStatus>>,
        threads: Threads,
    ) -> Self {
        Self {
            name,
            make,
            queue: crossbeam_channel::bounded(PERMITS),
            missing,
            priority,
            crashes: Vec::new(),
            status,
            threads,
        }
    }

    fn is_resting(&self) -> bool {
        self.crashes.len() > RESTART_BUDGET
    }

    fn start_workers(&mut self, context: &mut Context<Self>) {
        if self.is_resting() {
            self.crashes.clear();
        }
        (0..std::mem::take(&mut self.missing)).for_each(|_| self.start_worker(context));
    }

    fn start_worker(&mut self, context: &mut Context<Self>) {
        let priority = self.priority;
        let (name, make, jobs, shell) = (self.name, self.make.clone(), self.queue.1.clone(), context.address());
        let thread = std::thread::Builder::new().name(name.into()).stack_size(8 << 20).spawn(move || {
            priority.apply();
            if let Some(died) = work(name, &*make, &jobs) {
                shell.do_send(died);
            }
        });
        match thread {
            Ok(thread) => lock(&self.threads).push(thread),
            Err(_) => return context.address().do_send(Died(Box::new(|| ()))),
        }
        lock(&self.status).state = "running".into();
    }
}

/// Returns when the queue closes, or after a panic.
fn work<W>(name: &'static str, make: &dyn Fn() -> Result<W>, jobs: &Receiver<Job<W>>) -> Option<Died> {
    let mut worker = None;
    for Job { run, fail } in jobs {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut ready = worker.take().map_or_else(make, Ok)?;
            run(&mut ready);
            worker = Some(ready);
            Ok(())
        }));
        match outcome {
            Ok(result) => result.unwrap_or_else(fail),
            Err(panic) => {
                let cause =
                    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
                let fault = Fault::Crashed(name.into(), cause.unwrap_or("no message").into());
                return Some(Died(Box::new(move || fail(fault.into()))));
            }
        }
    }
    None
}

impl<W: 'static> Actor for Shell<W> {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        match self.crashes.len() {
            0 => self.start_workers(context),
            _ if self.is_resting() => drop(context.run_later(WINDOW, Self::start_workers)),
            crashes => drop(context.run_later(FIRST_BACKOFF * (1 << (crashes - 1)), Self::start_workers)),
        }
    }
}

impl<W: 'static> Supervised for Shell<W> {}

impl<W: 'static> Handler<Job<W>> for Shell<W> {
    type Result = ();

    fn handle(&mut self, job: Job<W>, _: &mut Context<Self>) {
        if self.is_resting() {
            (job.fail)(Fault::Stopped(self.name.into()).into());
        } else if let Err(refused) = self.queue.0.try_send(job) {
            (refused.into_inner().fail)(Fault::Busy(self.name.into()).into());
        }
    }
}

impl<W: 'static> Handler<Died> for Shell<W> {
    type Result = ();

    fn handle(&mut self, Died(reply): Died, context: &mut Context<Self>) {
        self.crashes.retain(|crash| crash.elapsed() < WINDOW);
        self.missing += 1;
        self.crashes.push(Instant::now());
        let mut status = lock(&self.status);
        status.restarts += 1;
        status.state = if self.is_resting() { "failed" } else { "restarting" }.into();
        if self.is_resting() {
            self.queue.1.try_iter().for_each(|job| (job.fail)(Fault::Stopped(self.name.into()).into()));
        }
        reply();
        context.stop();
    }
}
