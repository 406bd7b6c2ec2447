//! The data folder: its database, its uploads and its adapters' files.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ragwell_store::Store;
use ragwell_weights::adapter::{Adapter, Schooling};
use ragwell_weights::adapter_files;
use ragwell_weights::base::BaseModel;

#[derive(Clone)]
pub struct DataDir {
    path: PathBuf,
    /// The threads that build vector indexes.
    threads: usize,
}

impl DataDir {
    pub fn new(path: PathBuf, threads: usize) -> Self {
        Self { path, threads }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Opens a new connection to the database.
    pub fn store(&self) -> Result<Store> {
        let mut store = Store::open(&self.path)?;
        store.threads = self.threads;
        Ok(store)
    }

    /// The folder for the files that arrive over HTTP, as the library spells it.
    pub fn uploads(&self) -> Result<PathBuf> {
        Ok(self.path.canonicalize()?.join(ragwell_store::UPLOADS))
    }

    pub fn adapter_path(&self, id: &str) -> PathBuf {
        self.path.join("adapters").join(format!("{id}.safetensors"))
    }

    /// The file of the adapter as it was halfway through its last stage.
    pub fn halfway_path(&self, id: &str) -> PathBuf {
        self.adapter_path(&format!("{id}.halfway"))
    }

    pub fn load_adapter(&self, id: &str, base: &BaseModel) -> Result<Adapter> {
        let path = self.adapter_path(id);
        let adapter = adapter_files::load(&path, base)?;
        ensure!(
            adapter.id(&base.hash) == id,
            "{} no longer holds the weights of adapter {id}; restore it, or run `ragwell adapters rollback`",
            path.display()
        );
        Ok(adapter)
    }

    pub fn schooling(&self, id: &str) -> Result<Schooling> {
        adapter_files::load_schooling(&self.adapter_path(id))
    }

    /// Returns the adapter's id.
    pub fn save_adapter(&self, adapter: &Adapter, base: &BaseModel) -> Result<String> {
        let id = adapter.id(&base.hash);
        adapter_files::save(adapter, base, &self.adapter_path(&id))?;
        Ok(id)
    }
}
