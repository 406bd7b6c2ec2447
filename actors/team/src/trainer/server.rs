//! Lets the Generator sample for the trainer.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use ragwell_core::sampling::{Drawn, Sampler};
use ragwell_core::{Call, Cancel, Modality};
use ragwell_supervision::Address;
use ragwell_training::rollout::Server;
use ragwell_weights::adapter::Adapter;
use ragwell_weights::gguf;
use tempfile::TempDir;

use super::parts::TrainerParts;
use crate::generator::{Generator, Sample};
use crate::resources::run_files::RunFiles;

pub struct GeneratorServer {
    generator: Address<Generator>,
    modality: Modality,
    files: RunFiles,
    timeout: Duration,
    exported: Option<Exported>,
}

/// An adapter as a GGUF file, which is named after its id.
struct Exported {
    folder: TempDir,
    id: String,
}

impl GeneratorServer {
    pub fn new(parts: &TrainerParts, modality: Modality) -> Self {
        Self {
            generator: parts.generator.clone(),
            modality,
            files: RunFiles::of(&parts.data),
            timeout: parts.settings.timeout,
            exported: None,
        }
    }
}

impl Server for GeneratorServer {
    fn set_adapter(&mut self, adapter: &Adapter) -> Result<()> {
        let folder = self.files.scratch_folder()?;
        let id = adapter.id("");
        gguf::write_adapter(adapter, &folder.path().join(&id))?;
        self.exported = Some(Exported { folder, id });
        Ok(())
    }

    fn sample(&mut self, prompt: &[u32], images: &[PathBuf], sampler: Sampler, seed: u64) -> Result<Vec<Drawn>> {
        let exported = self.exported.as_ref().context("there is no adapter to sample with")?;
        let request = Sample {
            modality: self.modality,
            prompt: prompt.into(),
            images: images.into(),
            sampler,
            seed,
            adapter: exported.id.clone(),
            folder: exported.folder.path().into(),
        };
        // Ctrl-C does not reach this call, so that the run stops after the prompt, with a checkpoint.
        let (call, _events) = Call::new(Cancel::default(), self.timeout);
        self.generator.call(request, &call)
    }
}
