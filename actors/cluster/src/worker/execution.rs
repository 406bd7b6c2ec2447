//! Carries out one job.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use bytes::Bytes;
use crossbeam_channel::Sender;
use ragwell_core::{Call, Fault, lock};

use super::state::Worker;
use crate::envelope::{Envelope, Event, Payload};

/// A worker pauses after a failed job, so that a broken worker leaves the queue to the others.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// Turns an encoded job into its encoded reply.
pub type Handler = Arc<dyn Fn(&[u8], &Call) -> Result<Bytes> + Send + Sync>;

/// Room for one job. Dropping it lets the consumer take another.
pub struct Permit(pub Sender<()>);

impl Drop for Permit {
    fn drop(&mut self) {
        let _ = self.0.send(());
    }
}

/// Returns the attempt's last event.
pub fn execute(worker: &Worker, envelope: &Envelope, handler: &Handler, call: &Call, permit: Permit) -> Event {
    let reply = match compute(worker, envelope, handler, call) {
        Ok(reply) => reply,
        Err(error) => return on_failure(worker, error, call),
    };
    // The next job begins while this one's reply is on its way.
    drop(permit);
    match Payload::new(&reply, &worker.connection) {
        Ok(payload) => {
            lock(&worker.lease).problem = None;
            Event::Done(payload)
        }
        Err(error) => on_failure(worker, error, call),
    }
}

fn compute(worker: &Worker, envelope: &Envelope, handler: &Handler, call: &Call) -> Result<Bytes> {
    for parcel in &envelope.parcels {
        worker.scratch.fetch(parcel, &worker.connection)?;
    }
    let job = envelope.job.read(&worker.connection)?;
    handler(&job, call)
}

fn on_failure(worker: &Worker, error: anyhow::Error, call: &Call) -> Event {
    if call.switch().is_cancelled() || worker.stopping.is_cancelled() {
        return Event::Left;
    }
    tracing::warn!("a job failed: {error:#}");
    lock(&worker.lease).problem = Some(format!("{error:#}"));
    if let Some(fault @ Fault::Deadline(_)) = error.downcast_ref::<Fault>() {
        worker.fail(anyhow!("a job is stuck, and only a new process frees its model: {fault}"));
    }
    worker.pause(PAUSE_AFTER_FAILURE);
    Event::Failed(error.into())
}
