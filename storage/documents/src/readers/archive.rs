//! The limits on what is unpacked. Office files and books are ZIP archives too.

use std::io::{Cursor, Read, Write};

use anyhow::{Result, anyhow, ensure};
use zip::ZipArchive;
use zip::result::ZipError;

use super::{Origin, damaged, encrypted};

const MAX_ENTRIES: usize = 100_000;
/// For one file on disk, with all the archives inside it.
pub const MAX_UNPACKED_BYTES: u64 = 1 << 30;
pub const TOO_LARGE: &str = "it unpacks to more than the limit of 1 GiB; split it";

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// The readers of Office files and books pass over a damaged part, so all are checked first.
pub fn check(bytes: &[u8], origin: Origin) -> Result<()> {
    if !bytes.starts_with(b"PK") {
        // With a password, Office wraps the archive in its older container, whose names are in UTF-16.
        let stream: Vec<u8> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
        return if bytes.windows(stream.len()).any(|window| window == stream) { Err(encrypted()) } else { Ok(()) };
    }
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    check_stated_size(&archive)?;
    (0..archive.len()).try_for_each(|index| unpack(member(&mut archive, index)?, &mut std::io::sink(), origin))
}

pub fn check_stated_size(archive: &Archive) -> Result<()> {
    ensure!(archive.len() <= MAX_ENTRIES, "it has {} parts, and the limit is {MAX_ENTRIES}; split it", archive.len());
    ensure!(archive.decompressed_size().unwrap_or(0) <= u128::from(MAX_UNPACKED_BYTES), TOO_LARGE);
    Ok(())
}

pub fn member(archive: &mut Archive, index: usize) -> Result<impl Read> {
    archive.by_index(index).map_err(|error| match error {
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => encrypted(),
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
            anyhow!("it is packed with another method than Deflate; unpack it, and add the files")
        }
        other => damaged(other),
    })
}

/// Counts the bytes as they come, since the sizes that an archive states may be false.
pub fn unpack(packed: impl Read, into: &mut impl Write, origin: Origin) -> Result<()> {
    let before = origin.unpacked.get();
    let mut allowed = packed.take((MAX_UNPACKED_BYTES + 1).saturating_sub(before));
    let copied = std::io::copy(&mut allowed, into);
    origin.unpacked.set(MAX_UNPACKED_BYTES + 1 - allowed.limit());
    origin.check_unpacked()?;
    copied.map(drop).map_err(damaged)
}
