//! A report's finished pieces of work, each in a file that is named after all that decides it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ragwell_weights::files::write_bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub struct Cells(PathBuf);

impl Cells {
    pub fn open(report: &Path) -> Result<Self> {
        let folder = report.join("cells");
        std::fs::create_dir_all(&folder)
            .with_context(|| format!("cannot write the report to {}; name another --out", report.display()))?;
        Ok(Self(folder))
    }

    /// A cell that is missing, damaged or no longer `is_valid` is made anew.
    pub fn get<T: Serialize + DeserializeOwned>(
        &self,
        kind: &str,
        key: &impl Serialize,
        is_valid: impl Fn(&T) -> bool,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let path = self.0.join(format!("{kind}-{:.16}.json", ragwell_core::digest(serde_json::to_vec(key)?)));
        let stored = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if let Some(cell) = stored.filter(is_valid) {
            return Ok(cell);
        }
        let cell = make()?;
        write_bytes(&path, &serde_json::to_vec(&cell)?)?;
        Ok(cell)
    }
}
