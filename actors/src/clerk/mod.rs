//! The Clerk keeps the daemon's records: keys, collections, history and past runs. Nothing that it does takes long.

mod figures;
mod history;
mod keys;
mod runs;

use std::sync::Arc;

use anyhow::Result;
use ragwell_store::{CollectionRecord, Store};
use serde::{Deserialize, Serialize};

pub use figures::ShowFigure;
pub use history::{Decide, Forget, History, ListProposals, Past, Pending, Propose, ReaderMayRate};
pub use keys::{Identified, Identify, Key, Keys, Role};
pub use runs::{Memo, RunDetail, RunInfo, Runs, Stamp};

use crate::cluster::{ClusterStatus, Inspect};
use crate::supervision::{Call, Handle, Request};
use crate::{Environment, Progress, retirement, scope};

pub struct Clerk {
    environment: Arc<Environment>,
    store: Store,
}

impl Clerk {
    pub fn new(environment: Arc<Environment>) -> Result<Self> {
        Ok(Self { store: environment.store()?, environment })
    }
}

/// Each replies with the list as it is afterwards.
#[derive(Serialize, Deserialize)]
pub enum Collections {
    List,
    SetTraining(String, bool),
}

#[derive(Serialize, Deserialize)]
pub struct Collection {
    pub name: String,
    pub documents: u32,
    pub training: bool,
}

/// Replies with the folders, and the single files, that were added.
#[derive(Serialize, Deserialize)]
pub struct Folders;

impl Request for Collections {
    type Reply = Vec<Collection>;
}

impl Request for Folders {
    type Reply = Vec<std::path::PathBuf>;
}

impl Handle<Collections> for Clerk {
    fn handle(&mut self, order: Collections, call: &Call) -> Result<Vec<Collection>> {
        if let Collections::SetTraining(name, training) = order {
            let name = scope::collection_name(&name)?;
            retirement::noting_changes(&self.store, call, || self.store.set_training(&name, training))?;
            if !training && !self.store.collections()?.contains(&name) {
                call.report(Progress::Note(format!("`{name}` has no documents yet; those that it gets are kept out")))?;
            }
        }
        let collection = |CollectionRecord { name, documents, training, .. }| Collection { name, documents, training };
        Ok(self.store.collection_records()?.into_iter().map(collection).collect())
    }
}

impl Handle<Inspect> for Clerk {
    fn handle(&mut self, _: Inspect, _: &Call) -> Result<ClusterStatus> {
        self.environment.cluster.status(&self.store)
    }
}

impl Handle<Folders> for Clerk {
    fn handle(&mut self, _: Folders, _: &Call) -> Result<Vec<std::path::PathBuf>> {
        Ok(self.store.folders()?.into_iter().map(|one| one.source.into()).collect())
    }
}
