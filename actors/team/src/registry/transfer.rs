//! Writes an adapter out for other tools, and reads one in.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ragwell_core::{Call, Modality, Request};
use ragwell_store::{AdapterRecord, Standing};
use ragwell_supervision::Handle;
use ragwell_weights::{adapter_files, gguf, ollama};
use serde::{Deserialize, Serialize};

use super::actor::Registry;

#[derive(Serialize, Deserialize)]
pub struct Export {
    pub name: Option<String>,
    pub path: PathBuf,
    /// The whole model with the adapter in its weights, for Ollama.
    pub merged: bool,
}

/// Replies with the adapter's id.
#[derive(Serialize, Deserialize)]
pub struct Import(pub PathBuf);

impl Request for Export {
    type Reply = ();
}

impl Request for Import {
    type Reply = String;
}

impl Handle<Export> for Registry {
    fn handle(&mut self, Export { name, path, merged }: Export, call: &Call) -> Result<()> {
        ensure!(
            !self.store.adapters()?.iter().any(|adapter| path.as_os_str() == adapter.id.as_str()),
            "{} is an adapter's id; after it, name the file or folder to write",
            path.display()
        );
        let adapter_set = self.find(name, call)?;
        let (id, base) = self
            .single(&adapter_set, call)?
            .context("the base model has no adapter to export; name one from `ragwell adapters list`")?;
        let adapter = self.parts.data.load_adapter(&id, &base)?;
        if merged {
            ensure!(
                !adapter.architecture().has_vision,
                "Ollama's folder would lack the vision encoder; leave out --merged to get a GGUF adapter or a PEFT folder"
            );
            let progress = |done, total| call.count("merging the adapter", done, total);
            return ollama::write(
                base.trainable()?,
                &adapter,
                self.parts.models.text.settings.quantization,
                self.parts.models.text.settings.context_tokens,
                &path,
                &progress,
            );
        }
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "gguf" => gguf::write_adapter(&adapter, &path),
            "safetensors" => adapter_files::save(&adapter, &base, &path),
            _ => adapter_files::save_folder(&adapter, &base, &path),
        }
    }
}

impl Handle<Import> for Registry {
    fn handle(&mut self, Import(path): Import, call: &Call) -> Result<String> {
        let modality = if adapter_files::is_for_vision(&path)? { Modality::Image } else { Modality::Text };
        let base = self.parts.models.of(modality, call)?.base(call)?;
        let id = self.parts.data.save_adapter(&adapter_files::load(&path, &base)?, &base)?;
        self.store.add_adapter(&AdapterRecord {
            id: id.clone(),
            base_hash: base.hash.clone(),
            base_name: base.name.clone(),
            parent: None,
            rival: None,
            run: None,
            standing: Standing::Imported,
            reason: format!("imported from {}", path.display()),
        })?;
        Ok(id)
    }
}
