//! Backups of a data folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use ragwell_store::Store;
use ragwell_team::daemon_socket;
use ragwell_team::resources::data_dir::DataDir;
use schemars::JsonSchema;
use serde::Serialize;

use super::error::{Error, Result};
use super::handle::Ragwell;

/// What a backup has filled a data folder with.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Restored {
    /// The number of documents.
    pub documents: usize,
    /// The number of adapters.
    pub adapters: usize,
    /// The folder that now holds the library that was there before, if there was one.
    pub replaced: Option<PathBuf>,
}

impl Ragwell {
    /// Writes the library, its adapters, its uploads and its settings to one file outside the data folder.
    pub fn back_up(&self, file: impl AsRef<Path>) -> Result<()> {
        write_backup(&self.actors().resources.data, file.as_ref()).map_err(Error::new)
    }
}

/// Fills an empty data folder from a backup. With `replace`, a library that is there moves into a folder beside it.
pub fn restore(file: impl AsRef<Path>, data_dir: impl AsRef<Path>, replace: bool) -> Result<Restored> {
    read_backup(file.as_ref(), data_dir.as_ref(), replace).map_err(Error::new)
}

fn write_backup(data: &DataDir, file: &Path) -> anyhow::Result<()> {
    ensure!(
        !is_inside(&std::path::absolute(file)?, data.path()),
        "a backup inside the data folder would be lost with it; name a file elsewhere"
    );
    data.store()?.back_up(file).with_context(|| format!("cannot write the backup {}", file.display()))
}

/// The file need not exist yet.
fn is_inside(file: &Path, folder: &Path) -> bool {
    let Some(Ok(parent)) = file.parent().map(Path::canonicalize) else { return false };
    folder.canonicalize().is_ok_and(|folder| parent.starts_with(folder))
}

fn read_backup(file: &Path, data_dir: &Path, replace: bool) -> anyhow::Result<Restored> {
    ensure!(daemon_socket::dial(data_dir)?.is_none(), "a daemon is running on {}; stop it first", data_dir.display());
    let (store, replaced) =
        Store::restore(file, data_dir, replace).with_context(|| format!("cannot restore {}", file.display()))?;
    let documents = store.documents()?.len();
    let adapters = store.adapters()?.len();
    Ok(Restored { documents, adapters, replaced })
}
