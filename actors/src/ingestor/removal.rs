//! The two ways out of the library: a file that goes is set aside, and one that a person removes is erased.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ragwell_documents::spellings;
use ragwell_store::{DAYS_SET_ASIDE, Dependents, LeftOut, Trace};
use ragwell_task::Invalid;
use serde::{Deserialize, Serialize};

use super::Ingestor;
use super::disk::identity;
use crate::supervision::{Call, Handle, Request};
use crate::{Progress, improver, retirement};

/// In a note; the rest are counted.
const FILES_NAMED: usize = 5;

/// Replies with the number of documents.
#[derive(Serialize, Deserialize)]
pub struct Remove(pub Vec<PathBuf>);

impl Request for Remove {
    type Reply = usize;
}

fn named(sources: &[String]) -> String {
    let names = sources[..sources.len().min(FILES_NAMED)].join(", ");
    match sources.len().saturating_sub(FILES_NAMED) {
        0 => names,
        others => format!("{names} and {others} more"),
    }
}

pub(super) fn note_dependents(Dependents { corrections, pins }: Dependents, fate: &str, call: &Call) -> Result<()> {
    if corrections + pins == 0 {
        return Ok(());
    }
    call.report(Progress::Note(format!("corrections ({corrections}) and pins ({pins}) {fate}")))
}

impl Ingestor {
    /// Returns how many of the files had a document.
    pub(super) fn set_aside(&self, files: &BTreeSet<String>, call: &Call) -> Result<usize> {
        let mut stored = Vec::new();
        let mut documents = Vec::new();
        for source in files {
            stored.extend(self.store.file(source)?.map(|file| file.source));
            documents.extend(self.store.document_hash(source)?.map(|_| source.clone()));
        }
        self.store.set_documents_aside(&stored)?;
        if !documents.is_empty() {
            self.environment.sweep_features(&self.store)?;
            call.report(Progress::Note(format!(
                "gone, emptied or ignored, and no longer searched: {}; their corrections, pins, reviews and history are \
                 set aside for {DAYS_SET_ASIDE} days in case they return, unless `ragwell remove` deletes them sooner",
                named(&documents)
            )))?;
        }
        Ok(documents.len())
    }

    pub(super) fn expire(&self, call: &Call) -> Result<()> {
        let erased = self.store.expire_departed()?;
        if erased.is_empty() {
            return Ok(());
        }
        improver::clear_run(&self.environment, &self.store, call)?;
        call.report(Progress::Note(format!(
            "away for {DAYS_SET_ASIDE} days: {}; their corrections, pins, reviews and history are deleted",
            named(&erased)
        )))
    }

    /// The files under the path that the library has, or that it waits for.
    fn removable(&self, path: &Path) -> Result<Vec<Trace>> {
        let mut found = Vec::new();
        if !path.as_os_str().is_empty() {
            for spelling in spellings(path) {
                found.extend(
                    self.store.traces_under(&spelling.to_string_lossy())?.into_iter().filter(|trace| !trace.removed),
                );
            }
        }
        let message =
            format!("`{}` is not in the library, so nothing was removed; `ragwell docs` lists what is", path.display());
        ensure!(!found.is_empty(), Invalid(message));
        Ok(found)
    }

    fn erase(&self, sources: &[String], call: &Call) -> Result<()> {
        let deleted = self.store.remove_documents(sources);
        // It may also fail in its clean-up, when the documents are gone.
        if self.store.file(&sources[0])?.is_none() {
            improver::clear_run(&self.environment, &self.store, call)?;
            self.environment.sweep_features(&self.store)?;
        }
        note_dependents(deleted?, "were deleted with their documents", call)
    }
}

impl Handle<Remove> for Ingestor {
    fn handle(&mut self, Remove(paths): Remove, call: &Call) -> Result<usize> {
        let mut sources = BTreeSet::new();
        let mut documents = BTreeSet::new();
        for path in &paths {
            for Trace { source, bytes, .. } in self.removable(path)? {
                if bytes.is_some() || self.store.document_hash(&source)?.is_some() {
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
            self.store.leave_out(&LeftOut { source: path.to_string_lossy().into(), identity: identity(&path) })?;
        }
        // An upload has no other owner, and nothing of it may stay.
        let uploads_folder = self.environment.uploads()?;
        let uploads = Vec::from_iter(sources.iter().filter(|source| Path::new(source).starts_with(&uploads_folder)));
        for upload in uploads.iter().filter(|upload| Path::new(upload).exists()) {
            std::fs::remove_file(upload)?;
        }
        if documents.is_empty() {
            self.store.remove_documents(&sources)?;
        } else {
            retirement::noting_changes(&self.store, call, || self.erase(&sources, call))?;
        }
        // Nor is the same text, found in a folder later, taken for it.
        let gone_at = Some(ragwell_store::now());
        let blank = |source: &&String| Trace { source: source.to_string(), removed: true, gone_at, ..Trace::default() };
        self.store.put_departed(&Vec::from_iter(uploads.iter().map(blank)))?;
        self.build_index(call)?;
        Ok(documents.len())
    }
}
