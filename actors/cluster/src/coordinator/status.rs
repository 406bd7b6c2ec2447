//! The workers, and the jobs that they could not do, as `status` shows them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::state::Coordinator;
use crate::fingerprint::Fingerprint;
use crate::lease::{Lease, Phase};
use crate::part::Part;
use crate::role::Role;

const ROLE_NAMES: [&str; 4] = ["generator", "trainer", "writer", "embedder"];

/// How the cluster is doing.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct ClusterStatus {
    /// The URL of the NATS server, if there is a cluster.
    pub url: Option<String>,
    /// Why the workers could not be listed.
    pub error: Option<String>,
    /// The workers that hold a lease.
    pub workers: Vec<WorkerStatus>,
    /// The jobs that kept failing, the latest first.
    pub set_aside: Vec<SetAsideJob>,
}

/// A process that `ragwell worker` started.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[schemars(rename = "Worker")]
pub struct WorkerStatus {
    /// The name of the worker's machine, and the number of its process.
    pub name: String,
    /// Any of `generator`, `trainer`, `writer` and `embedder`.
    #[schemars(extend("items" = { "type": "string", "enum": ROLE_NAMES }))]
    pub roles: Vec<String>,
    /// The device that the worker computes on.
    pub device: String,
    /// `ready`, `preparing`, `refused`, or `failing` if the worker's last job failed.
    #[schemars(extend("enum" = ["ready", "preparing", "refused", "failing"]))]
    pub state: String,
    /// Why the worker is not ready.
    pub reason: Option<String>,
    /// How many jobs the worker has done.
    pub jobs: u64,
}

/// A job that kept failing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SetAsideJob {
    /// The role that the job was for.
    #[schemars(extend("enum" = ROLE_NAMES))]
    pub role: String,
    /// The workers that tried the job.
    pub workers: Vec<String>,
    /// The job's last error.
    pub reason: String,
    /// When the job was given up, in Unix seconds.
    pub at: u64,
}

impl SetAsideJob {
    pub(crate) fn new(role: Role, workers: &[String], error: &anyhow::Error) -> Result<Self> {
        let mut workers = workers.to_vec();
        workers.sort();
        workers.dedup();
        let at = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs();
        Ok(Self { role: role.to_string(), workers, reason: format!("{error:#}"), at })
    }
}

pub fn workers(coordinator: &Coordinator) -> Result<Vec<WorkerStatus>> {
    let leases = coordinator.leases()?;
    let mut parts: BTreeSet<Part> = BTreeSet::new();
    for &role in leases.iter().flat_map(|lease| &lease.roles) {
        parts.extend(Part::used_by(role));
    }
    let mut fingerprints = BTreeMap::new();
    for part in parts {
        if coordinator.setup.name(part).is_some() {
            fingerprints.insert(part, own_fingerprint(coordinator, part)?);
        }
    }
    Ok(leases.iter().map(|lease| describe(lease, &fingerprints)).collect())
}

/// Downloads nothing, so the fingerprint of a model that is not here has no hash.
fn own_fingerprint(coordinator: &Coordinator, part: Part) -> Result<Fingerprint> {
    if let Some(offer) = coordinator.offers.get(part) {
        return Ok(offer.fingerprint.clone());
    }
    let manifest = coordinator.setup.manifest(part, &coordinator.hub)?;
    Ok(Fingerprint::new(part, &coordinator.setup, manifest.as_ref()))
}

fn describe(lease: &Lease, fingerprints: &BTreeMap<Part, Fingerprint>) -> WorkerStatus {
    let (state, reason) = state_and_reason(lease, fingerprints);
    WorkerStatus {
        name: lease.name.clone(),
        roles: lease.roles.iter().map(Role::to_string).collect(),
        device: lease.device.clone(),
        state: state.into(),
        reason,
        jobs: lease.jobs,
    }
}

fn state_and_reason(lease: &Lease, fingerprints: &BTreeMap<Part, Fingerprint>) -> (&'static str, Option<String>) {
    for (&part, fingerprint) in fingerprints {
        // Only the models that a worker has are compared, since one without a vision model is still of use for text.
        let is_compared = lease.parts.is_empty() || lease.parts.contains_key(&part);
        if is_compared && let Some(mismatch) = lease.mismatch(part, fingerprint) {
            return ("refused", Some(mismatch));
        }
    }
    for (&part, (_, phase)) in &lease.parts {
        if let Some(activity) = phase.activity(part) {
            return ("preparing", Some(activity));
        }
    }
    if lease.parts.iter().all(|(part, (_, phase))| *part == Part::Vision || *phase == Phase::Idle) {
        return ("preparing", Some("waiting to be sent its models, with the first job".into()));
    }
    match &lease.problem {
        Some(problem) => ("failing", Some(problem.clone())),
        None => ("ready", None),
    }
}
