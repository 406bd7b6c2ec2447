//! Whole-or-nothing writes, JSON files and content hashes.

use std::fs::File;
use std::io::{BufWriter, Read};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::web_page::{REPLACE_REMEDY, read_unless_html};

/// Writes beside `path`, syncs and renames, so that a kill leaves the old file or the new one.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
    let attempt = || -> Result<()> {
        let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let temporary = tempfile::NamedTempFile::new_in(folder)?;
        let mut writer = BufWriter::new(temporary.as_file());
        write(&mut writer)?;
        writer.into_inner().map_err(|error| error.into_error())?.sync_all()?;
        temporary.persist(path)?;
        Ok(File::open(folder)?.sync_all()?)
    };
    // What `write` has to say of its own work is no fault of the disk.
    attempt().map_err(|error| match error.root_cause().is::<std::io::Error>() {
        true => error.context(format!("cannot write {}", path.display())),
        false => error,
    })
}

/// Syncs the finished file `from` and renames it, so that a crash leaves at `to` the old file or the new one.
pub fn move_whole(from: &Path, to: &Path) -> Result<()> {
    let attempt = || -> std::io::Result<()> {
        let folder = to.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        File::open(from)?.sync_all()?;
        std::fs::rename(from, to)?;
        File::open(folder)?.sync_all()
    };
    attempt().with_context(|| format!("cannot write {}", to.display()))
}

/// Deletes the file if it exists.
pub fn remove(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot delete {}", path.display())),
    }
}

/// Deletes what killed processes left half-written in a folder of the cache. An hour's rest shows that it is abandoned.
pub fn sweep(folder: &Path) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let rested =
            entry.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
        if entry.file_name().as_encoded_bytes().starts_with(b".tmp") && rested.is_some_and(|time| time.as_secs() > 3600)
        {
            // What cannot be deleted only wastes space.
            let _ = std::fs::remove_file(entry.path()).or_else(|_| std::fs::remove_dir_all(entry.path()));
        }
    }
}

/// `folder.join(name)`, for a name that came from another machine.
pub fn inside(folder: &Path, name: &str) -> Result<PathBuf> {
    let stays = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    ensure!(stays, "`{name}` is no name for a file in {}", folder.display());
    Ok(folder.join(name))
}

pub fn write_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    write_whole(path, |file| Ok(std::io::Write::write_all(file, bytes)?))
}

pub fn read_json(path: &Path) -> Result<Value> {
    let bytes = read_unless_html(path)?;
    serde_json::from_slice(&bytes).with_context(|| format!("{} is not valid JSON; {REPLACE_REMEDY}", path.display()))
}

/// Null if the file does not exist.
pub fn read_optional_json(path: &Path) -> Result<Value> {
    if path.exists() { read_json(path) } else { Ok(Value::Null) }
}

/// Feeds `reader` to `each` in blocks, and returns its SHA-256.
pub fn hash_stream(mut reader: impl Read, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<String> {
    let (mut hasher, mut block) = (Sha256::new(), vec![0; 1 << 20]);
    loop {
        let length = reader.read(&mut block)?;
        if length == 0 {
            return Ok(hex::encode(hasher.finalize()));
        }
        hasher.update(&block[..length]);
        each(&block[..length])?;
    }
}

/// One hash for the contents of all `paths`. Weights are large, so each file's hash is remembered in `cache`
/// for as long as its size and time stay the same.
pub fn content_hash(paths: &[PathBuf], cache: &Path) -> Result<String> {
    let mut hashes = String::new();
    for path in paths {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let metadata = file.metadata()?;
        let stamp = format!("{:?} {} {:?}", path.canonicalize()?, metadata.len(), metadata.modified()?);
        let memo = cache.join("hashes").join(ragwell_core::digest(stamp));
        if metadata.len() < 16 << 20 {
            hashes += &hash_stream(file, |_| Ok(()))?;
        } else if let Ok(known) = std::fs::read_to_string(&memo) {
            hashes += &known;
        } else {
            let hash = hash_stream(file, |_| Ok(()))?;
            write_bytes(&memo, hash.as_bytes())?;
            hashes += &hash;
        }
    }
    Ok(ragwell_core::digest(hashes))
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn only_abandoned_temporary_files_are_swept() {
        let folder = tempfile::tempdir().unwrap();
        let files =
            [(".tmpA", SystemTime::UNIX_EPOCH), (".tmpB", SystemTime::now()), ("a.gguf", SystemTime::UNIX_EPOCH)];
        for (name, time) in files {
            File::create(folder.path().join(name)).unwrap().set_modified(time).unwrap();
        }
        sweep(folder.path());
        assert_eq!(files.map(|(name, _)| folder.path().join(name).exists()), [false, true, true]);
    }
}
