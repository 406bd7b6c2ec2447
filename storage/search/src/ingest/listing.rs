//! The first step of adding: which files there are.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ragwell_core::Call;
use ragwell_documents::{Format, Found, Mounts, spellings};

use super::candidate::Candidate;
use super::parts::Parts;
use super::renames::follow_renames;

/// What lies under the paths of one pass.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<Candidate>,
    /// The entries that are no files to read.
    pub others: Vec<Found>,
}

/// Whether there is a reader for a file of this name.
pub fn is_readable(path: &Path) -> bool {
    Format::of(path).is_ok()
}

/// Finds the files, and follows the renames of folders that they show.
pub fn list(paths: &[PathBuf], mounts: &Mounts, parts: &Parts, call: &Call) -> Result<Listing> {
    let mut listing = Listing::default();
    let mut first_names = HashMap::<PathBuf, PathBuf>::new();
    for found in paths.iter().flat_map(|path| discover(path, parts.data_dir)) {
        let Found::File(path, format) = found else {
            listing.others.push(found);
            continue;
        };
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        match first_names.get(&real) {
            Some(first) if *first == path => {}
            Some(first) => {
                let reason = format!("it is the same file as {}", first.display());
                listing.others.push(Found::Ignored(path, reason));
            }
            None => {
                listing.files.push(Candidate::at(&path, format, mounts.holding(&real), parts)?);
                first_names.insert(real, path);
            }
        }
    }
    let new_files = listing.files.iter().filter(|file| file.known.is_none());
    let new_paths: Vec<&Path> = new_files.map(|file| Path::new(&file.record.source)).collect();
    follow_renames(parts.store, &new_paths, call)?;
    Ok(listing)
}

/// Everything under `path`, without the data folder if that lies inside.
fn discover(path: &Path, data_dir: &Path) -> Vec<Found> {
    let mut found = ragwell_documents::discover(path);
    if let Ok(data_dir) = data_dir.canonicalize()
        && !spellings(path).iter().any(|path| path.starts_with(&data_dir))
    {
        found.retain(|entry| !entry.path().starts_with(&data_dir));
    }
    found
}
