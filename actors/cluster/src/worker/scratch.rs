//! The scratch folder that is the data folder of a worker's actors, and the parcels in it.

use std::cmp::Reverse;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use ragwell_weights::files;
use tempfile::{NamedTempFile, TempDir};

use crate::job::{ADAPTERS, FEATURES, WEIGHTS};
use crate::nats::{Bucket, Connection};

/// A file that has not been used for this long may be deleted.
const IDLE: Duration = Duration::from_secs(600);
/// Three sets of weights are kept: the current ones, the reference's, and those that a late job still has.
const KEPT: usize = 3;

pub struct ScratchFolder {
    folder: TempDir,
    image_cache: &'static str,
}

impl ScratchFolder {
    pub fn new(image_cache: &'static str) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("ragwell-worker-").tempdir();
        let folder = folder.context("cannot make a scratch folder; set TMPDIR to a folder that can be written")?;
        Ok(Self { folder, image_cache })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Downloads the parcel, or marks it as used if it is here.
    pub fn fetch(&self, parcel: &str, connection: &Connection) -> Result<()> {
        let path = files::inside(self.path(), parcel)?;
        if File::open(&path).and_then(|file| file.set_modified(SystemTime::now())).is_ok() {
            return Ok(());
        }
        let contents = connection.get_object(Bucket::Parcels, parcel)?.into_bytes()?;
        self.write(&path, &contents)
            .with_context(|| format!("cannot write {}; make room there, or set TMPDIR", path.display()))?;
        self.trim(WEIGHTS, KEPT, Duration::ZERO);
        Ok(())
    }

    /// The file is not synced, since it is of no use after a crash.
    fn write(&self, path: &Path, contents: &[u8]) -> Result<()> {
        std::fs::create_dir_all(path.parent().unwrap_or(self.path()))?;
        let mut file = NamedTempFile::new_in(self.path())?;
        file.write_all(contents)?;
        file.persist(path)?;
        Ok(())
    }

    pub fn delete_unused(&self) {
        self.trim(ADAPTERS, KEPT, IDLE);
        self.trim(FEATURES, 0, IDLE);
        self.trim(self.image_cache, 0, IDLE);
    }

    /// Deletes the files that have not been used for `idle`, but for the `kept` latest.
    fn trim(&self, folder: &str, kept: usize, idle: Duration) {
        let Ok(entries) = std::fs::read_dir(self.path().join(folder)) else { return };
        let mut files = Vec::new();
        for entry in entries.flatten() {
            if let Ok(used_at) = entry.metadata().and_then(|metadata| metadata.modified()) {
                files.push((used_at, entry.path()));
            }
        }
        files.sort_by_key(|(used_at, _)| Reverse(*used_at));
        for (used_at, path) in files.into_iter().skip(kept) {
            if used_at.elapsed().is_ok_and(|age| age >= idle) {
                // A file that cannot be deleted only wastes space.
                let _ = std::fs::remove_file(path);
            }
        }
    }

    pub fn delete(&self) {
        let _ = std::fs::remove_dir_all(self.path());
    }
}
