//! A worker gets a model that it lacks from the coordinator, file by file, and never from a hub.

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ragwell_weights::manifest::{Entry, Received};

use super::Worker;
use crate::cluster::Part;
use crate::cluster::nats::Depot;
use crate::cluster::roster::{Phase, Post};
use crate::supervision::{Fault, lock};

const LOOK_EVERY: Duration = Duration::from_millis(250);
const ATTEMPTS: usize = 3;
/// Of a file, between two reports.
const BLOCKS: usize = 256;

impl Worker {
    /// Waits until a coordinator offers the model, and all of it is here.
    pub(super) fn receive(&self, part: Part) -> Result<Received> {
        let mut failures = 0;
        loop {
            let terms = lock(&self.lease).parts[&part].0.clone();
            let post = self.bus.post(part).ok().flatten().and_then(Result::ok);
            let Some(Post { terms, manifest }) = post.filter(|post| terms.objection(&post.terms, part).is_none())
            else {
                self.enter(part, Phase::Idle);
                ensure!(self.rest(LOOK_EVERY), Fault::Cancelled);
                continue;
            };
            let (manifest, received) = manifest.placed_in(&self.environment.hub.cache)?;
            let missing = Vec::from_iter(manifest.entries.iter().filter(|entry| !entry.path.exists()));
            if missing.is_empty() {
                lock(&self.lease).parts.entry(part).and_modify(|(own, _)| own.hash = terms.hash);
                return Ok(received);
            }
            self.enter(part, Phase::Wanting(missing.iter().map(|entry| entry.hash.clone()).collect()));
            match missing.iter().find(|entry| self.bus.has(Depot::Models, &entry.hash).unwrap_or(false)) {
                None => ensure!(self.rest(LOOK_EVERY), Fault::Cancelled),
                Some(entry) => {
                    let outcome = self.receive_file(entry, part);
                    failures = if outcome.is_ok() { 0 } else { failures + 1 };
                    if failures == ATTEMPTS {
                        outcome.with_context(|| format!("cannot receive `{}` from the coordinator", part.setting()))?;
                    }
                }
            }
        }
    }

    fn receive_file(&self, entry: &Entry, part: Part) -> Result<()> {
        let blocks = Cell::new(0);
        entry.receive(self.bus.get(Depot::Models, &entry.hash)?, || {
            let done = blocks.replace(blocks.get() + 1);
            if done % BLOCKS == BLOCKS - 1 {
                let megabytes = (done * self.bus.chunk_bytes()) >> 20;
                self.enter(
                    part,
                    Phase::Preparing(format!("receiving {} of `{}`, at {megabytes} MB", entry.name, part.setting())),
                );
            }
            ensure!(!self.stopping.is_cancelled(), Fault::Cancelled);
            Ok(())
        })
    }
}
