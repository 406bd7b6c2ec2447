//! The files of a training run: the lock that admits one at a time, and its checkpoints.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use anyhow::Result;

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
