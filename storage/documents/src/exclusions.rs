//! Tells whether a file that a document points to is meant to stay out of the library.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use ignore::gitignore::Gitignore;

use crate::discovery::{excluding_file, ignore_rules};
use crate::spellings;

pub struct Exclusions<'a> {
    /// The folder that the document is in.
    home: &'a Path,
    off_limits: &'a [PathBuf],
    /// `off_limits` as given and with links resolved. Most documents point to no file, and never need it.
    resolved: OnceCell<HashSet<PathBuf>>,
    /// The ignore rules of each folder that has been looked at.
    rules: HashMap<PathBuf, Gitignore>,
}

impl<'a> Exclusions<'a> {
    pub fn new(home: &'a Path, off_limits: &'a [PathBuf]) -> Self {
        Self { home, off_limits, resolved: OnceCell::new(), rules: HashMap::new() }
    }

    /// Fails with the reason if the file is excluded under this name, or under one with links resolved.
    pub fn check(&mut self, path: &Path) -> Result<()> {
        let homes = spellings(self.home);
        for spelling in spellings(path) {
            ensure!(
                !self.is_off_limits(&spelling),
                "its file is in another collection, or was removed; add it to this collection"
            );
            self.check_ignore_files(&spelling, &homes)?;
        }
        Ok(())
    }

    fn is_off_limits(&self, path: &Path) -> bool {
        let resolved = self.resolved.get_or_init(|| {
            let real = self.off_limits.iter().filter_map(|limit| limit.canonicalize().ok());
            self.off_limits.iter().cloned().chain(real).collect()
        });
        path.ancestors().any(|ancestor| resolved.contains(ancestor))
    }

    /// As in git, nothing in an excluded folder can be included again.
    fn check_ignore_files(&mut self, path: &Path, homes: &[PathBuf]) -> Result<()> {
        for folder in path.ancestors().skip(1) {
            if !self.rules.contains_key(folder) {
                let rules = ignore_rules(folder)
                    .map_err(|error| anyhow!("an ignore file cannot be used ({error}); correct it"))?;
                self.rules.insert(folder.to_owned(), rules);
            }
        }
        for (height, entry) in path.ancestors().enumerate() {
            // The document was added in spite of any rule that excludes a folder around it.
            if homes.iter().any(|home| home.starts_with(entry)) {
                break;
            }
            let nearest_first = entry.ancestors().skip(1).filter_map(|folder| self.rules.get(folder));
            if let Some(file) = excluding_file(nearest_first, entry, height > 0) {
                bail!("{file} excludes it; change that file if the picture belongs in the library");
            }
        }
        Ok(())
    }
}
