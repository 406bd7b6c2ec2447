//! How long a dispatch goes on through the server's failures.

use std::time::{Duration, Instant};

use anyhow::Result;
use ragwell_core::{Call, Fault};

/// A series of failures of the server.
#[derive(Clone, Copy)]
pub struct Outage {
    first_failure: Instant,
    last_failure: Instant,
}

impl Outage {
    /// Adds a failure to the `current` outage, or begins one. Fails with `error` if that is not the server's, or if the
    /// outage has lasted for `limit`.
    pub fn extend(current: Option<Self>, error: anyhow::Error, limit: Duration, call: &Call) -> Result<Self> {
        if !is_server_failure(&error) {
            return Err(error);
        }
        let now = Instant::now();
        let Some(outage) = current.filter(|outage| outage.last_failure.elapsed() < limit) else {
            call.note(format!("trying for up to {} s, because {error:#}", limit.as_secs()))?;
            return Ok(Self { first_failure: now, last_failure: now });
        };
        if outage.first_failure.elapsed() >= limit {
            return Err(error);
        }
        Ok(Self { last_failure: now, ..outage })
    }
}

pub fn is_server_failure(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref::<Fault>(), Some(Fault::Cluster(_)))
}
