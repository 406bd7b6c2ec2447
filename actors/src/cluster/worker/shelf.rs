//! The scratch folder that is the data folder of a worker's actors, and the parcels in it.

use std::cmp::Reverse;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use ragwell_weights::files;
use tempfile::{NamedTempFile, TempDir};

use crate::cluster::letters::{ADAPTERS, FEATURES, WEIGHTS};
use crate::cluster::nats::{Bus, Depot};
use crate::vision;

const IDLE: Duration = Duration::from_secs(600);
/// The current weights, the reference's, and those that a late job still has.
const LATEST: usize = 3;

pub struct Shelf(TempDir);

impl Shelf {
    pub fn new() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("ragwell-worker-").tempdir();
        folder.map(Self).context("cannot make a scratch folder; set TMPDIR to a folder that can be written")
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn fetch(&self, parcel: &str, bus: &Bus) -> Result<()> {
        let path = files::inside(self.folder(), parcel)?;
        if File::open(&path).and_then(|file| file.set_modified(SystemTime::now())).is_ok() {
            return Ok(());
        }
        let contents = bus.get(Depot::Parcels, parcel)?.into_bytes()?;
        let attempt = || {
            std::fs::create_dir_all(path.parent().unwrap_or(self.folder()))?;
            // It is not synced, since it is of no use after a crash.
            let mut file = NamedTempFile::new_in(self.folder())?;
            file.write_all(&contents)?;
            anyhow::Ok(file.persist(&path)?)
        };
        attempt().with_context(|| format!("cannot write {}; make room there, or set TMPDIR", path.display()))?;
        self.trim(WEIGHTS, LATEST, Duration::ZERO);
        Ok(())
    }

    pub fn tidy(&self) {
        self.trim(ADAPTERS, LATEST, IDLE);
        self.trim(FEATURES, 0, IDLE);
        self.trim(vision::OF_FILES, 0, IDLE);
    }

    /// Deletes the files that have not been used for `idle`, but for the `latest`. What it cannot delete only wastes space.
    fn trim(&self, folder: &str, latest: usize, idle: Duration) {
        let entries = std::fs::read_dir(self.folder().join(folder)).into_iter().flatten().flatten();
        let mut files =
            Vec::from_iter(entries.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))));
        files.sort_by_key(|(used, _)| Reverse(*used));
        for (_, path) in files.iter().skip(latest).filter(|(used, _)| used.elapsed().is_ok_and(|age| age >= idle)) {
            let _ = std::fs::remove_file(path);
        }
    }

    pub fn clear(&self) {
        let _ = std::fs::remove_dir_all(self.folder());
    }
}
