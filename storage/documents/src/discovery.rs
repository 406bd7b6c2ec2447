//! Finds the files under a path.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use walkdir::WalkDir;

use crate::Format;

const LEADS_BACK: &str = "it links to a folder above itself, or to one that is linked already";
/// A later one overrules an earlier one.
const IGNORE_FILES: [&str; 3] = [".gitignore", ".ignore", ".ragwellignore"];

#[derive(Debug, PartialEq)]
pub enum Found {
    File(PathBuf, Format),
    /// Not something to index, with the reason.
    Skipped(PathBuf, String),
    /// An ignore file excludes it, with the reason.
    Ignored(PathBuf, String),
    /// Could not be looked at, with the reason.
    Failed(PathBuf, String),
}

impl Found {
    pub fn path(&self) -> &Path {
        let (Self::File(path, _) | Self::Skipped(path, _) | Self::Ignored(path, _) | Self::Failed(path, _)) = self;
        path
    }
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

/// Everything under `root`, in name order. Links are followed, and hidden and ignored entries are passed over.
/// A link below `root` keeps its own name, so that it leaves the library with its folder.
pub fn discover(root: &Path) -> Vec<Found> {
    // The rules of each folder from the root down to the entry.
    let (mut found, mut rules) = (Vec::new(), Vec::<Gitignore>::new());
    let resolved = spellings(root).into_iter().next().unwrap_or_else(|| root.into());
    let (mut entries, mut linked) =
        (WalkDir::new(&resolved).follow_links(true).sort_by_file_name().into_iter(), HashSet::new());
    while let Some(entry) = entries.next() {
        let (path, depth, is_folder) = match &entry {
            Ok(entry) => (entry.path().to_path_buf(), entry.depth(), entry.file_type().is_dir()),
            Err(error) => (error.path().unwrap_or(root).into(), error.depth(), false),
        };
        rules.truncate(depth);
        let excluding = excluding_file(rules.iter().rev(), &path, is_folder);
        let is_hidden = depth > 0
            && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
            && !is_mail_folder(&path);
        // The walker itself notices only a link to a folder that it is in.
        let mut leads_back =
            || path.canonicalize().is_ok_and(|real| resolved.starts_with(&real) || !linked.insert(real));
        found.push(match (excluding, entry) {
            (Some(file), _) => Found::Ignored(path, format!("{file} excludes it")),
            _ if is_hidden => Found::Skipped(path, "it is hidden; name it to add it".into()),
            (_, Err(error)) => match error.io_error() {
                Some(cause) => Found::Failed(path, format!("{cause}; check the path and its permissions")),
                None => Found::Skipped(path, LEADS_BACK.into()),
            },
            (_, Ok(entry)) if is_folder && entry.path_is_symlink() && leads_back() => {
                Found::Skipped(path, LEADS_BACK.into())
            }
            _ if is_folder => match ignore_rules(&path) {
                Ok(own) => {
                    rules.push(own);
                    continue;
                }
                // Going on would index what was meant to stay out.
                Err(error) => Found::Failed(path, format!("an ignore file cannot be used ({error}); correct it")),
            },
            (_, Ok(entry)) => match Format::of(&path) {
                _ if !entry.file_type().is_file() => Found::Skipped(path, "it is not a regular file".into()),
                Err(reason) => Found::Skipped(path, reason),
                Ok(_) if path.to_str().is_none() => Found::Failed(path, "its name is not UTF-8; rename it".into()),
                Ok(format) => Found::File(path, format),
            },
        });
        if is_folder {
            entries.skip_current_dir();
        }
    }
    found
}

/// A Maildir's folders, such as `.Sent`, have hidden names. Those of deleted and unwanted mail stay hidden.
fn is_mail_folder(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_maildir = |folder: &Path| folder.join("cur").is_dir() && folder.join("new").is_dir();
    is_maildir(path)
        && path.parent().is_some_and(is_maildir)
        && !["trash", "deleted", "junk", "spam"].iter().any(|unwanted| name.contains(unwanted))
}

/// The ignore file that excludes the entry. The nearest folder whose rules name it decides.
pub(crate) fn excluding_file<'a>(
    nearest_first: impl Iterator<Item = &'a Gitignore>,
    path: &Path,
    is_folder: bool,
) -> Option<String> {
    let verdict = nearest_first.map(|rules| rules.matched(path, is_folder)).find(|verdict| !verdict.is_none())?;
    if !verdict.is_ignore() {
        return None;
    }
    Some(verdict.inner()?.from()?.display().to_string())
}

pub(crate) fn ignore_rules(folder: &Path) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new(folder);
    for file in IGNORE_FILES.iter().map(|name| folder.join(name)).filter(|file| file.is_file()) {
        builder.add(file).map_or(Ok(()), Err)?;
    }
    builder.build()
}
