//! Lets only one trainer or writer hold a model. A run needs them in turn, and each may take most of the memory.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use ragwell_core::{Call, Cancel, lock};

use crate::part::Part;

/// A model is dropped after this long without a job.
const IDLE: Duration = Duration::from_secs(120);

/// Asks an actor to drop its model.
pub type Release = Arc<dyn Fn(&Call) -> Result<()> + Send + Sync>;

pub struct ResidentModel {
    holder: Mutex<Option<Holder>>,
    timeout: Duration,
}

/// The actor that holds its model now.
struct Holder {
    part: Part,
    last_job: Instant,
    release: Release,
}

impl ResidentModel {
    /// `timeout` is how long an actor may take to drop its model.
    pub fn new(timeout: Duration) -> Self {
        Self { holder: Mutex::default(), timeout }
    }

    /// Runs a job that needs `part`'s model, after any other model has been dropped.
    pub fn run<T>(&self, part: Part, release: Release, job: impl FnOnce() -> T) -> T {
        // The lock is held for the whole job, so that neither another actor nor the clock takes the model away.
        let mut holder = lock(&self.holder);
        if let Some(other) = holder.take_if(|holder| holder.part != part) {
            self.release(&other);
        }
        let reply = job();
        *holder = Some(Holder { part, last_job: Instant::now(), release });
        reply
    }

    pub fn release_if_idle(&self) {
        let Ok(mut holder) = self.holder.try_lock() else { return };
        if let Some(idle) = holder.take_if(|holder| holder.last_job.elapsed() > IDLE) {
            self.release(&idle);
        }
    }

    fn release(&self, holder: &Holder) {
        let (call, _progress) = Call::new(Cancel::default(), self.timeout);
        // An actor that has crashed holds no model either.
        let _ = (holder.release)(&call);
    }
}
