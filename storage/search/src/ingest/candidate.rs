//! A file that a pass has found, with what the library knows of it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use ragwell_documents::Format;
use ragwell_store::FileRecord;

use super::disk::identity;
use super::parts::Parts;

/// Some disks keep times to two seconds, so a file this fresh may change again without its time doing so.
const SETTLED: Duration = Duration::from_secs(2);

pub struct Candidate {
    pub format: Format,
    /// The file as it is now. Until it is read again, the results of reading it are those of `known`.
    pub record: FileRecord,
    /// The stored record for the file's path.
    pub known: Option<FileRecord>,
    /// Whether the file changed a moment ago.
    pub is_fresh: bool,
    pub arrival: Arrival,
    /// The file is read again when its recipe changes.
    pub recipe: String,
    /// For a web page, the paths whose pictures it must not bring in.
    pub off_limits: Vec<PathBuf>,
}

/// What became of a file that the library did not know under its path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrival {
    /// Nothing says that it was here before.
    Untraced,
    /// It has the collection of the file that it was.
    Traced,
    /// It has that file's stored document too.
    Moved,
    /// A person removed it, and it stays out.
    Removed,
}

impl Candidate {
    /// `mount` is the folder that the file's disk is mounted on.
    pub fn at(path: &Path, format: Format, mount: &Path, parts: &Parts) -> Result<Self> {
        let source = path.to_string_lossy().into_owned();
        let known = parts.store.file(&source)?;
        let recipe = parts.settings.recipe(format);
        let mut record = FileRecord {
            source,
            stamp: String::new(),
            modified: 0,
            mount: mount.to_string_lossy().into(),
            identity: identity(path),
            ..known.clone().unwrap_or_default()
        };
        let mut is_fresh = false;
        if let Ok(metadata) = path.metadata() {
            let seconds = metadata.ctime();
            let nanoseconds = metadata.ctime_nsec();
            let changed = SystemTime::UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds as u32);
            let age = changed.elapsed().ok();
            is_fresh = age.is_some_and(|age| age <= SETTLED);
            record.modified = metadata.mtime();
            if age.is_some_and(|age| age > SETTLED) {
                record.stamp = format!("{recipe} {} {} ({seconds}, {nanoseconds})", metadata.len(), metadata.mtime());
            }
        }
        Ok(Self { format, record, known, is_fresh, arrival: Arrival::Untraced, recipe, off_limits: Vec::new() })
    }

    /// Whether these same bytes were read before with no page left waiting. A hash starts with that of the bytes.
    pub fn was_read_whole(&self) -> bool {
        let bytes = self.record.hash.split(' ').next();
        self.known.as_ref().is_some_and(|known| !known.awaits_ocr && known.hash.split(' ').next() == bytes)
    }

    /// Whether the file's size and times say that it has not changed.
    pub fn is_untouched(&self) -> bool {
        !self.record.stamp.is_empty() && self.known.as_ref().is_some_and(|known| known.stamp == self.record.stamp)
    }

    /// Drops the stored record of a file that turns out not to be the one that was known under its path.
    pub fn forget_known(&mut self) {
        if self.known.take().is_some_and(|known| known.hash == self.record.hash) {
            self.record.hash.clear();
        }
    }
}
