//! What the Ingestor says of files.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use ragwell_documents::Gap;
use ragwell_store::{DAYS_SET_ASIDE, FileRecord, Store};
use serde::{Deserialize, Serialize};

/// What became of each file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AddReport {
    /// Files that were new.
    pub added: usize,
    /// Files whose text had changed.
    pub updated: usize,
    /// Files that were already stored as they are.
    pub unchanged: usize,
    /// Stored files that are now gone from their folder, ignored, or empty.
    pub removed: usize,
    /// Files that hold nothing to index.
    pub skipped: Vec<FileProblem>,
    /// Files that could not be read. What was stored of them stays.
    pub failed: Vec<FileProblem>,
    /// Pages and attachments that were not read.
    pub unread: Vec<Unread>,
}

/// A file that was not indexed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileProblem {
    /// The file's path.
    pub path: String,
    /// The cause, and what to do about it.
    pub reason: String,
}

/// A document in the library.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoredDocument {
    /// The file's path.
    pub source: String,
    /// The passages that it was cut into.
    pub chunks: usize,
    /// The collection that it is in.
    pub collection: String,
}

/// A page or an attachment that is missing from the library.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unread {
    /// The file's path.
    pub path: String,
    /// The page, where the format has pages.
    pub page: Option<u32>,
    /// The cause, and what to do about it.
    pub reason: String,
}

/// What the library holds, and what it lacks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Inventory {
    /// In name order.
    pub documents: Vec<StoredDocument>,
    /// Files that could not be read when they were last added.
    pub failed: Vec<FileProblem>,
    /// Pages and attachments that were not read.
    pub unread: Vec<Unread>,
    /// Documents that have gone, and whose corrections, pins, reviews and history wait for them.
    pub set_aside: Vec<FileProblem>,
}

impl Inventory {
    pub(crate) fn of(store: &Store) -> Result<Self> {
        let _snapshot = store.snapshot()?;
        let (mut inventory, sizes) = (Self::default(), HashMap::<_, _>::from_iter(store.documents()?));
        for file in store.files_under("/")? {
            inventory.unread.extend(unread(&file)?);
            let FileRecord { source, collection, problem, failed, .. } = file;
            inventory.failed.extend(problem.filter(|_| failed).map(|reason| FileProblem::new(source.as_ref(), reason)));
            if let Some(&chunks) = sizes.get(&source) {
                inventory.documents.push(StoredDocument { source, chunks: chunks as usize, collection });
            }
        }
        for trace in store.departed_under("/")?.into_iter().filter(|trace| !trace.removed && trace.bytes.is_some()) {
            let days_away = (ragwell_store::now() - trace.gone_at.unwrap_or_default()) / (24 * 3600);
            let days_left = (DAYS_SET_ASIDE - days_away).max(0);
            let reason = format!("it has gone; what people made of it is kept for {days_left} more days");
            inventory.set_aside.push(FileProblem::new(trace.source.as_ref(), reason));
        }
        Ok(inventory)
    }
}

impl FileProblem {
    pub(super) fn new(path: &Path, reason: String) -> Self {
        Self { path: path.to_string_lossy().into(), reason }
    }

    pub(super) fn removed(path: &Path) -> Self {
        Self::new(path, "it was removed; `ragwell add` brings it back".into())
    }
}

pub fn unread(file: &FileRecord) -> Result<Vec<Unread>> {
    let gaps: Vec<Gap> = if file.gaps.is_empty() { Vec::new() } else { serde_json::from_str(&file.gaps)? };
    // A failed file's own reason says all that a gap without a page would.
    let gaps = gaps.into_iter().filter(|gap| gap.page.is_some() || !file.failed);
    Ok(gaps.map(|Gap { page, reason, .. }| Unread { path: file.source.clone(), page, reason }).collect())
}
