//! The two loops that run beside a worker's jobs, until it stops.

use std::time::{Duration, Instant};

use ragwell_core::lock;

use super::state::{CHECK_EVERY, Worker};
use crate::lease::Lease;

const TIDY_EVERY: Duration = Duration::from_secs(10);

/// Renews the lease once a heartbeat, and at once when it changes. Stops the worker if the server stays away.
pub fn keep_lease(worker: &Worker) {
    let settings = &worker.connection.settings;
    let mut published: Option<Lease> = None;
    let mut renewed_at = Instant::now();
    let mut is_cut_off = false;
    while worker.pause(CHECK_EVERY) {
        let lease = lock(&worker.lease).clone();
        if published.as_ref() == Some(&lease) && renewed_at.elapsed() < settings.heartbeat() {
            continue;
        }
        match worker.renew_lease() {
            Ok(()) => {
                published = Some(lease);
                renewed_at = Instant::now();
                is_cut_off = false;
            }
            Err(error) if !is_cut_off => {
                tracing::warn!("trying for up to {} s, because {error:#}", settings.wait_seconds);
                published = None;
                // The wait counts from the first failure, so that a worker that was frozen gets the whole time too.
                renewed_at = Instant::now();
                is_cut_off = true;
            }
            Err(error) if renewed_at.elapsed() > settings.wait() => worker.fail(error),
            Err(_) => {}
        }
    }
    // A lease that cannot be ended expires.
    let _ = Lease::end(&worker.name, &worker.connection);
}

/// Frees unused files and models, and warns of refusals. A refusal after joining does not stop the worker, since it
/// may come from one command with other settings.
pub fn keep_tidy(worker: &Worker) {
    let mut last_refusal: Option<String> = None;
    let mut tidied_at = Instant::now();
    while worker.pause(worker.connection.settings.heartbeat()) {
        if let Ok(Some(refusal)) = worker.refusal()
            && last_refusal.as_ref() != Some(&refusal)
        {
            tracing::warn!("a coordinator refuses this worker: {refusal}");
            last_refusal = Some(refusal);
        }
        if tidied_at.elapsed() > TIDY_EVERY {
            worker.scratch.delete_unused();
            worker.resident.release_if_idle();
            tidied_at = Instant::now();
        }
    }
}
