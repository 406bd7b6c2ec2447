//! Whether the files that answers depend on are still as they were when they were loaded.

use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, bail, ensure};
use ragwell_store::Store;
use ragwell_weights::base::BaseModel;

use crate::cluster::Role;
use crate::supervision::Call;
use crate::{Environment, Modality};

/// An adapter's id, with its file's size and time.
type Stamp = (String, Option<(u64, SystemTime)>);

pub struct FileCheck {
    environment: Arc<Environment>,
    store: Store,
    /// The live adapter's file when it was last read, and what was wrong with it.
    last_read: Option<(Stamp, Option<String>)>,
}

impl FileCheck {
    pub fn new(environment: Arc<Environment>) -> Result<Self> {
        Ok(Self { store: environment.store()?, environment, last_read: None })
    }

    /// Fails if a model or the live adapter could not be loaded again. It costs little while nothing has changed.
    pub fn run(&mut self, call: &Call) -> Result<()> {
        let settings = &self.environment.settings;
        let here = (!self.environment.cluster.spreads(Role::Generator)).then_some(&settings.model);
        for name in [&settings.embedder, &settings.reranker, &settings.entailment].into_iter().chain(here) {
            ensure!(
                name.is_empty() || BaseModel::is_at_hand(name, &self.environment.hub),
                "the files of the model `{name}` are gone; put them back, or run `ragwell fetch`"
            );
        }
        for (modality, hash) in self.environment.tuned_bases(&self.store, call)? {
            let Some(id) = self.store.live_adapter(&hash)?.filter(|_| modality == Modality::Text) else { continue };
            let metadata = self.environment.adapter_path(&id).metadata().ok();
            let stamp = (id.clone(), metadata.and_then(|file| Some((file.len(), file.modified().ok()?))));
            if self.last_read.as_ref().is_none_or(|(known, _)| *known != stamp) {
                let loaded = self.environment.load_adapter(&id, &*self.environment.base(call)?);
                self.last_read = Some((stamp, loaded.err().map(|error| format!("{error:#}"))));
            }
            if let Some((_, Some(fault))) = &self.last_read {
                bail!("{fault}");
            }
        }
        Ok(())
    }
}
