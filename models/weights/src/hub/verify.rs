//! Tells a model's file from a damaged copy, and from a web page that was sent in its place.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::IgnoredAny;
use sha1::{Digest, Sha1};

use super::progress::Progress;
use crate::{files, web_page};

pub const LOGIN_REMEDY: &str = "log in to the network or its proxy, or check HF_ENDPOINT";

#[derive(PartialEq)]
pub enum Checksum {
    /// The hub's tag of a large file.
    Sha256(String),
    /// The hub's tag of a small file: the SHA-1 that git gives to its contents.
    GitBlob(String),
}

impl Checksum {
    pub fn from_etag(etag: &str) -> Option<Self> {
        if !etag.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        match etag.len() {
            64 => Some(Self::Sha256(etag.to_lowercase())),
            40 => Some(Self::GitBlob(etag.to_lowercase())),
            _ => None,
        }
    }

    /// The checksum of the same kind for the file at `path`.
    pub fn measure(&self, path: &Path, progress: &Progress) -> Result<Self> {
        let file = open(path)?;
        if matches!(self, Self::Sha256(_)) {
            return Ok(Self::Sha256(files::hash_stream(file, |_| progress.report())?));
        }
        let mut hasher = Sha1::new();
        hasher.update(format!("blob {}\0", file.metadata()?.len()));
        files::hash_stream(file, |block| {
            hasher.update(block);
            progress.report()
        })?;
        Ok(Self::GitBlob(hex::encode(hasher.finalize())))
    }
}

/// Whether `path` exists and has no `defect`.
pub fn is_sound(name: &str, path: &Path) -> Result<bool> {
    Ok(path.exists() && defect(name, path)?.is_none())
}

/// What the file at `path` is instead, if it cannot be the model's file `name`.
pub fn defect(name: &str, path: &Path) -> Result<Option<&'static str>> {
    let mut file = open(path)?;
    let mut opening = Vec::new();
    (&file).take(web_page::OPENING_BYTES as u64).read_to_end(&mut opening)?;
    if web_page::is_html(&opening) {
        return Ok(Some("a web page"));
    }
    file.rewind()?;
    if name.ends_with(".json") && serde_json::from_reader::<_, IgnoredAny>(BufReader::new(file)).is_err() {
        return Ok(Some("something other than JSON"));
    }
    Ok(None)
}

fn open(path: &Path) -> Result<File> {
    File::open(path).with_context(|| format!("cannot read {}", path.display()))
}
