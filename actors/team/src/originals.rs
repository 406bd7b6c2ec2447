//! The files that the library's documents were read from.

use std::fs::File;
use std::io::Seek;
use std::path::Path;

use anyhow::{Result, bail};
use ragwell_core::Missing;
use ragwell_weights::files::hash_stream;

/// Opens the file only if its bytes have this hash, since whoever can write to its folder could put a link to any other
/// file in its place.
pub fn as_it_was_read(path: &Path, hash: &str) -> Result<File> {
    // Opening a pipe would wait for its writer.
    if path.is_file()
        && let Ok(mut file) = File::open(path)
        && hash_stream(&file, |_| Ok(()))? == hash
    {
        file.rewind()?;
        return Ok(file);
    }
    bail!(Missing("the file has changed or gone since it was read; try again once the library has caught up".into()))
}
