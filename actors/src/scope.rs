//! The part of the library that a search or a question is about.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ragwell_store::Store;
use ragwell_task::require;
use serde::{Deserialize, Serialize};

use crate::Progress;

const MAX_NAME_CHARS: usize = 100;

/// The default is the whole library.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scope {
    /// A file or a folder.
    pub source: Option<PathBuf>,
    pub collection: Option<String>,
    /// The collections that the asker may see; `None` is all.
    pub allowed: Option<Vec<String>>,
}

/// There is nothing to search where the request looks.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoDocuments(String);

impl NoDocuments {
    pub(crate) fn at_all() -> Self {
        Self("the library is empty; add documents with `ragwell add PATH`".into())
    }
}

/// One spelling for a collection's name.
pub fn collection_name(typed: &str) -> Result<String> {
    let name = ragwell_task::text::canonical(&ragwell_task::text::one_line(typed)).to_lowercase();
    require!(
        (1..=MAX_NAME_CHARS).contains(&name.chars().count()),
        "a collection's name must have from 1 to {MAX_NAME_CHARS} characters"
    );
    Ok(name)
}

/// For a collection that some key may not read.
pub(crate) fn note_on_restricted(name: &str) -> Progress {
    Progress::Note(format!(
        "`{name}` is not trained on, since some key may not read it and one adapter answers everybody; \
         `ragwell collections let-in {name}` allows that"
    ))
}

impl Scope {
    pub fn is_whole(&self) -> bool {
        self.source.is_none() && self.collection.is_none()
    }

    pub(crate) fn allows(&self, source: &str, store: &Store) -> Result<bool> {
        let Some(allowed) = &self.allowed else { return Ok(true) };
        Ok(store.collection_of(source)?.is_some_and(|collection| allowed.contains(&collection)))
    }

    /// `None` is every collection.
    pub(crate) fn sees_all_of(&self, collections: Option<&BTreeSet<String>>) -> bool {
        let Some(allowed) = &self.allowed else { return true };
        collections.is_some_and(|names| names.iter().all(|name| allowed.contains(name)))
    }

    /// Without the collections that must not be trained on.
    pub(crate) fn for_training(store: &Store) -> Result<Self> {
        let mut collections = store.collection_records()?;
        let any_is_out = collections.extract_if(.., |one| !one.training).count() > 0;
        Ok(Self {
            allowed: any_is_out.then(|| collections.into_iter().map(|one| one.name).collect()),
            ..Self::default()
        })
    }

    /// Its chunks in reading order, or `None` for the whole library. Fails if it has none.
    pub(crate) fn chunks(&self, store: &Store) -> Result<Option<Vec<i64>>> {
        // What the asker may not see is spoken of as if it were not there.
        let visible = || {
            let mut names = store.collections()?;
            names.retain(|name| self.allowed.as_ref().is_none_or(|allowed| allowed.contains(name)));
            anyhow::Ok(names)
        };
        let names = match self.collection.as_deref().map(collection_name).transpose()? {
            Some(name) => {
                let known = visible()?;
                require!(
                    known.contains(&name),
                    "there is no collection `{name}`; the library has {}",
                    known.join(", ")
                );
                Some(vec![name])
            }
            None => self.allowed.is_some().then(visible).transpose()?,
        };
        ensure!(
            names.as_ref().is_none_or(|names| !names.is_empty()),
            NoDocuments("the collections that may be used hold no documents; add some to them".into())
        );
        let inside = |names: Vec<String>| names.iter().map(|name| store.chunks_in(name)).collect::<Result<Vec<_>>>();
        let inside = names.map(inside).transpose()?.map(|ids| ids.concat());
        let Some(path) = &self.source else { return Ok(inside) };
        let mut ids = chunks_under(store, path)?;
        if let Some(inside) = inside.map(HashSet::<i64>::from_iter) {
            ids.retain(|id| inside.contains(id));
        }
        let place = self.collection.as_ref().map_or("the library".into(), |name| format!("the collection `{name}`"));
        ensure!(
            !ids.is_empty(),
            NoDocuments(format!("`{}` is not in {place}; `ragwell docs` lists what is", path.display()))
        );
        Ok(Some(ids))
    }

    /// The same however it is written.
    pub(crate) fn real_source(&self) -> Option<PathBuf> {
        self.source.as_ref().map(|path| path.canonicalize().unwrap_or_else(|_| path.into()))
    }

    /// Empty for the whole library, and the same for each way of writing a part of it, whoever asks.
    pub(crate) fn key(&self) -> String {
        let source = self.real_source().into_iter();
        let collection = self.collection.iter().flat_map(|name| collection_name(name)).map(|name| format!("\n:{name}"));
        source.map(|path| format!("\n{}", path.display())).chain(collection).collect()
    }
}

fn chunks_under(store: &Store, path: &Path) -> Result<Vec<i64>> {
    let (mut ids, mut seen) = (Vec::new(), HashSet::new());
    for spelling in ragwell_documents::spellings(path) {
        ids.extend(store.chunks_under(&spelling.to_string_lossy())?.into_iter().filter(|id| seen.insert(*id)));
    }
    Ok(ids)
}
