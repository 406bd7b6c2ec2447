//! The two ways out of the library: a file that goes is set aside, and one that a person removes is erased.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ragwell_core::{Call, require};
use ragwell_documents::spellings;
use ragwell_store::{DAYS_SET_ASIDE, Dependents, LeftOut, Store, Trace};

use super::disk::identity;
use super::parts::Parts;
use crate::index::build_index;

/// A note names this many files, and counts the rest.
const FILES_NAMED: usize = 5;

/// Erases the documents under `paths`, and deletes their files if those lie in `uploads_folder`. Returns the number of
/// documents.
pub fn remove(paths: &[PathBuf], uploads_folder: &Path, parts: &Parts, call: &Call) -> Result<usize> {
    let store = parts.store;
    let mut sources = BTreeSet::new();
    let mut documents = BTreeSet::new();
    for path in paths {
        for Trace { source, bytes, .. } in removable(store, path)? {
            if bytes.is_some() || store.document_hash(&source)?.is_some() {
                documents.insert(source.clone());
            }
            sources.insert(source);
        }
    }
    let sources = Vec::from_iter(sources);
    if sources.is_empty() {
        return Ok(0);
    }
    for path in paths.iter().flat_map(|path| spellings(path)) {
        store.leave_out(&LeftOut { source: path.to_string_lossy().into(), identity: identity(&path) })?;
    }
    // An upload has no other owner, and nothing of it may stay.
    let uploads: Vec<&str> =
        sources.iter().map(String::as_str).filter(|source| Path::new(source).starts_with(uploads_folder)).collect();
    for &upload in &uploads {
        if Path::new(upload).exists() {
            std::fs::remove_file(upload)?;
        }
    }
    if documents.is_empty() {
        store.remove_documents(&sources)?;
    } else {
        parts.cleanup.noting_changes(store, call, &|| erase(&sources, parts, call))?;
    }
    blank_traces(store, &uploads)?;
    build_index(store, call)?;
    Ok(documents.len())
}

/// The files under the path that the library has, or that it waits for.
fn removable(store: &Store, path: &Path) -> Result<Vec<Trace>> {
    let mut found = Vec::new();
    if !path.as_os_str().is_empty() {
        for spelling in spellings(path) {
            found.extend(store.traces_under(&spelling.to_string_lossy())?);
        }
    }
    found.retain(|trace| !trace.removed);
    require!(
        !found.is_empty(),
        "`{}` is not in the library, so nothing was removed; `ragwell docs` lists what is",
        path.display()
    );
    Ok(found)
}

fn erase(sources: &[String], parts: &Parts, call: &Call) -> Result<()> {
    let store = parts.store;
    let deleted = store.remove_documents(sources);
    // The removal may also fail in its clean-up, when the documents are already gone.
    if store.file(&sources[0])?.is_none() {
        parts.cleanup.clear_run(store, call)?;
        parts.cleanup.sweep_features(store)?;
    }
    note_dependents(deleted?, "were deleted with their documents", call)
}

/// Forgets what the removed uploads held, so that the same text, found in a folder later, is not taken for one of them.
fn blank_traces(store: &Store, uploads: &[&str]) -> Result<()> {
    let gone_at = Some(ragwell_store::now());
    let mut traces = Vec::new();
    for &source in uploads {
        traces.push(Trace { source: source.into(), removed: true, gone_at, ..Trace::default() });
    }
    store.put_departed(&traces)
}

/// Stops searching the files that have gone. Returns how many of them had a document.
pub fn set_aside(files: &BTreeSet<String>, parts: &Parts, call: &Call) -> Result<usize> {
    let store = parts.store;
    let mut stored = Vec::new();
    let mut documents = Vec::new();
    for source in files {
        if store.file(source)?.is_some() {
            stored.push(source.clone());
        }
        if store.document_hash(source)?.is_some() {
            documents.push(source.clone());
        }
    }
    store.set_documents_aside(&stored)?;
    if !documents.is_empty() {
        parts.cleanup.sweep_features(store)?;
        call.note(format!(
            "gone, emptied or ignored, and no longer searched: {}; their corrections, pins, reviews and history are \
             set aside for {DAYS_SET_ASIDE} days in case they return, unless `ragwell remove` deletes them sooner",
            named(&documents)
        ))?;
    }
    Ok(documents.len())
}

/// Erases what was set aside for documents that have not come back in time.
pub fn expire(parts: &Parts, call: &Call) -> Result<()> {
    let erased = parts.store.expire_departed()?;
    if erased.is_empty() {
        return Ok(());
    }
    parts.cleanup.clear_run(parts.store, call)?;
    call.note(format!(
        "away for {DAYS_SET_ASIDE} days: {}; their corrections, pins, reviews and history are deleted",
        named(&erased)
    ))
}

/// Says what has become of the corrections and pins, if there are any.
pub fn note_dependents(Dependents { corrections, pins }: Dependents, fate: &str, call: &Call) -> Result<()> {
    if corrections + pins == 0 {
        return Ok(());
    }
    call.note(format!("corrections ({corrections}) and pins ({pins}) {fate}"))
}

fn named(sources: &[String]) -> String {
    let names = sources[..sources.len().min(FILES_NAMED)].join(", ");
    match sources.len().saturating_sub(FILES_NAMED) {
        0 => names,
        others => format!("{names} and {others} more"),
    }
}
