//! A worker from its start to its end.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use ragwell_core::{Cancel, lock};

use super::assignment::Assignment;
use super::resident::ResidentModel;
use super::scratch::ScratchFolder;
use super::state::Worker;
use super::upkeep::{keep_lease, keep_tidy};
use crate::cluster::Cluster;
use crate::fingerprint::Fingerprint;
use crate::lease::{Lease, Phase};
use crate::nats::Connection;
use crate::part::Part;
use crate::role::Role;

pub struct WorkerOptions {
    pub roles: Vec<Role>,
    /// The device's name, as `status` shows it.
    pub device: String,
    /// Whether the trainer lays a step's prompts end to end, as on a GPU, and so wants them in one job.
    pub packs_prompts: bool,
    /// A job that makes no progress for this long is stuck.
    pub timeout: Duration,
    /// The folder within the scratch folder where the actors keep images' vectors. Unused files in it are deleted.
    pub image_cache: &'static str,
}

/// Works for the cluster until `stopping` is cancelled. `on_joining` is told the worker's name.
///
/// `host` is called once for each model that the roles need, on a thread of its own, when the model's files are here.
/// It starts the model's actors, and ends with [`Assignment::serve`].
pub fn work(
    cluster: &Cluster,
    options: &WorkerOptions,
    stopping: &Cancel,
    on_joining: impl FnOnce(&str),
    host: impl Fn(Assignment) -> Result<()> + Sync,
) -> Result<()> {
    let worker = Arc::new(join(cluster, options, stopping)?);
    on_joining(&worker.name);
    let parts: Vec<Part> = lock(&worker.lease).parts.keys().copied().collect();
    std::thread::scope(|scope| {
        let worker = &worker;
        let host = &host;
        for part in parts {
            scope.spawn(move || {
                if let Err(error) = Assignment::wait_for_model(worker, part).and_then(host) {
                    worker.fail(error);
                }
            });
        }
        scope.spawn(move || keep_tidy(worker));
        keep_lease(worker);
    });
    // A job's thread may still hold the worker when the process ends, so dropping it would not delete the folder.
    worker.scratch.delete();
    let failure = lock(&worker.failure).take();
    failure.map_or(Ok(()), Err)
}

/// Connects, and takes a lease unless a coordinator refuses the worker.
fn join(cluster: &Cluster, options: &WorkerOptions, stopping: &Cancel) -> Result<Worker> {
    let connection = Connection::open(&cluster.settings)?;
    let lease = first_lease(cluster, options)?;
    let worker = Worker {
        name: lease.name.clone(),
        connection,
        cache: cluster.hub.cache.clone(),
        timeout: options.timeout,
        scratch: ScratchFolder::new(options.image_cache)?,
        lease: Mutex::new(lease),
        jobs_done: AtomicU64::new(0),
        resident: ResidentModel::new(options.timeout),
        stopping: stopping.clone(),
        failure: Mutex::default(),
    };
    if let Some(refusal) = worker.refusal()? {
        bail!("this worker is refused: {refusal}");
    }
    worker.renew_lease()?;
    Ok(worker)
}

fn first_lease(cluster: &Cluster, options: &WorkerOptions) -> Result<Lease> {
    let name = worker_name()?;
    let roles: BTreeSet<Role> = options.roles.iter().copied().collect();
    let needed: BTreeSet<Part> = roles.iter().flat_map(|&role| Part::used_by(role)).copied().collect();
    let mut parts = BTreeMap::new();
    for part in needed {
        if cluster.setup.name(part).is_some() {
            let manifest = cluster.setup.manifest(part, &cluster.hub)?;
            let fingerprint = Fingerprint::new(part, &cluster.setup, manifest.as_ref());
            parts.insert(part, (fingerprint, Phase::Idle));
        }
    }
    Ok(Lease {
        name,
        roles: roles.into_iter().collect(),
        device: options.device.clone(),
        packs_prompts: options.packs_prompts,
        jobs: 0,
        problem: None,
        parts,
    })
}

fn worker_name() -> Result<String> {
    let host = ragwell_platform::host::name().context("cannot read this machine's name")?;
    let host = host.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    Ok(format!("{host}-{}", std::process::id()))
}
