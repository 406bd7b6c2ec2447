//! The second step of adding: which collection each file is in, and which stored files have gone.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ragwell_documents::{Format, Found, spellings};
use ragwell_store::{FileRecord, Followed, Store};

use super::candidate::{Arrival, Candidate};
use super::disk::{has_gone, identity};
use super::listing::Listing;
use super::off_limits::limit_pictures;
use super::places::Places;
use super::report::{AddReport, FileProblem};
use super::tracking::Tracker;

/// Returns the files to bring up to date, and leaves the stored ones that are to go in `tracker.gone`.
pub fn survey(
    store: &Store,
    paths: &[PathBuf],
    listing: Listing,
    tracker: &mut Tracker,
    report: &mut AddReport,
) -> Result<Vec<Candidate>> {
    let Listing { mut files, others } = listing;
    // Folders come before any file is given a collection, since a person may be naming another for the folder.
    for folder in paths.iter().filter(|path| path.is_dir()) {
        survey_folder(store, folder, tracker, report)?;
    }
    tracker.places = Places::load(store)?;
    for file in &mut files {
        tracker.trace_by_name(file)?;
    }
    for file in files.extract_if(.., |file| file.arrival == Arrival::Removed) {
        report.skipped.push(FileProblem::removed(&file.record.source));
    }
    if files.iter().any(|file| file.format == Format::Html) {
        limit_pictures(store, &mut files, &others, &tracker.places)?;
    }
    let mut wanted: HashSet<String> = files.iter().map(|file| file.record.source.clone()).collect();
    for found in others {
        if let Some(failed) = pass_over(store, found, tracker, report)? {
            wanted.insert(failed);
        }
    }
    if tracker.watching {
        for folder in paths.iter().filter(|path| path.is_dir()) {
            tracker.watch_removed(folder)?;
        }
    }
    tracker.gone.retain(|source| !wanted.contains(source));
    Ok(files)
}

/// The stored files under `path`, however it is spelled.
pub fn stored_files(store: &Store, path: &Path) -> Result<Vec<FileRecord>> {
    let mut files = Vec::new();
    for spelling in spellings(path) {
        files.extend(store.files_under(&spelling.to_string_lossy())?);
    }
    Ok(files)
}

/// A folder that is itself missing may only be unmounted, so it is not surveyed, and its documents stay.
fn survey_folder(store: &Store, folder: &Path, tracker: &mut Tracker, report: &mut AddReport) -> Result<()> {
    let real = folder.canonicalize()?;
    let source = real.to_string_lossy().into_owned();
    let inode = folder.metadata()?.ino() as i64;
    let known = store.folder(&source)?;
    // Where a disk was, its mount point is left: empty, and another folder than before.
    let is_bare_mount_point = known.as_ref().is_some_and(|known| known.inode != inode)
        && folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    let mut away = 0;
    for file in stored_files(store, folder)?.into_iter().filter(|file| has_gone(&file.source)) {
        if is_bare_mount_point || !tracker.mounts.has(file.mount.as_ref()) {
            away += 1;
        } else {
            tracker.gone.insert(file.source);
        }
    }
    if away > 0 {
        let reason = format!(
            "the disk of {away} of its files seems not to be mounted, so they are kept; mount it, or `ragwell remove` them"
        );
        report.failed.push(FileProblem::new(&real, reason));
    }
    if let Some(name) = tracker.collection {
        store.move_folders_under(&source, name)?;
    }
    let collection = tracker.collection.unwrap_or(tracker.places.collection_at(&real)).into();
    let followed = Followed { source, inode, identity: identity(&real), collection };
    if known.as_ref() != Some(&followed) && !is_bare_mount_point {
        store.put_folder(&followed)?;
    }
    Ok(())
}

/// Reports an entry that is no file to read. Returns its path if it is recorded as failed.
fn pass_over(store: &Store, found: Found, tracker: &mut Tracker, report: &mut AddReport) -> Result<Option<String>> {
    let source = found.path().to_string_lossy().into_owned();
    let known = store.file(&source)?;
    let has_document = store.document_hash(&source)?.is_some();
    if tracker.watching && known.is_none() && tracker.places.leaves_out(source.as_ref()) {
        report.skipped.push(FileProblem::removed(&source));
        return Ok(None);
    }
    match found {
        Found::Ignored(path, reason) => {
            tracker.gone.extend(store.files_under(&source)?.into_iter().map(|file| file.source));
            report.skipped.push(FileProblem::new(path, reason));
        }
        Found::Skipped(path, reason) => {
            if known.is_some() && !has_document {
                tracker.gone.insert(source);
            }
            report.skipped.push(FileProblem::new(path, reason));
        }
        Found::Failed(path, reason) => {
            report.failed.push(FileProblem::new(&path, reason.as_str()));
            if path.symlink_metadata().is_ok() && !has_document {
                let record = failed_record(store, &path, reason, tracker)?;
                if known.as_ref() != Some(&record) {
                    store.put_file(&record, None)?;
                }
                return Ok(Some(source));
            }
        }
        Found::File(..) => {}
    }
    Ok(None)
}

/// The record of a path that could not be looked at. It keeps the collection that the path had.
fn failed_record(store: &Store, path: &Path, reason: String, tracker: &Tracker) -> Result<FileRecord> {
    let source = path.to_string_lossy().into_owned();
    let former_collection = match store.trace_at(&source)? {
        Some(trace) => trace.collection,
        None => tracker.places.collection_at(path).into(),
    };
    Ok(FileRecord {
        source,
        collection: tracker.collection.map_or(former_collection, String::from),
        mount: tracker.mounts.holding(path).to_string_lossy().into(),
        problem: Some(reason),
        failed: true,
        ..FileRecord::default()
    })
}
