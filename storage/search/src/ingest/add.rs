//! One pass over files and folders, from listing them to building the index.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ragwell_core::{Call, Request, collection_name};
use ragwell_documents::{Mounts, spellings};
use ragwell_store::Store;
use serde::{Deserialize, Serialize};

use super::candidate::Candidate;
use super::disk::has_gone;
use super::indexer::Indexer;
use super::parts::Parts;
use super::report::{AddReport, FileProblem};
use super::tracking::Tracker;
use super::{listing, pass, removal, survey};
use crate::index::build_index;

/// Adds files and folders. Adding a folder again also sets aside its files that are gone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Add {
    pub paths: Vec<PathBuf>,
    /// Without a collection, a file stays in its own, and a new one joins its folder's.
    pub collection: Option<String>,
    /// Set for each of a watcher's passes but the first. A failed file is not tried again until it changes, and what a
    /// person has removed stays out. A pass that takes long leaves the rest to the next.
    pub watching: bool,
    /// Set for an upload. No document is set aside, even if its file now holds no text, and a backlog of pictures is
    /// left to the next pass.
    pub keeping: bool,
}

impl Request for Add {
    type Reply = AddReport;
}

/// Brings the text of the files up to date. Their pictures get their vectors from `embed_pictures`.
pub fn add(order: Add, mounts: &Mounts, parts: &Parts, call: &Call) -> Result<AddReport> {
    let Add { mut paths, collection, watching, keeping } = order;
    let store = parts.store;
    let collection = match collection {
        Some(typed) => Some(collection_name(&typed)?),
        None => None,
    };
    let missing = if watching { take_missing(store, &mut paths)? } else { Vec::new() };

    let mut report = AddReport::default();
    let listing = listing::list(&paths, mounts, parts, call)?;
    let mut tracker = Tracker::new(store, mounts, collection.as_deref(), watching, call)?;
    let files = survey::survey(store, &paths, listing, &mut tracker, &mut report)?;
    tracker.gone.extend(deleted_files(store, &missing, mounts)?);

    let indexer = Indexer::new(parts, &tracker, call);
    if !watching {
        if !files.is_empty() {
            // A changed embedder is reported even if no file has changed.
            indexer.embedder()?;
        }
        follow_named_paths(store, &paths, &files)?;
    }
    let emptied = pass::run(store, &indexer, files, watching, &mut report);
    drop(indexer);

    // Whatever became of the other files, the text of those that have gone answers no more.
    if !keeping && !call.switch().is_cancelled() {
        let mut gone = tracker.gone;
        if let Ok(emptied) = &emptied {
            gone.extend(emptied.iter().cloned());
        }
        report.removed += removal::set_aside(&gone, parts, call)?;
    }
    emptied?;

    report_missing(store, &missing, &mut report)?;
    if report.updated > 0 {
        let fate = "rest on passages that have changed, and are not used; see `ragwell corrections` and `ragwell pins`";
        removal::note_dependents(store.flagged()?, fate, call)?;
    }
    removal::expire(parts, call)?;
    build_index(store, call)?;
    Ok(report)
}

/// Takes the paths that a watcher cannot look at out of `paths`, and returns those of them that are missing.
fn take_missing(store: &Store, paths: &mut Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let left_out: HashSet<PathBuf> = store.left_out()?.into_iter().map(|one| one.source.into()).collect();
    paths.retain(|path| !left_out.contains(path));
    let mut missing = Vec::new();
    for path in paths.iter() {
        // A path that was never there is an error, for the survey to report.
        if path.symlink_metadata().is_err() && is_known(store, path)? {
            missing.push(path.clone());
        }
    }
    let is_missing: HashSet<&PathBuf> = missing.iter().collect();
    paths.retain(|path| !is_missing.contains(path));
    Ok(missing)
}

fn is_known(store: &Store, path: &Path) -> Result<bool> {
    for spelling in spellings(path) {
        let source = spelling.to_string_lossy();
        if store.folder(&source)?.is_some() || store.trace_at(&source)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A missing file that was added by name has been deleted if its folder and its disk are still there.
fn deleted_files(store: &Store, missing: &[PathBuf], mounts: &Mounts) -> Result<Vec<String>> {
    let mut deleted = Vec::new();
    for path in missing.iter().flat_map(|path| spellings(path)) {
        if path.parent().is_some_and(Path::is_dir)
            && let Some(file) = store.file(&path.to_string_lossy())?
            && has_gone(&file.source)
            && mounts.has(file.mount.as_ref())
        {
            deleted.push(file.source);
        }
    }
    Ok(deleted)
}

/// A path that a person names is no longer left out, and a file that is named is followed from now on.
fn follow_named_paths(store: &Store, paths: &[PathBuf], files: &[Candidate]) -> Result<()> {
    let named: HashSet<PathBuf> = paths.iter().flat_map(|path| spellings(path)).collect();
    for path in &named {
        store.let_in(&path.to_string_lossy())?;
    }
    let mut named_files = Vec::new();
    for Candidate { record, .. } in files {
        if named.contains(Path::new(&record.source)) {
            named_files.push((record.source.as_str(), record.collection.as_str()));
        }
    }
    store.put_named_files(&named_files)
}

fn report_missing(store: &Store, missing: &[PathBuf], report: &mut AddReport) -> Result<()> {
    for path in missing {
        if !survey::stored_files(store, path)?.is_empty() {
            let reason = "it is missing, so its documents are kept; mount its disk, or `ragwell remove` it";
            report.failed.push(FileProblem::new(path, reason));
        }
    }
    Ok(())
}
