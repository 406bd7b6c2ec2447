//! Whether the files that answers depend on are still as they were when they were loaded.

use std::time::SystemTime;

use anyhow::{Result, bail, ensure};
use ragwell_cluster::Role;
use ragwell_core::{Call, Modality};
use ragwell_store::Store;
use ragwell_weights::base::BaseModel;

use crate::resources::chat_model::ChatModels;
use crate::resources::data_dir::DataDir;
use crate::wiring::Resources;

/// An adapter's id, with its file's size and time.
type Stamp = (String, Option<(u64, SystemTime)>);

pub struct FileCheck {
    /// The models that this machine needs in order to answer.
    needed: Vec<String>,
    models: ChatModels,
    data: DataDir,
    store: Store,
    /// The live adapter's file when it was last read, and what was wrong with it.
    last_read: Option<(Stamp, Option<String>)>,
}

impl FileCheck {
    pub fn new(resources: &Resources) -> Result<Self> {
        let Resources { encoders, models, data, cluster, .. } = resources;
        let mut needed = vec![encoders.embedder.clone()];
        needed.extend(encoders.reranker.clone());
        needed.extend(encoders.entailment.clone());
        if !cluster.spreads(Role::Generator) {
            needed.push(models.text.settings.name.clone());
        }
        Ok(Self { needed, models: models.clone(), data: data.clone(), store: data.store()?, last_read: None })
    }

    /// Fails if a model or the live adapter could not be loaded again. It costs little while nothing has changed.
    pub fn run(&mut self, call: &Call) -> Result<()> {
        for name in &self.needed {
            ensure!(
                BaseModel::is_at_hand(name, &self.models.text.hub),
                "the files of the model `{name}` are gone; put them back, or run `ragwell fetch`"
            );
        }
        for (modality, hash) in self.models.tuned_bases(&self.store, call)? {
            if modality == Modality::Text
                && let Some(id) = self.store.live_adapter(&hash)?
            {
                self.check_adapter(id, call)?;
            }
        }
        Ok(())
    }

    fn check_adapter(&mut self, id: String, call: &Call) -> Result<()> {
        let metadata = self.data.adapter_path(&id).metadata().ok();
        let stamp = (id.clone(), metadata.and_then(|file| Some((file.len(), file.modified().ok()?))));
        if self.last_read.as_ref().is_none_or(|(known, _)| *known != stamp) {
            let loaded = self.data.load_adapter(&id, &*self.models.text.base(call)?);
            self.last_read = Some((stamp, loaded.err().map(|error| format!("{error:#}"))));
        }
        if let Some((_, Some(fault))) = &self.last_read {
            bail!("{fault}");
        }
        Ok(())
    }
}
