//! The collections, and the folders that were added.

use anyhow::Result;
use ragwell_core::{Call, Request, collection_name};
use ragwell_store::CollectionRecord;
use ragwell_supervision::Handle;
use serde::{Deserialize, Serialize};

use super::actor::Clerk;
use crate::retirement;

/// Each replies with the list as it is afterwards.
#[derive(Serialize, Deserialize)]
pub enum Collections {
    List,
    SetTraining(String, bool),
}

/// A named group of documents.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Collection {
    /// The collection's name.
    pub name: String,
    /// The number of its documents.
    pub documents: u32,
    /// Whether runs may learn from it. Until an admin sets it, that is whether every key may read it.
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
            let name = collection_name(&name)?;
            retirement::noting_changes(&self.store, call, || self.store.set_training(&name, training))?;
            if !training && !self.store.collections()?.contains(&name) {
                call.note(format!("`{name}` has no documents yet; those that it gets are kept out"))?;
            }
        }
        let collection = |CollectionRecord { name, documents, training, .. }| Collection { name, documents, training };
        Ok(self.store.collection_records()?.into_iter().map(collection).collect())
    }
}

impl Handle<Folders> for Clerk {
    fn handle(&mut self, _: Folders, _: &Call) -> Result<Vec<std::path::PathBuf>> {
        Ok(self.store.folders()?.into_iter().map(|one| one.source.into()).collect())
    }
}
