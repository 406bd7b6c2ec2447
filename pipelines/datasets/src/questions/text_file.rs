//! A text file, in the encodings that editors and spreadsheets save.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail, ensure};

const MAX_FILE_BYTES: u64 = 1 << 30;

/// Reads UTF-8, or UTF-16 with a byte order mark. `wanted` is what the error tells a user who names a folder to name.
pub fn read_text(path: &Path, wanted: &str) -> Result<String> {
    ensure!(!path.is_dir(), "it is a folder; name {wanted}");
    let file = std::fs::File::open(path)?;
    ensure!(file.metadata()?.len() <= MAX_FILE_BYTES, "it is over the limit of 1 GiB; split it");
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if let Some(bad) = text.find(|c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER)) {
        bail!("line {} is not UTF-8 text; save it as UTF-8", 1 + text[..bad].matches('\n').count());
    }
    Ok(text.into_owned())
}
