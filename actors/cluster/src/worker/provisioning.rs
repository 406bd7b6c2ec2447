//! A worker gets a model that it lacks from the coordinator, file by file, and never from a hub.

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ragwell_core::Fault;
use ragwell_weights::manifest::{Entry, Received};

use super::state::Worker;
use crate::lease::Phase;
use crate::nats::Bucket;
use crate::offer::ModelOffer;
use crate::part::Part;

const POLL_EVERY: Duration = Duration::from_millis(250);
/// The worker gives up after this many failed downloads in a row.
const MAX_FAILURES: usize = 3;
const BLOCKS_PER_REPORT: usize = 256;

/// Waits until a coordinator offers the model, and all of its files are here.
pub fn receive_model(worker: &Worker, part: Part) -> Result<Received> {
    let mut failures = 0;
    loop {
        let Some(offer) = matching_offer(worker, part) else {
            worker.set_phase(part, Phase::Idle);
            ensure!(worker.pause(POLL_EVERY), Fault::Cancelled);
            continue;
        };
        let (manifest, received) = offer.manifest.placed_in(&worker.cache)?;
        let missing: Vec<&Entry> = manifest.entries.iter().filter(|entry| !entry.path.exists()).collect();
        if missing.is_empty() {
            worker.set_hash(part, offer.fingerprint.hash);
            return Ok(received);
        }
        worker.set_phase(part, Phase::Wanting(missing.iter().map(|entry| entry.hash.clone()).collect()));
        let Some(entry) = missing.into_iter().find(|entry| is_uploaded(worker, entry)) else {
            ensure!(worker.pause(POLL_EVERY), Fault::Cancelled);
            continue;
        };
        let outcome = receive_file(worker, entry, part);
        failures = if outcome.is_ok() { 0 } else { failures + 1 };
        if failures == MAX_FAILURES {
            outcome.with_context(|| format!("cannot receive `{}` from the coordinator", part.setting()))?;
        }
    }
}

/// The offer of a coordinator that would accept this worker.
fn matching_offer(worker: &Worker, part: Part) -> Option<ModelOffer> {
    let Ok(Some(Ok(offer))) = ModelOffer::read(part, &worker.connection) else { return None };
    let is_accepted = worker.fingerprint(part).mismatch(&offer.fingerprint, part).is_none();
    if is_accepted { Some(offer) } else { None }
}

fn is_uploaded(worker: &Worker, entry: &Entry) -> bool {
    worker.connection.has_object(Bucket::Models, &entry.hash).unwrap_or(false)
}

fn receive_file(worker: &Worker, entry: &Entry, part: Part) -> Result<()> {
    let reader = worker.connection.get_object(Bucket::Models, &entry.hash)?;
    let blocks = Cell::new(0_usize);
    entry.receive(reader, || {
        let done = blocks.get();
        blocks.set(done + 1);
        if done % BLOCKS_PER_REPORT == BLOCKS_PER_REPORT - 1 {
            let megabytes = (done * worker.connection.chunk_bytes()) >> 20;
            let activity = format!("receiving {} of `{}`, at {megabytes} MB", entry.name, part.setting());
            worker.set_phase(part, Phase::Preparing(activity));
        }
        ensure!(!worker.stopping.is_cancelled(), Fault::Cancelled);
        Ok(())
    })
}
