//! Read-only maps of the cache's files. Processes share their pages, and those who ask within one process share the map.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use bytes::Bytes;
use memmap2::{Advice, Mmap};
use ragwell_core::lock;

/// Each with its file's device and inode.
static MAPS: Mutex<Vec<([u64; 2], Weak<Mmap>)>> = Mutex::new(Vec::new());

struct Shared(Arc<Mmap>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

pub fn map(path: &Path) -> std::io::Result<Bytes> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    let identity = [metadata.dev(), metadata.ino()];
    let mut maps = lock(&MAPS);
    maps.retain(|(_, map)| map.strong_count() > 0);
    if let Some(map) = maps.iter().find(|(known, _)| *known == identity).and_then(|(_, map)| map.upgrade()) {
        return Ok(Bytes::from_owner(Shared(map)));
    }
    // SAFETY: ragwell never changes such a file. It writes a new one and renames it, which leaves a map as it was.
    let map = Arc::new(unsafe { Mmap::map(&file)? });
    // Large pages speed up reading all weights for each token. Not every kernel and file system has them.
    let _ = map.advise(Advice::HugePage);
    maps.push((identity, Arc::downgrade(&map)));
    Ok(Bytes::from_owner(Shared(map)))
}
