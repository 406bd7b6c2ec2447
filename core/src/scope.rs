//! The part of the library that a search or a question is about.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use ragwell_call::require;
use serde::{Deserialize, Serialize};

use crate::text::{canonical, one_line};

const MAX_NAME_CHARS: usize = 100;

/// The default is the whole library.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scope {
    /// A file or a folder.
    pub source: Option<PathBuf>,
    /// Several files or folders, by their whole paths. If there are any, nothing else is in the scope.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub among: Vec<PathBuf>,
    pub collection: Option<String>,
    /// The collections that the asker may see; `None` is all.
    pub allowed: Option<Vec<String>>,
}

/// One spelling for a collection's name.
pub fn collection_name(typed: &str) -> Result<String> {
    let name = canonical(&one_line(typed)).to_lowercase();
    require!(
        (1..=MAX_NAME_CHARS).contains(&name.chars().count()),
        "a collection's name must have from 1 to {MAX_NAME_CHARS} characters"
    );
    Ok(name)
}

impl Scope {
    /// Whether no file, folder or collection was picked.
    pub fn is_whole(&self) -> bool {
        self.source.is_none() && self.among.is_empty() && self.collection.is_none()
    }

    /// Whether the asker may see each of these collections. `None` stands for every collection.
    pub fn sees_all_of(&self, collections: Option<&BTreeSet<String>>) -> bool {
        let Some(allowed) = &self.allowed else { return true };
        collections.is_some_and(|names| names.iter().all(|name| allowed.contains(name)))
    }

    /// The source's path, the same however it was written.
    pub fn real_source(&self) -> Option<PathBuf> {
        self.source.as_ref().map(|path| path.canonicalize().unwrap_or_else(|_| path.into()))
    }

    /// The picked files and folders, one to a line, in the same order however they were given. `None` if there are none.
    pub fn within(&self) -> Option<String> {
        Self::lines_of(self.real_source().into_iter().chain(self.among.iter().cloned()))
    }

    /// The paths in the form of `within`.
    pub fn lines_of(paths: impl Iterator<Item = PathBuf>) -> Option<String> {
        let paths = BTreeSet::from_iter(paths);
        let lines = Vec::from_iter(paths.iter().map(|path| path.to_string_lossy()));
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// Picks these files and folders, by their whole paths.
    pub fn choosing(mut self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.among = paths.into_iter().map(Into::into).collect();
        if self.among.len() == 1 && self.source.is_none() {
            self.source = self.among.pop();
        }
        self
    }

    /// Empty for the whole library, and the same for each way of writing a part of it, whoever asks.
    pub fn key(&self) -> String {
        let mut key = String::new();
        if let Some(paths) = self.within() {
            key += &format!("\n{paths}");
        }
        if let Some(Ok(name)) = self.collection.as_deref().map(collection_name) {
            key += &format!("\n:{name}");
        }
        key
    }
}
