//! The loop of a thread that does an actor's work.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::Result;
use crossbeam_channel::Receiver;
use ragwell_call::Fault;

/// Sends an error to a job's caller in place of the reply.
type Fail = Box<dyn FnOnce(anyhow::Error) + Send>;

/// One request, ready to run on a worker.
pub struct Job<W> {
    /// Handles the request and sends the reply.
    pub run: Box<dyn FnOnce(&mut W) + Send>,
    pub fail: Fail,
}

impl<W> Job<W> {
    /// Fails the job without running it.
    pub fn reject(self, fault: Fault) {
        (self.fail)(fault.into());
    }
}

/// A panic in a job, whose caller has not been told yet.
pub struct Crash {
    fault: Fault,
    fail: Fail,
}

impl Crash {
    pub fn tell_caller(self) {
        (self.fail)(self.fault.into());
    }
}

/// Runs jobs until the queue closes or one of them panics. The worker is built when the first job needs it.
pub fn run_jobs<W>(name: &str, make: &dyn Fn() -> Result<W>, jobs: &Receiver<Job<W>>) -> Option<Crash> {
    let mut idle_worker = None;
    for Job { run, fail } in jobs {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            // The worker is taken out of its slot, so that a panic drops it.
            let mut worker = match idle_worker.take() {
                Some(worker) => worker,
                None => make()?,
            };
            run(&mut worker);
            idle_worker = Some(worker);
            anyhow::Ok(())
        }));
        match outcome {
            Ok(Ok(())) => {}
            Ok(Err(error)) => fail(error),
            Err(panic) => {
                let fault = Fault::Crashed(name.into(), panic_message(&*panic).into());
                return Some(Crash { fault, fail });
            }
        }
    }
    None
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    if let Some(message) = panic.downcast_ref::<String>() {
        return message;
    }
    panic.downcast_ref::<&str>().copied().unwrap_or("no message")
}
