//! Recognises a web page, such as a login page, that was saved in place of a model's file.

use std::path::Path;

use anyhow::{Context, Result, ensure};

/// How much of a file is enough to tell.
pub const OPENING_BYTES: usize = 512;
pub const REPLACE_REMEDY: &str = "replace the file, or, if ragwell downloaded it, delete the model's folder";

/// A bracket alone proves nothing: vocabularies start with `<s>`, and chat templates with `<|im_start|>`.
pub fn is_html(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(OPENING_BYTES)]).to_lowercase();
    let text = text.trim_start_matches('\u{feff}').trim_start();
    ["<!doctype", "<html", "<head", "<body", "<meta", "<script", "<!--", "<?xml"]
        .iter()
        .any(|tag| text.starts_with(tag))
}

/// The contents of the file at `path`, or an error if it is a web page.
pub fn read_unless_html(path: &Path) -> Result<Vec<u8>> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!is_html(&bytes), "{} holds a web page, such as a login page; {REPLACE_REMEDY}", path.display());
    Ok(bytes)
}
