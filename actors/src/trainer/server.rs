//! Lets the Generator sample for the trainer.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use ragwell_task::sampling::{Drawn, Sampler};
use ragwell_training::rollout::Server;
use ragwell_weights::adapter::Adapter;
use ragwell_weights::gguf;
use tempfile::TempDir;

use crate::Environment;
use crate::generator::{Generator, Sample};
use crate::supervision::{Address, Call, Cancel};

pub struct ThroughGenerator {
    environment: Arc<Environment>,
    generator: Address<Generator>,
    /// Holds the adapter of this id as a GGUF file.
    exported: Option<(TempDir, String)>,
}

impl ThroughGenerator {
    pub fn new(environment: Arc<Environment>, generator: Address<Generator>) -> Self {
        Self { environment, generator, exported: None }
    }
}

impl Server for ThroughGenerator {
    fn set_adapter(&mut self, adapter: &Adapter) -> Result<()> {
        let (folder, id) = (self.environment.scratch_folder()?, adapter.id(""));
        gguf::write_adapter(adapter, &folder.path().join(&id))?;
        self.exported = Some((folder, id));
        Ok(())
    }

    fn sample(&mut self, prompt: &[u32], images: &[PathBuf], sampler: Sampler, seed: u64) -> Result<Vec<Drawn>> {
        let Some((folder, id)) = &self.exported else { anyhow::bail!("there is no adapter to sample with") };
        let order = Sample {
            modality: self.environment.modality,
            prompt: prompt.into(),
            images: images.into(),
            sampler,
            seed,
            adapter: id.clone(),
            folder: folder.path().into(),
        };
        // A call of its own, which Ctrl-C does not reach: the run then stops after this prompt, with a checkpoint.
        let (call, _events) = Call::new(Cancel::default(), self.environment.patience());
        self.generator.call(order, &call)
    }
}
