//! Listing, switching, exporting and importing adapters.

use std::path::Path;

use ragwell_team::registry::{Adapters, Export, Import, Manage};

use super::error::Result;
use super::handle::Ragwell;

impl Ragwell {
    /// Every adapter, and which is live.
    pub fn adapters(&self) -> Result<Adapters> {
        self.send(&self.actors().registry, Manage::List)
    }

    /// Makes an adapter live without the gate. `base` is the model without one.
    pub fn use_adapter(&self, id: &str) -> Result<Adapters> {
        self.send(&self.actors().registry, Manage::Use(id.into()))
    }

    /// Goes back to what was live before the last change.
    pub fn roll_back(&self) -> Result<Adapters> {
        self.send(&self.actors().registry, Manage::RollBack)
    }

    /// Writes an adapter, or the live one for `None`, as a `.gguf` file, a `.safetensors` file, or else a PEFT folder.
    pub fn export_adapter(&self, id: Option<&str>, path: impl AsRef<Path>) -> Result<()> {
        let export = Export { name: id.map(Into::into), path: path.as_ref().into(), merged: false };
        self.send(&self.actors().registry, export)
    }

    /// Writes a folder for `ollama create`: the model with the adapter in its weights, and a Modelfile.
    pub fn export_merged(&self, id: Option<&str>, folder: impl AsRef<Path>) -> Result<()> {
        let export = Export { name: id.map(Into::into), path: folder.as_ref().into(), merged: true };
        self.send(&self.actors().registry, export)
    }

    /// Reads a PEFT folder or an exported `.safetensors` file, and returns the adapter's id. It does not go live.
    pub fn import_adapter(&self, path: impl AsRef<Path>) -> Result<String> {
        self.send(&self.actors().registry, Import(path.as_ref().into()))
    }
}
