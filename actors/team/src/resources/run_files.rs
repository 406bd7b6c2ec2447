//! The files of a training run: the lock that admits one run at a time, its examples and its checkpoints.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use anyhow::{Context, Result};
use ragwell_weights::files;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::data_dir::DataDir;

pub struct RunFiles {
    lock: PathBuf,
    checkpoints: PathBuf,
}

impl RunFiles {
    pub fn of(data: &DataDir) -> Self {
        Self { lock: data.path().join("train.lock"), checkpoints: data.path().join("checkpoints") }
    }

    /// `None` while a run holds the lock. The system frees it when a process dies.
    pub fn try_lock(&self) -> Result<Option<File>> {
        let file = File::create(&self.lock)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    pub fn checkpoint_path(&self, run: &str, position: usize) -> PathBuf {
        self.checkpoints.join(format!("{run}.{position}"))
    }

    fn dataset_path(&self, run: &str) -> PathBuf {
        self.checkpoints.join(format!("{run}.data"))
    }

    /// A checkpoint fits only the very examples that it was trained on, so they are kept beside it.
    pub fn save_dataset(&self, run: &str, dataset: &impl Serialize) -> Result<()> {
        files::write_bytes(&self.dataset_path(run), &serde_json::to_vec(dataset)?)
    }

    pub fn load_dataset<T: DeserializeOwned>(&self, run: &str) -> Result<Option<T>> {
        let path = self.dataset_path(run);
        if !path.exists() {
            return Ok(None);
        }
        let damaged = || format!("{} is damaged; delete its folder", path.display());
        let bytes = std::fs::read(&path).with_context(damaged)?;
        Ok(Some(serde_json::from_slice(&bytes).with_context(damaged)?))
    }

    /// The folder lies among the checkpoints, so that what a killed run leaves is deleted with them.
    pub fn scratch_folder(&self) -> Result<tempfile::TempDir> {
        std::fs::create_dir_all(&self.checkpoints)?;
        Ok(tempfile::tempdir_in(&self.checkpoints)?)
    }

    /// The caller must hold the lock.
    pub fn delete_checkpoints(&self) -> Result<()> {
        if self.checkpoints.exists() {
            std::fs::remove_dir_all(&self.checkpoints)?;
        }
        Ok(())
    }
}
