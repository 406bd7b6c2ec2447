//! What adding says of each file.

use std::path::Path;

use anyhow::Result;
use ragwell_documents::Gap;
use ragwell_store::FileRecord;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What became of each file.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FileProblem {
    /// The file's path.
    pub path: String,
    /// The cause, and what to do about it.
    pub reason: String,
}

/// A page or an attachment that is missing from the library.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[schemars(rename = "UnreadPage")]
pub struct Unread {
    /// The file's path.
    pub path: String,
    /// The page, where the format has pages.
    pub page: Option<u32>,
    /// The cause, and what to do about it.
    pub reason: String,
}

impl FileProblem {
    pub(crate) fn new(path: impl AsRef<Path>, reason: impl Into<String>) -> Self {
        Self { path: path.as_ref().to_string_lossy().into(), reason: reason.into() }
    }

    pub(crate) fn removed(path: impl AsRef<Path>) -> Self {
        Self::new(path, "it was removed; `ragwell add` brings it back")
    }
}

/// The pages and attachments of the file that were not read.
pub fn unread(file: &FileRecord) -> Result<Vec<Unread>> {
    if file.gaps.is_empty() {
        return Ok(Vec::new());
    }
    let mut gaps: Vec<Gap> = serde_json::from_str(&file.gaps)?;
    // A failed file's own reason says all that a gap without a page would.
    gaps.retain(|gap| gap.page.is_some() || !file.failed);
    Ok(gaps.into_iter().map(|Gap { page, reason, .. }| Unread { path: file.source.clone(), page, reason }).collect())
}
