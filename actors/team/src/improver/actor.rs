//! The Improver's message.

use std::fs::File;
use std::time::Duration;

use anyhow::{Result, bail};
use ragwell_core::Call;
use ragwell_improving::clock::SystemClock;
use ragwell_improving::{Improve, Parts, RunReport, improve};
use ragwell_store::Store;
use ragwell_supervision::Handle;

use super::adapters::StoredAdapters;
use super::library::StoredLibrary;
use super::models::RunModels;
use super::parts::ImproverParts;
use super::runs::StoredRuns;
use crate::resources::run_files::RunFiles;

/// `status` and `remove` hold the lock for a moment too, so it is tried several times.
const LOCK_TRIES: usize = 10;
const LOCK_PAUSE: Duration = Duration::from_millis(100);

pub struct Improver {
    parts: ImproverParts,
    store: Store,
}

impl Improver {
    pub fn new(parts: ImproverParts) -> Result<Self> {
        Ok(Self { store: parts.data.store()?, parts })
    }

    fn lock(&self) -> Result<File> {
        let files = RunFiles::of(&self.parts.data);
        for _ in 0..LOCK_TRIES {
            if let Some(lock) = files.try_lock()? {
                return Ok(lock);
            }
            std::thread::sleep(LOCK_PAUSE);
        }
        bail!("another run is training in this data folder; wait for it (see `ragwell status`), or stop it")
    }
}

impl Handle<Improve> for Improver {
    fn handle(&mut self, order: Improve, call: &Call) -> Result<RunReport> {
        let _lock = self.lock()?;
        let actors = &self.parts;
        let store = &self.store;
        let parts = Parts {
            settings: &actors.settings,
            runs: &StoredRuns { data: &actors.data, store },
            adapters: &StoredAdapters(store),
            library: &StoredLibrary(store),
            models: &RunModels { parts: actors, store },
            examples: actors,
            trainer: actors,
            scorer: actors,
            clock: &SystemClock::default(),
        };
        improve(order, &parts, call)
    }
}
