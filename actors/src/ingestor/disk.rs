//! What the disk says of one path.

use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use ragwell_store::Trace;

/// Forms and letters are alike too, so a weak clue counts only for a file that went this recently.
pub const RECENT_SECONDS: i64 = 3600;

/// For a file that is missing. No look has noticed that yet, or one did a short while ago.
pub fn went_recently(trace: &Trace) -> bool {
    trace.gone_at.is_none_or(|at| ragwell_store::now() - at <= RECENT_SECONDS)
}

/// What a rename keeps. An inode alone would not do, as the next new file gets a deleted one's.
pub fn identity(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    let born = metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    (!born.is_zero()).then(|| format!("{} {}", metadata.ino(), born.as_nanos()))
}

/// Whether the file is no longer there. One that merely cannot be looked at has not gone.
pub fn has_gone(source: &str) -> bool {
    std::fs::metadata(source).map_or_else(|error| matches!(error.kind(), NotFound | NotADirectory), |it| it.is_dir())
}

pub fn hash_of_bytes(path: &Path) -> std::io::Result<String> {
    Ok(ragwell_task::digest(std::fs::read(path)?))
}
