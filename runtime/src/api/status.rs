//! What the program is doing.

use ragwell_cluster::{SetAsideJob, WorkerStatus};
use ragwell_supervision::ActorStatus;
use ragwell_team::clerk::Inspect;
use ragwell_team::registry::{CurrentRun, RunStatus};
use schemars::JsonSchema;
use serde::Serialize;

use super::connection::{DAEMON, Describe};
use super::error::{Error, Result};
use super::handle::Ragwell;

/// What the program is doing.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Status {
    /// This process's actors, or the daemon's.
    pub actors: Vec<ActorStatus>,
    /// The data folder's unfinished run, in this process or another.
    pub run: Option<RunStatus>,
    /// The URL of the cluster's NATS server, if there is a cluster.
    pub cluster: Option<String>,
    /// Why the cluster's server could not be asked.
    pub cluster_error: Option<String>,
    /// The cluster's workers, by name.
    pub workers: Vec<WorkerStatus>,
    /// The latest jobs that the workers kept failing at, the newest first.
    pub set_aside: Vec<SetAsideJob>,
}

impl Ragwell {
    /// The actors' health, the run that has not ended, and a cluster's workers.
    pub fn status(&self) -> Result<Status> {
        let actors = match &self.daemon {
            Some(link) => link.call(DAEMON, &Describe, &self.client.direct_call()).map_err(Error::new)?.actors,
            None => self.actors().supervision.statuses(),
        };
        let cluster = self.send(&self.actors().inspector, Inspect)?;
        Ok(Status {
            actors,
            run: self.send(&self.actors().registry, CurrentRun)?,
            cluster: cluster.url,
            cluster_error: cluster.error,
            workers: cluster.workers,
            set_aside: cluster.set_aside,
        })
    }
}
