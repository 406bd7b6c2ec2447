//! The files of a training run: the lock that admits one at a time, its examples and its checkpoints.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use anyhow::{Context, Result};
use ragwell_weights::files;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Environment;

impl Environment {
    /// `None` while a run holds it. The system frees it when a process dies.
    pub(crate) fn try_run_lock(&self) -> Result<Option<File>> {
        let file = File::create(self.data_dir.join("train.lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    pub(crate) fn checkpoint_path(&self, run: &str, position: usize) -> PathBuf {
        self.data_dir.join("checkpoints").join(format!("{run}.{position}"))
    }

    fn dataset_path(&self, run: &str) -> PathBuf {
        self.data_dir.join("checkpoints").join(format!("{run}.data"))
    }

    /// A checkpoint fits only the very examples that it was trained on.
    pub(crate) fn save_dataset(&self, run: &str, dataset: &impl Serialize) -> Result<()> {
        files::write_bytes(&self.dataset_path(run), &serde_json::to_vec(dataset)?)
    }

    pub(crate) fn load_dataset<T: DeserializeOwned>(&self, run: &str) -> Result<Option<T>> {
        let path = self.dataset_path(run);
        let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&path)?)?);
        path.exists()
            .then(read)
            .transpose()
            .with_context(|| format!("{} is damaged; delete its folder", path.display()))
    }

    /// It lies among the checkpoints, so that what a killed run leaves is deleted with them.
    pub(crate) fn scratch_folder(&self) -> Result<tempfile::TempDir> {
        let parent = self.data_dir.join("checkpoints");
        std::fs::create_dir_all(&parent)?;
        Ok(tempfile::tempdir_in(parent)?)
    }

    /// Only with the run lock held.
    pub(crate) fn delete_checkpoints(&self) -> Result<()> {
        let folder = self.data_dir.join("checkpoints");
        Ok(if folder.exists() { std::fs::remove_dir_all(folder) } else { Ok(()) }?)
    }
}
