//! The Clerk itself, and the cluster's status.

use std::sync::Arc;

use anyhow::Result;
use ragwell_cluster::{Cluster, ClusterStatus};
use ragwell_core::{Call, Request};
use ragwell_store::Store;
use ragwell_supervision::Handle;
use serde::{Deserialize, Serialize};

use crate::resources::data_dir::DataDir;

#[derive(Clone)]
pub struct ClerkParts {
    pub data: DataDir,
    pub cluster: Arc<Cluster>,
}

pub struct Clerk {
    pub(super) store: Store,
    cluster: Arc<Cluster>,
}

impl Clerk {
    pub fn new(ClerkParts { data, cluster }: ClerkParts) -> Result<Self> {
        Ok(Self { store: data.store()?, cluster })
    }
}

/// Asks for the cluster's status.
#[derive(Serialize, Deserialize)]
pub struct Inspect;

impl Request for Inspect {
    type Reply = ClusterStatus;
}

impl Handle<Inspect> for Clerk {
    fn handle(&mut self, _: Inspect, _: &Call) -> Result<ClusterStatus> {
        self.cluster.status(&self.store.jobs_set_aside()?)
    }
}
