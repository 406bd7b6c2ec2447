//! `ragwell worker`: the ordinary actors, on a scratch folder, with work queues in place of a caller.

mod lane;
mod provisioning;
mod shelf;
mod station;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use ragwell_training::decoder::Backend;

use shelf::Shelf;
use station::Tenant;

use super::nats::Bus;
use super::roster::{Lease, Phase};
use super::terms::Terms;
use super::{Part, Role};
use crate::Environment;
use crate::supervision::{Cancel, lock};

const CHECK_EVERY: Duration = Duration::from_millis(50);
const TIDY_EVERY: Duration = Duration::from_secs(10);

struct Worker {
    name: String,
    bus: Bus,
    /// Only its settings and its cache are used.
    environment: Environment,
    shelf: Shelf,
    lease: Mutex<Lease>,
    jobs: AtomicU64,
    tenant: Mutex<Option<Tenant>>,
    stopping: Cancel,
    /// What it stops for, unless that is a signal.
    failure: Mutex<Option<anyhow::Error>>,
}

/// Until `stopping` is used. `on_joining` is told the worker's name.
pub fn work(environment: Environment, roles: &[Role], stopping: &Cancel, on_joining: impl FnOnce(&str)) -> Result<()> {
    environment.card()?;
    let (bus, lease) = (Bus::connect(&environment.settings.cluster)?, introduce(&environment, roles)?);
    let worker = Arc::new(Worker {
        name: lease.name.clone(),
        bus,
        environment,
        shelf: Shelf::new()?,
        lease: lease.into(),
        jobs: 0.into(),
        tenant: None.into(),
        stopping: stopping.clone(),
        failure: None.into(),
    });
    if let Some(objection) = worker.objection()? {
        bail!("this worker is refused: {objection}");
    }
    worker.renew()?;
    on_joining(&worker.name);
    let parts = Vec::from_iter(lock(&worker.lease).parts.keys().copied());
    std::thread::scope(|scope| {
        for part in parts {
            let worker = &worker;
            scope.spawn(move || station::run(worker, part).unwrap_or_else(|error| worker.fail(error)));
        }
        scope.spawn(|| worker.keep_house());
        worker.keep_lease();
    });
    // A job's thread may still hold the worker when the process ends.
    worker.shelf.clear();
    lock(&worker.failure).take().map_or(Ok(()), Err)
}

fn introduce(Environment { settings, hub, .. }: &Environment, roles: &[Role]) -> Result<Lease> {
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").context("cannot read this machine's name")?;
    let host = host.trim().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let (roles, mut lease) = (BTreeSet::from_iter(roles.iter().copied()), Lease::default());
    for &part in BTreeSet::from_iter(roles.iter().flat_map(|&role| Part::used_by(role))) {
        if !part.model(settings).is_empty() {
            lease.parts.insert(part, (Terms::of(part, settings, part.at_hand(settings, hub)?.as_ref()), Phase::Idle));
        }
    }
    let backend = Backend::candidates(&settings.train.kernels, settings.device, settings.quantization)?[0];
    Ok(Lease {
        name: format!("{host}-{}", std::process::id()),
        roles: roles.into_iter().collect(),
        device: String::from(settings.device),
        packs_prompts: matches!(backend, Backend::Gpu(_)),
        ..lease
    })
}

impl Worker {
    /// The first failure is the one that is reported, and one that comes of stopping is none.
    fn fail(&self, error: anyhow::Error) {
        let mut failure = lock(&self.failure);
        if !self.stopping.is_cancelled() {
            *failure = Some(error);
            self.stopping.cancel();
        }
    }

    /// Returns whether it is to go on.
    fn rest(&self, time: Duration) -> bool {
        let began = Instant::now();
        while began.elapsed() < time && !self.stopping.is_cancelled() {
            std::thread::sleep(CHECK_EVERY);
        }
        !self.stopping.is_cancelled()
    }

    fn enter(&self, part: Part, phase: Phase) {
        lock(&self.lease).parts.entry(part).and_modify(|(_, current)| *current = phase);
    }

    fn renew(&self) -> Result<()> {
        let lease = Lease { jobs: self.jobs.load(Ordering::Relaxed), ..lock(&self.lease).clone() };
        self.bus.renew(&lease)
    }

    /// What a coordinator that is there has against this worker.
    fn objection(&self) -> Result<Option<String>> {
        let lease = lock(&self.lease).clone();
        for &part in lease.parts.keys() {
            let objection = match self.bus.post(part)? {
                Some(Ok(post)) => lease.objection(part, &post.terms),
                Some(Err(_)) => {
                    Some("the coordinator is another version of ragwell; install one version on both".into())
                }
                None => None,
            };
            if objection.is_some() {
                return Ok(objection);
            }
        }
        Ok(None)
    }

    fn keep_lease(&self) {
        let settings = &self.bus.settings;
        let (mut told, mut renewed, mut is_cut_off) = (Lease::default(), Instant::now(), false);
        while self.rest(CHECK_EVERY) {
            let lease = lock(&self.lease).clone();
            if lease == told && renewed.elapsed() < settings.beat() {
                continue;
            }
            match self.renew() {
                Ok(()) => (told, renewed, is_cut_off) = (lease, Instant::now(), false),
                // A worker that was frozen gets the whole time too.
                Err(error) if !std::mem::replace(&mut is_cut_off, true) => {
                    tracing::warn!("trying for up to {} s, because {error:#}", settings.wait_seconds);
                    (told, renewed) = (Lease::default(), Instant::now());
                }
                Err(error) if renewed.elapsed() > settings.wait() => self.fail(error),
                Err(_) => {}
            }
        }
        // One that cannot be ended expires.
        let _ = self.bus.resign(&self.name);
    }

    /// A later objection does not stop the worker: it may come from one command with other settings.
    fn keep_house(&self) {
        let (mut known, mut tidied) = (None, Instant::now());
        while self.rest(self.bus.settings.beat()) {
            let objection = self.objection().unwrap_or_default();
            if let Some(objection) = objection.as_ref().filter(|&now| Some(now) != known.as_ref()) {
                tracing::warn!("a coordinator refuses this worker: {objection}");
            }
            known = objection.or(known);
            if tidied.elapsed() > TIDY_EVERY {
                self.shelf.tidy();
                self.release_if_idle();
                tidied = Instant::now();
            }
        }
    }
}
