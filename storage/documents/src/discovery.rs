//! Finds the files under a path.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::Format;

#[derive(Debug, PartialEq)]
pub enum Found {
    File(PathBuf, Format),
    /// Not something to index, with the reason.
    Skipped(PathBuf, String),
    /// Could not be looked at, with the reason.
    Failed(PathBuf, String),
}

/// The names that `path` may be stored under, with the most links resolved first. It need not exist any more.
pub fn spellings(path: &Path) -> Vec<PathBuf> {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let resolved_up_to = |ancestor: &Path| {
        let rest = path.strip_prefix(ancestor).ok()?;
        Some(ancestor.canonicalize().ok()?.components().chain(rest.components()).collect())
    };
    let mut spellings: Vec<PathBuf> = path.ancestors().filter_map(resolved_up_to).collect();
    spellings.dedup();
    spellings
}

/// Everything under `root`, in name order. Links are followed, and hidden files and folders are passed over.
/// A link below `root` keeps its own name, so that it leaves the library with its folder.
pub fn discover(root: &Path) -> Vec<Found> {
    let mut found = Vec::new();
    let resolved = spellings(root).into_iter().next().unwrap_or_else(|| root.into());
    let mut entries = WalkDir::new(resolved).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let path = error.path().unwrap_or(root).into();
                found.push(match error.io_error() {
                    Some(cause) => Found::Failed(path, format!("{cause}; check the path and its permissions")),
                    None => Found::Skipped(path, "it links to a folder above itself".into()),
                });
                continue;
            }
        };
        let (path, kind) = (entry.path().to_path_buf(), entry.file_type());
        if entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".") {
            if kind.is_dir() {
                entries.skip_current_dir();
            }
            found.push(Found::Skipped(path, "it is hidden; name it to add it".into()));
        } else if !kind.is_dir() {
            found.push(match Format::of(&path) {
                _ if !kind.is_file() => Found::Skipped(path, "it is not a regular file".into()),
                None => Found::Skipped(path, "only text (.txt) and Markdown (.md) are read; save it as one".into()),
                Some(_) if path.to_str().is_none() => Found::Failed(path, "its name is not UTF-8; rename it".into()),
                Some(format) => Found::File(path, format),
            });
        }
    }
    found
}
