//! Takes jobs from one queue while its actor has room for them.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use ragwell_core::{Call, Cancel};

use super::execution::{Handler, Permit, execute};
use super::reporting::{claim, report};
use super::state::{CHECK_EVERY, RETRY_EVERY, Worker};
use crate::envelope::{Envelope, decode, encode};
use crate::job::Job;
use crate::nats::{Delivery, QueueReader};
use crate::part::Part;
use crate::role::Role;

/// Hands the jobs of one role to an actor.
pub struct Consumer {
    role: Role,
    concurrency: usize,
    handler: Handler,
}

impl Consumer {
    /// `handle` is given up to `concurrency` jobs at a time.
    pub fn new<J: Job>(
        concurrency: usize,
        handle: impl Fn(J, &Call) -> Result<J::Reply> + Send + Sync + 'static,
    ) -> Self {
        let handler: Handler = Arc::new(move |job: &[u8], call: &Call| encode(&handle(decode(job)?, call)?));
        Self { role: J::ROLE, concurrency, handler }
    }

    /// Returns when the worker stops, and has handed its jobs back.
    pub(super) fn run(&self, worker: &Arc<Worker>, part: Part) -> Result<()> {
        let queue = worker.fingerprint(part).queue(self.role, part);
        let mut reader = QueueReader::new(&worker.connection, queue);
        let (returned_permits, free_permits) = crossbeam_channel::unbounded();
        for _ in 0..self.concurrency {
            returned_permits.send(())?;
        }
        std::thread::scope(|scope| {
            let mut failing_since = None;
            while !worker.stopping.is_cancelled() {
                if free_permits.recv_timeout(CHECK_EVERY).is_err() {
                    continue;
                }
                let permit = Permit(returned_permits.clone());
                let Some(delivery) = pull(&mut reader, worker, &mut failing_since) else { continue };
                std::thread::Builder::new().name("delivery".into()).spawn_scoped(scope, move || {
                    if let Err(error) = self.take(worker, &delivery, permit) {
                        worker.fail(error);
                    }
                })?;
            }
            Ok(())
        })
    }

    /// Claims the job, starts it, and reports on it until it is done or no longer wanted.
    fn take(&self, worker: &Arc<Worker>, delivery: &Delivery, permit: Permit) -> Result<()> {
        let Some(envelope) = accept(worker, delivery) else { return Ok(()) };
        let attempt = envelope.attempt.clone();
        let (call, progress) = Call::new(Cancel::default(), worker.timeout);
        let (outcome_sender, outcome) = crossbeam_channel::bounded(1);
        let job = {
            let worker = worker.clone();
            let handler = self.handler.clone();
            let call = call.clone();
            move || {
                let event = execute(&worker, &envelope, &handler, &call, permit);
                if let Err(unheard) = outcome_sender.send(event) {
                    unheard.into_inner().discard(&worker.connection);
                }
            }
        };
        // The thread is not scoped, since a job that cannot be interrupted must not hold up the worker's end.
        std::thread::Builder::new().name("job".into()).spawn(job)?;
        report(worker, &attempt, &progress, &outcome);
        call.switch().cancel();
        Ok(())
    }
}

/// `None` if no job came. Stops the worker once the server has been failing for `wait_seconds`.
fn pull(reader: &mut QueueReader, worker: &Worker, failing_since: &mut Option<Instant>) -> Option<Delivery> {
    match reader.pull() {
        Ok(delivery) => {
            *failing_since = None;
            delivery
        }
        Err(error) => {
            if failing_since.get_or_insert_with(Instant::now).elapsed() > worker.connection.settings.wait() {
                worker.fail(error);
            } else {
                worker.pause(RETRY_EVERY);
            }
            None
        }
    }
}

/// Returns the envelope if the job is this worker's. The envelope stays queued only if the claim got no answer.
fn accept(worker: &Worker, delivery: &Delivery) -> Option<Envelope> {
    let Ok(envelope) = decode::<Envelope>(delivery.bytes()) else {
        // No other worker could read it either.
        let _ = delivery.acknowledge(&worker.connection);
        return None;
    };
    let is_granted = claim(worker, &envelope.attempt).ok()?;
    // From here on the coordinator watches over the job. If this acknowledgement is lost, the next claim is refused.
    let _ = delivery.acknowledge(&worker.connection);
    if is_granted { Some(envelope) } else { None }
}
