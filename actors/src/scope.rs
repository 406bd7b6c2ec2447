//! The part of the library that a search or a question is about.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ragwell_store::Store;
use serde::{Deserialize, Serialize};

const MAX_NAME_CHARS: usize = 100;

/// The default is the whole library.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scope {
    /// A file or a folder.
    pub source: Option<PathBuf>,
    pub collection: Option<String>,
}

/// One spelling for a collection's name.
pub(crate) fn collection_name(typed: &str) -> Result<String> {
    let name = ragwell_task::text::canonical(&ragwell_task::text::one_line(typed)).to_lowercase();
    ensure!(
        (1..=MAX_NAME_CHARS).contains(&name.chars().count()),
        "a collection's name must have from 1 to {MAX_NAME_CHARS} characters"
    );
    Ok(name)
}

impl Scope {
    pub fn is_whole(&self) -> bool {
        *self == Self::default()
    }

    /// Its chunks in reading order, or `None` for the whole library. Fails if it has none.
    pub(crate) fn chunks(&self, store: &Store) -> Result<Option<Vec<i64>>> {
        let under = self.source.as_deref().map(|path| chunks_under(store, path)).transpose()?;
        let Some(name) = self.collection.as_deref().map(collection_name).transpose()? else { return Ok(under) };
        let mut ids = store.chunks_in(&name)?;
        ensure!(
            !ids.is_empty(),
            "there is no collection `{name}`; the library has {}",
            store.collections()?.join(", ")
        );
        if let Some(under) = under.map(HashSet::<i64>::from_iter) {
            ids.retain(|id| under.contains(id));
            ensure!(!ids.is_empty(), "the collection `{name}` has nothing under that path; `ragwell docs` lists both");
        }
        Ok(Some(ids))
    }

    /// Empty for the whole library, and the same for each way of writing a part of it.
    pub(crate) fn key(&self) -> String {
        let source = self.source.iter().map(|path| path.canonicalize().unwrap_or_else(|_| path.into()));
        let collection = self.collection.iter().flat_map(|name| collection_name(name)).map(|name| format!("\n:{name}"));
        source.map(|path| format!("\n{}", path.display())).chain(collection).collect()
    }
}

fn chunks_under(store: &Store, path: &Path) -> Result<Vec<i64>> {
    let (mut ids, mut seen) = (Vec::new(), HashSet::new());
    for spelling in ragwell_documents::spellings(path) {
        ids.extend(store.chunks_under(&spelling.to_string_lossy())?.into_iter().filter(|id| seen.insert(*id)));
    }
    ensure!(!ids.is_empty(), "`{}` is not in the library; `ragwell docs` lists what is", path.display());
    Ok(ids)
}
