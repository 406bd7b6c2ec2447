//! The workers, and the jobs that they could not do, as `status` shows them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use ragwell_store::Store;
use serde::{Deserialize, Serialize};

use super::{Cluster, Office};
use crate::cluster::roster::{Lease, Phase};
use crate::cluster::terms::Terms;
use crate::cluster::{Part, Role};
use crate::supervision::{Request, lock};

#[derive(Serialize, Deserialize)]
pub struct Inspect;

impl Request for Inspect {
    type Reply = ClusterStatus;
}

#[derive(Default, Serialize, Deserialize)]
pub struct ClusterStatus {
    pub url: Option<String>,
    pub error: Option<String>,
    pub workers: Vec<WorkerStatus>,
    pub set_aside: Vec<SetAsideJob>,
}

/// A process that `ragwell worker` started.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorkerStatus {
    /// Its machine's name and its process's number.
    pub name: String,
    /// Of `generator`, `trainer`, `writer` and `embedder`.
    pub roles: Vec<String>,
    /// What it computes on.
    pub device: String,
    /// `ready`, `preparing`, `refused`, or `failing` if its last job failed.
    pub state: String,
    /// Why it is not ready.
    pub reason: Option<String>,
    /// How many it has done.
    pub jobs: u64,
}

/// A job that kept failing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SetAsideJob {
    /// The role that it was for.
    pub role: String,
    /// Those that tried it.
    pub workers: Vec<String>,
    /// Its last error.
    pub reason: String,
    /// When it was given up, in Unix seconds.
    pub at: u64,
}

impl Cluster {
    pub(super) fn set_aside(&self, role: Role, workers: &[String], error: &anyhow::Error) -> Result<()> {
        let job = SetAsideJob {
            role: role.to_string(),
            workers: BTreeSet::from_iter(workers).into_iter().cloned().collect(),
            reason: format!("{error:#}"),
            at: SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs(),
        };
        Store::open(&self.data_dir)?.set_aside(&serde_json::to_string(&job)?)
    }

    pub fn status(&self, store: &Store) -> Result<ClusterStatus> {
        let url = &self.settings.cluster.url;
        if url.is_empty() {
            return Ok(ClusterStatus::default());
        }
        let (workers, error) = match self.office().and_then(|office| self.workers(&office)) {
            Ok(workers) => (workers, None),
            Err(error) => (Vec::new(), Some(format!("{error:#}"))),
        };
        let set_aside =
            store.jobs_set_aside()?.iter().map(|job| serde_json::from_str(job)).collect::<Result<_, _>>()?;
        Ok(ClusterStatus { url: Some(url.clone()), error, workers, set_aside })
    }

    fn workers(&self, office: &Office) -> Result<Vec<WorkerStatus>> {
        let (leases, mut terms) = (office.workers()?, BTreeMap::new());
        let parts = leases.iter().flat_map(|lease| &lease.roles).flat_map(|&role| Part::used_by(role));
        for &part in BTreeSet::from_iter(parts).into_iter().filter(|part| !part.model(&self.settings).is_empty()) {
            let posted = lock(&office.notices.posts).get(&part).map(|post| post.terms.clone());
            let own = || anyhow::Ok(Terms::of(part, &self.settings, part.at_hand(&self.settings, &self.hub)?.as_ref()));
            terms.insert(part, posted.map_or_else(own, Ok)?);
        }
        Ok(leases.iter().map(|lease| describe(lease, &terms)).collect())
    }
}

fn describe(lease: &Lease, terms: &BTreeMap<Part, Terms>) -> WorkerStatus {
    // One without a vision model is still of use for text.
    let judged = terms.iter().filter(|(part, _)| lease.parts.is_empty() || lease.parts.contains_key(part));
    let is_idle = lease.parts.iter().all(|(part, (_, phase))| *part == Part::Vision || *phase == Phase::Idle);
    let states = [
        ("refused", judged.into_iter().find_map(|(part, terms)| lease.objection(*part, terms))),
        ("preparing", lease.parts.iter().find_map(|(part, (_, phase))| phase.activity(*part))),
        ("preparing", is_idle.then(|| "waiting to be sent its models, with the first job".into())),
        ("failing", lease.problem.clone()),
    ];
    let (state, reason) = states.into_iter().find(|(_, reason)| reason.is_some()).unwrap_or(("ready", None));
    let Lease { name, roles, device, jobs, .. } = lease.clone();
    WorkerStatus { name, roles: roles.iter().map(Role::to_string).collect(), device, state: state.into(), reason, jobs }
}
