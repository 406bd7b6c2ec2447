//! What a worker's threads share.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use ragwell_core::{Cancel, lock};

use super::resident::ResidentModel;
use super::scratch::ScratchFolder;
use crate::fingerprint::Fingerprint;
use crate::lease::{Lease, Phase};
use crate::nats::Connection;
use crate::offer::ModelOffer;
use crate::part::Part;

/// How often a thread that waits checks whether the worker is stopping.
pub const CHECK_EVERY: Duration = Duration::from_millis(50);
/// The pause after a failure of the server.
pub const RETRY_EVERY: Duration = Duration::from_millis(250);

pub struct Worker {
    pub name: String,
    pub connection: Connection,
    /// The folder that keeps the models that the worker is sent.
    pub cache: PathBuf,
    /// A job that makes no progress for this long is stuck.
    pub timeout: Duration,
    pub scratch: ScratchFolder,
    pub lease: Mutex<Lease>,
    pub jobs_done: AtomicU64,
    pub resident: ResidentModel,
    pub stopping: Cancel,
    /// What the worker stops for, unless that is a signal.
    pub failure: Mutex<Option<anyhow::Error>>,
}

impl Worker {
    /// Stops the worker. Only the first failure is kept, and a failure that comes of stopping is none.
    pub fn fail(&self, error: anyhow::Error) {
        let mut failure = lock(&self.failure);
        if !self.stopping.is_cancelled() {
            *failure = Some(error);
            self.stopping.cancel();
        }
    }

    /// Sleeps unless the worker stops, and returns whether the worker goes on.
    pub fn pause(&self, time: Duration) -> bool {
        let began = Instant::now();
        while began.elapsed() < time && !self.stopping.is_cancelled() {
            std::thread::sleep(CHECK_EVERY);
        }
        !self.stopping.is_cancelled()
    }

    pub fn fingerprint(&self, part: Part) -> Fingerprint {
        let lease = lock(&self.lease);
        let (fingerprint, _) = &lease.parts[&part];
        fingerprint.clone()
    }

    pub fn set_hash(&self, part: Part, hash: Option<String>) {
        if let Some((fingerprint, _)) = lock(&self.lease).parts.get_mut(&part) {
            fingerprint.hash = hash;
        }
    }

    pub fn set_phase(&self, part: Part, phase: Phase) {
        if let Some((_, current)) = lock(&self.lease).parts.get_mut(&part) {
            *current = phase;
        }
    }

    pub fn renew_lease(&self) -> Result<()> {
        let mut lease = lock(&self.lease).clone();
        lease.jobs = self.jobs_done.load(Ordering::Relaxed);
        lease.renew(&self.connection)
    }

    /// Why a coordinator that is there refuses this worker, if one does.
    pub fn refusal(&self) -> Result<Option<String>> {
        let lease = lock(&self.lease).clone();
        for &part in lease.parts.keys() {
            let Some(offer) = ModelOffer::read(part, &self.connection)? else { continue };
            let Ok(offer) = offer else {
                return Ok(Some("the coordinator is another version of ragwell; install one version on both".into()));
            };
            if let Some(mismatch) = lease.mismatch(part, &offer.fingerprint) {
                return Ok(Some(mismatch));
            }
        }
        Ok(None)
    }
}
