//! What a [`Scope`] holds in a given library.

use std::collections::{BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use ragwell_core::text::canonical;
use ragwell_core::{NoDocuments, Scope, collection_name, require};
use ragwell_documents::spellings;
use ragwell_store::Store;

const NAMESAKES_SHOWN: usize = 5;

/// The scope's chunks in reading order, or `None` for the whole library. Fails if the scope has none.
pub fn chunks(scope: &Scope, store: &Store) -> Result<Option<Vec<i64>>> {
    let in_collections = chunks_in_collections(scope, store)?;
    let source = source(scope, store)?;
    if source.is_none() && scope.among.is_empty() {
        return Ok(in_collections);
    }
    let mut allowed: Option<HashSet<i64>> = in_collections.map(HashSet::from_iter);
    let mut ids = Vec::new();
    for path in &scope.among {
        ids.extend(chunks_within(path, allowed.as_ref(), scope, store)?);
    }
    if let Some(path) = source {
        if !ids.is_empty() {
            allowed = Some(HashSet::from_iter(ids));
        }
        ids = chunks_within(&path, allowed.as_ref(), scope, store)?;
    }
    let mut seen = HashSet::new();
    ids.retain(|id| seen.insert(*id));
    Ok(Some(ids))
}

/// The chunks of a file or a folder that are `allowed`, where `None` is all. Fails if there are none.
fn chunks_within(path: &Path, allowed: Option<&HashSet<i64>>, scope: &Scope, store: &Store) -> Result<Vec<i64>> {
    let mut ids = Vec::new();
    for spelling in spellings(path) {
        ids.extend(store.chunks_under(&spelling.to_string_lossy())?);
    }
    ids.retain(|id| allowed.is_none_or(|allowed| allowed.contains(id)));
    let place = match &scope.collection {
        Some(name) => format!("the collection `{name}`"),
        None => "the library".into(),
    };
    ensure!(
        !ids.is_empty(),
        NoDocuments(format!("`{}` is not in {place}; `ragwell docs` lists what is", path.display()))
    );
    Ok(ids)
}

/// The paths of the scope's documents, in name order. Fails as [`chunks`] does.
pub fn documents(scope: &Scope, store: &Store) -> Result<Vec<String>> {
    let mut documents = documents_in_collections(scope, store)?;
    if let Some(path) = source(scope, store)? {
        let spellings = spellings(&path);
        documents.retain(|document| spellings.iter().any(|spelling| Path::new(document).starts_with(spelling)));
    }
    if documents.is_empty() {
        chunks(scope, store)?;
    }
    Ok(documents)
}

/// The scope's file or folder. A relative path that is not on the disk is the end of a path in the library, in any
/// letter case. Fails if it is the end of several that the asker may see.
pub fn source(scope: &Scope, store: &Store) -> Result<Option<PathBuf>> {
    let Some(typed) = scope.source.as_deref().filter(|path| is_name(path)) else { return Ok(scope.source.clone()) };
    let ending = folded(typed);
    let documents = documents_in_collections(scope, store)?;
    let paths: BTreeSet<&Path> = documents.iter().flat_map(|document| Path::new(document).ancestors()).collect();
    let mut found: Vec<&Path> = paths.into_iter().filter(|path| folded(path).ends_with(&ending)).collect();
    if found.iter().any(|path| path.ends_with(typed)) {
        found.retain(|path| path.ends_with(typed));
    }
    let examples: Vec<_> = found.iter().take(NAMESAKES_SHOWN).map(|path| path.to_string_lossy()).collect();
    require!(
        found.len() <= 1,
        "{} files or folders are called `{}`, such as {}; give more of the path",
        found.len(),
        typed.display(),
        examples.join(", ")
    );
    Ok(Some(found.first().copied().unwrap_or(typed).into()))
}

/// Whether a source is looked up in the library, rather than taken as a path from the working folder.
pub fn is_name(path: &Path) -> bool {
    let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
    is_plain && !path.as_os_str().is_empty() && !path.exists()
}

fn folded(path: &Path) -> PathBuf {
    canonical(&path.to_string_lossy()).to_lowercase().into()
}

fn documents_in_collections(scope: &Scope, store: &Store) -> Result<Vec<String>> {
    let names = collections(scope, store)?;
    let mut documents = store.documents_with_collections()?;
    documents.retain(|(_, collection)| names.as_ref().is_none_or(|names| names.contains(collection)));
    let chosen: HashSet<&Path> = scope.among.iter().map(PathBuf::as_path).collect();
    documents
        .retain(|(source, _)| chosen.is_empty() || Path::new(source).ancestors().any(|path| chosen.contains(path)));
    Ok(documents.into_iter().map(|(source, _)| source).collect())
}

/// Whether the asker may see this document.
pub fn allows(scope: &Scope, source: &str, store: &Store) -> Result<bool> {
    let Some(allowed) = &scope.allowed else { return Ok(true) };
    Ok(store.collection_of(source)?.is_some_and(|collection| allowed.contains(&collection)))
}

/// The library without the collections that must not be trained on.
pub fn for_training(store: &Store) -> Result<Scope> {
    let collections = store.collection_records()?;
    if collections.iter().all(|collection| collection.training) {
        return Ok(Scope::default());
    }
    let allowed = collections.into_iter().filter(|collection| collection.training).map(|collection| collection.name);
    Ok(Scope { allowed: Some(allowed.collect()), ..Scope::default() })
}

/// Says why a collection that some key may not read is not trained on.
pub fn note_on_restricted(name: &str) -> String {
    format!(
        "`{name}` is not trained on, since some key may not read it and one adapter answers everybody; \
         `ragwell collections let-in {name}` allows that"
    )
}

/// The chunks of the scope's collections, or `None` if it has every collection.
fn chunks_in_collections(scope: &Scope, store: &Store) -> Result<Option<Vec<i64>>> {
    let Some(names) = collections(scope, store)? else { return Ok(None) };
    ensure!(
        !names.is_empty(),
        NoDocuments("the collections that may be used hold no documents; add some to them".into())
    );
    let mut ids = Vec::new();
    for name in &names {
        ids.extend(store.chunks_in(name)?);
    }
    Ok(Some(ids))
}

/// The names of the scope's collections, or `None` if it has every collection.
fn collections(scope: &Scope, store: &Store) -> Result<Option<Vec<String>>> {
    if let Some(typed) = &scope.collection {
        let name = collection_name(typed)?;
        let known = visible_collections(scope, store)?;
        require!(known.contains(&name), "there is no collection `{name}`; the library has {}", known.join(", "));
        return Ok(Some(vec![name]));
    }
    if scope.allowed.is_none() {
        return Ok(None);
    }
    Ok(Some(visible_collections(scope, store)?))
}

/// A collection that the asker may not see is spoken of as if it were not there.
fn visible_collections(scope: &Scope, store: &Store) -> Result<Vec<String>> {
    let mut names = store.collections()?;
    if let Some(allowed) = &scope.allowed {
        names.retain(|name| allowed.contains(name));
    }
    Ok(names)
}
