//! Finds the workers for a role, or says why there are none.

use std::time::{Duration, Instant};

use anyhow::Result;
use ragwell_core::{Call, Fault, lock};

use super::state::Coordinator;
use crate::fingerprint::Fingerprint;
use crate::lease::{Lease, Phase};
use crate::part::Part;
use crate::role::Role;

/// The time that is left to workers that were started together with the coordinator.
const GRACE: Duration = Duration::from_secs(3);
const POLL_EVERY: Duration = Duration::from_millis(100);

enum Availability {
    Ready(Vec<Lease>),
    /// No worker is ready yet. The text says what one of them is doing.
    Preparing(String),
}

/// Returns at least one worker. Waits for workers that are getting ready, and for `wait_seconds` if the role has had
/// any.
pub fn wait_for_workers(coordinator: &Coordinator, role: Role, part: Part, call: &Call) -> Result<Vec<Lease>> {
    let offer = coordinator.offer(part, call)?;
    let mut grace_began = Instant::now();
    let mut last_activity: Option<String> = None;
    let mut has_noted_absence = false;
    loop {
        match availability(coordinator, role, part, &offer.fingerprint) {
            Ok(Availability::Ready(workers)) => {
                mark_present(coordinator, role);
                return Ok(workers);
            }
            Ok(Availability::Preparing(activity)) => {
                mark_present(coordinator, role);
                grace_began = Instant::now();
                match &last_activity {
                    None => call.note(format!("waiting for the {role}: {activity}"))?,
                    Some(last) if *last != activity => call.keep_alive()?,
                    Some(_) => {}
                }
                last_activity = Some(activity);
            }
            Err(error) => {
                let left = mark_missing(coordinator, role);
                if left.is_zero() && grace_began.elapsed() > GRACE {
                    return Err(error);
                }
                if left > GRACE && !has_noted_absence {
                    has_noted_absence = true;
                    call.note(format!("waiting for up to {} s, because {error:#}", left.as_secs() + 1))?;
                }
            }
        }
        call.check()?;
        std::thread::sleep(POLL_EVERY);
    }
}

fn mark_present(coordinator: &Coordinator, role: Role) {
    lock(&coordinator.missing_since).insert(role, None);
}

/// Returns how much longer the role is waited for. A role that has never had a worker is not waited for.
fn mark_missing(coordinator: &Coordinator, role: Role) -> Duration {
    let mut missing_since = lock(&coordinator.missing_since);
    let Some(since) = missing_since.get_mut(&role) else { return Duration::ZERO };
    let missing_for = since.get_or_insert_with(Instant::now).elapsed();
    coordinator.connection.settings.wait().saturating_sub(missing_for)
}

fn availability(coordinator: &Coordinator, role: Role, part: Part, fingerprint: &Fingerprint) -> Result<Availability> {
    let leases = coordinator.leases()?;
    let mut ready = Vec::new();
    let mut preparing = Vec::new();
    let mut refused = Vec::new();
    for lease in leases.iter().filter(|lease| lease.roles.contains(&role)) {
        let name = &lease.name;
        if let Some(mismatch) = lease.mismatch(part, fingerprint) {
            refused.push(format!("no worker can take the role `{role}`; {name} is refused: {mismatch}"));
            continue;
        }
        let (_, phase) = &lease.parts[&part];
        if *phase == Phase::Ready {
            ready.push(lease.clone());
        } else {
            let activity = phase.activity(part).unwrap_or_else(|| format!("asking for `{}`", part.setting()));
            preparing.push(format!("{name} is {activity}"));
        }
    }
    if !ready.is_empty() {
        return Ok(Availability::Ready(ready));
    }
    if let Some(activity) = preparing.into_iter().next() {
        return match coordinator.offers.upload_error() {
            Some(error) => Err(Fault::Cluster(error).into()),
            None => Ok(Availability::Preparing(activity)),
        };
    }
    let problem = refused.into_iter().next().unwrap_or_else(|| no_worker(&coordinator.connection.settings.url, role));
    Err(Fault::Cluster(problem).into())
}

fn no_worker(url: &str, role: Role) -> String {
    format!(
        "no worker at {url} offers the role `{role}`; start `ragwell worker --roles {role}`, or take it out of \
         `cluster.roles`"
    )
}
