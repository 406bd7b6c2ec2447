//! The coordinator's side: it hands jobs out, and takes each one's first result.

mod dispatch;
mod diversions;
mod office;
mod staffing;
mod status;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use bytes::Bytes;
use ragwell_weights::hub::Hub;

use dispatch::Dispatch;
pub use diversions::{divert_generator, divert_writer};
use office::Office;
pub use status::{ClusterStatus, Inspect, SetAsideJob, WorkerStatus};

use super::{Job, Part, Role};
use crate::environment::shared;
use crate::settings::Settings;
use crate::supervision::Call;

/// It connects when it is first needed, so commands that compute nothing work without the server.
pub struct Cluster {
    settings: Settings,
    data_dir: PathBuf,
    hub: Hub,
    office: Mutex<Option<Arc<Office>>>,
}

pub struct Errand<'a, J> {
    pub job: J,
    pub parcels: Vec<Parcel<'a>>,
}

/// A file that a job needs. Its name holds a hash, so that it never changes its meaning.
pub struct Parcel<'a> {
    pub name: String,
    /// Called only if the object store lacks it.
    pub contents: Box<dyn Fn() -> Result<Bytes> + 'a>,
}

impl<J> Errand<'_, J> {
    /// With no parcels.
    pub fn new(job: J) -> Self {
        Self { job, parcels: Vec::new() }
    }
}

/// The workers that are ready for a role.
#[derive(Clone, Copy)]
pub struct Crew {
    pub size: usize,
    pub packs_prompts: bool,
}

impl Cluster {
    pub fn new(settings: Settings, data_dir: PathBuf, hub: Hub) -> Self {
        Self { settings, data_dir, hub, office: None.into() }
    }

    pub fn spreads(&self, role: Role) -> bool {
        !self.settings.cluster.url.is_empty() && self.settings.cluster.roles.contains(&role)
    }

    /// Otherwise its thread gets the low priority of whichever actor needs it first, and workers wait for its replies.
    pub fn start_runtime(&self) {
        if !self.settings.cluster.url.is_empty() {
            super::nats::runtime();
        }
    }

    fn office(&self) -> Result<Arc<Office>> {
        shared(&self.office, || Office::open(&self.settings.cluster))
    }

    /// `None` if the role is not spread. Otherwise it has at least one worker, or fails.
    pub fn crew(&self, role: Role, part: Part, call: &Call) -> Result<Option<Crew>> {
        let leases = self.spreads(role).then(|| self.staff(role, part, call)).transpose()?;
        Ok(leases.map(|all| Crew { size: all.len(), packs_prompts: all.iter().all(|one| one.packs_prompts) }))
    }

    /// `each` gets the replies in the jobs' order, or why a job was set aside.
    pub fn each<J: Job>(
        &self,
        part: Part,
        errands: Vec<Errand<J>>,
        call: &Call,
        each: impl FnMut(Result<J::Reply>) -> Result<()>,
    ) -> Result<()> {
        Dispatch::run(self, part, errands, call, each)
    }

    /// The replies in the jobs' order. Fails if one was set aside.
    pub fn all<J: Job>(&self, part: Part, errands: Vec<Errand<J>>, call: &Call) -> Result<Vec<J::Reply>> {
        let mut replies = Vec::new();
        self.each(part, errands, call, |reply| reply.map(|reply| replies.push(reply)))?;
        Ok(replies)
    }

    /// Hands the replies to `each` in the jobs' order, with `None` for one that was set aside. Fails if all were.
    pub fn most<J: Job>(
        &self,
        part: Part,
        errands: Vec<Errand<J>>,
        call: &Call,
        mut each: impl FnMut(Option<J::Reply>) -> Result<()>,
    ) -> Result<()> {
        let mut left = errands.len();
        self.each(part, errands, call, |reply| {
            left -= usize::from(reply.is_err());
            if left == 0 { reply.map(drop) } else { each(reply.ok()) }
        })
    }

    /// For a parcel that no later job will need.
    pub fn discard(&self, parcel: &str) {
        crate::supervision::lock(&self.office).iter().for_each(|office| office.bus.discard(parcel));
    }

    /// The bytes that this process has sent, and those that it has received.
    pub fn traffic(&self) -> Result<[u64; 2]> {
        Ok(self.office()?.bus.traffic())
    }
}
