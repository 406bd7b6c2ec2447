//! What the disk says of one path.

use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use ragwell_store::Trace;

/// Forms and letters are alike too, so a weak clue counts only for a file that went this recently.
pub const RECENT_SECONDS: i64 = 3600;

/// Whether a missing file went a short while ago, or has not been missed until now.
pub fn went_recently(trace: &Trace) -> bool {
    trace.gone_at.is_none_or(|at| ragwell_store::now() - at <= RECENT_SECONDS)
}

/// The inode and the time of birth, which a rename keeps. An inode alone would not do, as the next new file gets a deleted one's.
pub fn identity(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    let born = metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    if born.is_zero() {
        return None;
    }
    Some(format!("{} {}", metadata.ino(), born.as_nanos()))
}

/// Whether the file is no longer there. One that merely cannot be looked at has not gone.
pub fn has_gone(source: &str) -> bool {
    match std::fs::metadata(source) {
        Ok(metadata) => metadata.is_dir(),
        Err(error) => matches!(error.kind(), NotFound | NotADirectory),
    }
}

pub fn hash_of_bytes(path: &Path) -> std::io::Result<String> {
    Ok(ragwell_core::digest(std::fs::read(path)?))
}
