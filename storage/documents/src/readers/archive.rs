//! Office files and books are ZIP archives. Their readers pass over a damaged part, so all are checked first.

use std::io::{Cursor, Read};

use anyhow::{Result, ensure};
use zip::ZipArchive;
use zip::result::ZipError;

use super::{damaged, encrypted};

const MAX_ENTRIES: usize = 100_000;
const MAX_UNPACKED_BYTES: u64 = 1 << 30;
const TOO_LARGE: &str = "it unpacks to more than the limit of 1 GiB; split it";

pub fn check(bytes: &[u8]) -> Result<()> {
    if !bytes.starts_with(b"PK") {
        // With a password, Office wraps the archive in its older container, whose names are in UTF-16.
        let stream: Vec<u8> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
        return if bytes.windows(stream.len()).any(|window| window == stream) { Err(encrypted()) } else { Ok(()) };
    }
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    ensure!(archive.len() <= MAX_ENTRIES, "it has {} parts, and the limit is {MAX_ENTRIES}; split it", archive.len());
    ensure!(archive.decompressed_size().unwrap_or(0) <= u128::from(MAX_UNPACKED_BYTES), TOO_LARGE);
    // The sizes that an archive states may be false.
    let mut unpacked = 0;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|error| match error {
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => encrypted(),
            other => damaged(other),
        })?;
        let mut allowed = entry.take(MAX_UNPACKED_BYTES + 1 - unpacked);
        unpacked += std::io::copy(&mut allowed, &mut std::io::sink()).map_err(damaged)?;
        ensure!(unpacked <= MAX_UNPACKED_BYTES, TOO_LARGE);
    }
    Ok(())
}
