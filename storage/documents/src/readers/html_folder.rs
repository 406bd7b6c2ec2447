//! The files that a web page may draw on: those in its own folder or below that are not meant to stay out.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::Format;
use crate::exclusions::Exclusions;

const ELSEWHERE: &str = "it is on the web or outside the page's folder; save the page with its pictures";
const UNREADABLE: &str = "it cannot be read; check its permissions";

pub struct Folder<'a> {
    path: &'a Path,
    exclusions: Exclusions<'a>,
}

impl<'a> Folder<'a> {
    pub fn new(path: &'a Path, off_limits: &'a [PathBuf]) -> Self {
        Self { path, exclusions: Exclusions::new(path, off_limits) }
    }

    /// A page from anywhere must not pull other files of this machine into the library.
    pub fn find(&mut self, url: &str) -> Result<PathBuf> {
        let relative = url_path(url);
        ensure!(!relative.starts_with('/'), ELSEWHERE);
        let named = without_parent_steps(&self.path.join(relative));
        let path = named.canonicalize().context(ELSEWHERE)?;
        let within = path.strip_prefix(self.path.canonicalize()?).ok().filter(|_| path.is_file()).context(ELSEWHERE)?;
        ensure!(!within.iter().any(|name| name.as_encoded_bytes().starts_with(b".")), "it is a hidden file; rename it");
        // A rule may name a link or the file that it leads to, and the page's folder may itself be a link.
        self.exclusions.check(&named)?;
        self.exclusions.check(&self.path.join(within))?;
        Ok(path)
    }
}

/// A file that `Folder::find` gave, if it is within the format's limit.
pub fn read(path: &Path, format: Format) -> Result<Vec<u8>> {
    format.check_size(path.metadata().context(UNREADABLE)?.len())?;
    std::fs::read(path).context(UNREADABLE)
}

/// The path that a URL names, without its query and fragment.
pub fn url_path(url: &str) -> String {
    let encoded = url.split(['?', '#']).next().unwrap_or_default();
    percent_encoding::percent_decode_str(encoded).decode_utf8_lossy().replace('\\', "/")
}

/// As in a browser, `..` undoes the name before it, even that of a link.
pub fn without_parent_steps(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir && plain.file_name().is_some() {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}
