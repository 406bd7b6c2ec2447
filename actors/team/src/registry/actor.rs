//! The Registry itself, and the two reads that must not wait behind an ingest or a run.

use anyhow::Result;
use ragwell_core::{Call, Request};
use ragwell_search::Inventory;
use ragwell_store::Store;
use ragwell_supervision::Handle;
use serde::{Deserialize, Serialize};

use crate::resources::chat_model::ChatModels;
use crate::resources::data_dir::DataDir;
use crate::resources::run_files::RunFiles;

#[derive(Clone)]
pub struct RegistryParts {
    pub data: DataDir,
    pub models: ChatModels,
}

pub struct Registry {
    pub(super) parts: RegistryParts,
    pub(super) store: Store,
}

impl Registry {
    pub fn new(parts: RegistryParts) -> Result<Self> {
        Ok(Self { store: parts.data.store()?, parts })
    }
}

/// Asks for the library's documents, with the files that could not be read.
#[derive(Serialize, Deserialize)]
pub struct TakeInventory;

impl Request for TakeInventory {
    type Reply = Inventory;
}

impl Handle<TakeInventory> for Registry {
    fn handle(&mut self, _: TakeInventory, _: &Call) -> Result<Inventory> {
        Inventory::of(&self.store)
    }
}

#[derive(Serialize, Deserialize)]
pub struct CurrentRun;

/// A training run that has not ended.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct RunStatus {
    /// The run's id.
    pub id: String,
    /// `prepare`, a stage's name, or `gate`.
    pub stage: String,
    /// Steps so far in that stage.
    pub step: usize,
    /// False if it was stopped and waits to be resumed.
    pub running: bool,
}

impl Request for CurrentRun {
    type Reply = Option<RunStatus>;
}

impl Handle<CurrentRun> for Registry {
    fn handle(&mut self, _: CurrentRun, _: &Call) -> Result<Option<RunStatus>> {
        let Some(run) = self.store.open_run()? else { return Ok(None) };
        let running = RunFiles::of(&self.parts.data).try_lock()?.is_none();
        Ok(Some(RunStatus { id: run.id, stage: run.stage, step: run.step as usize, running }))
    }
}
