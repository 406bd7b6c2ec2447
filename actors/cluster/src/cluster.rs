//! What the actors of a coordinator see of the cluster.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use ragwell_core::{Call, get_or_load_shared, lock};
use ragwell_weights::hub::Hub;

use crate::coordinator::state::{Coordinator, RecordSetAside};
use crate::coordinator::status::{self, ClusterStatus};
use crate::coordinator::{discovery, dispatch};
use crate::job::{Job, Task};
use crate::model_setup::ModelSetup;
use crate::nats;
use crate::part::Part;
use crate::role::Role;
use crate::settings::ClusterSettings;

/// A cluster connects when it is first needed, so commands that compute nothing work without the server.
pub struct Cluster {
    pub(crate) settings: ClusterSettings,
    pub(crate) setup: ModelSetup,
    pub(crate) hub: Hub,
    record_set_aside: RecordSetAside,
    coordinator: Mutex<Option<Arc<Coordinator>>>,
}

/// The workers that are ready for a role.
#[derive(Clone, Copy)]
pub struct Workers {
    pub size: usize,
    /// Whether all of them lay a step's prompts end to end, as on a GPU, and so want them in one job.
    pub packs_prompts: bool,
}

impl Cluster {
    /// `record_set_aside` stores the record of a job that kept failing. [`Cluster::status`] takes those records back.
    pub fn new(
        settings: ClusterSettings,
        setup: ModelSetup,
        hub: Hub,
        record_set_aside: impl Fn(&str) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { settings, setup, hub, record_set_aside: Arc::new(record_set_aside), coordinator: Mutex::default() }
    }

    /// Whether the settings name a server.
    pub fn is_on(&self) -> bool {
        !self.settings.url.is_empty()
    }

    /// Whether this role's jobs go to workers.
    pub fn spreads(&self, role: Role) -> bool {
        self.is_on() && self.settings.roles.contains(&role)
    }

    /// Starts the network thread now. Otherwise it gets the low priority of whichever actor needs it first, and workers
    /// wait for its replies.
    pub fn start_runtime(&self) {
        if self.is_on() {
            nats::runtime();
        }
    }

    fn coordinator(&self) -> Result<Arc<Coordinator>> {
        get_or_load_shared(&self.coordinator, || {
            Coordinator::connect(&self.settings, self.setup.clone(), self.hub.clone(), self.record_set_aside.clone())
        })
    }

    /// `None` if the role is not spread. Otherwise this waits for at least one worker, or fails.
    pub fn workers(&self, role: Role, part: Part, call: &Call) -> Result<Option<Workers>> {
        if !self.spreads(role) {
            return Ok(None);
        }
        let coordinator = self.coordinator()?;
        let leases = discovery::wait_for_workers(&coordinator, role, part, call)?;
        Ok(Some(Workers { size: leases.len(), packs_prompts: leases.iter().all(|lease| lease.packs_prompts) }))
    }

    /// Gives `on_reply` each job's reply, or the reason why the job was set aside, in the jobs' order.
    pub fn each<J: Job>(
        &self,
        part: Part,
        tasks: Vec<Task<J>>,
        call: &Call,
        on_reply: impl FnMut(Result<J::Reply>) -> Result<()>,
    ) -> Result<()> {
        let coordinator = self.coordinator()?;
        dispatch::run(&coordinator, part, tasks, call, on_reply)
    }

    /// Returns the replies in the jobs' order. Fails if any job was set aside.
    pub fn all<J: Job>(&self, part: Part, tasks: Vec<Task<J>>, call: &Call) -> Result<Vec<J::Reply>> {
        let mut replies = Vec::new();
        self.each(part, tasks, call, |reply| {
            replies.push(reply?);
            Ok(())
        })?;
        Ok(replies)
    }

    /// Gives `on_reply` the replies in the jobs' order, with `None` for a job that was set aside. Fails if all were.
    pub fn most<J: Job>(
        &self,
        part: Part,
        tasks: Vec<Task<J>>,
        call: &Call,
        mut on_reply: impl FnMut(Option<J::Reply>) -> Result<()>,
    ) -> Result<()> {
        let total = tasks.len();
        let mut set_aside = 0;
        self.each(part, tasks, call, |reply| match reply {
            Ok(reply) => on_reply(Some(reply)),
            Err(error) => {
                set_aside += 1;
                if set_aside == total { Err(error) } else { on_reply(None) }
            }
        })
    }

    /// Deletes a parcel that no later job will need.
    pub fn discard(&self, parcel: &str) {
        if let Some(coordinator) = lock(&self.coordinator).as_ref() {
            coordinator.connection.discard_parcel(parcel);
        }
    }

    /// The bytes that this process has sent, and those that it has received.
    pub fn traffic(&self) -> Result<[u64; 2]> {
        Ok(self.coordinator()?.connection.traffic())
    }

    /// `set_aside` holds the records that were given to `record_set_aside`.
    pub fn status(&self, set_aside: &[String]) -> Result<ClusterStatus> {
        let mut status = ClusterStatus::default();
        if !self.is_on() {
            return Ok(status);
        }
        status.url = Some(self.settings.url.clone());
        match self.coordinator().and_then(|coordinator| status::workers(&coordinator)) {
            Ok(workers) => status.workers = workers,
            Err(error) => status.error = Some(format!("{error:#}")),
        }
        for record in set_aside {
            status.set_aside.push(serde_json::from_str(record)?);
        }
        Ok(status)
    }
}
