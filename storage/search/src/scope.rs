//! What a [`Scope`] holds in a given library.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, ensure};
use ragwell_core::{NoDocuments, Scope, collection_name, require};
use ragwell_documents::spellings;
use ragwell_store::Store;

/// The scope's chunks in reading order, or `None` for the whole library. Fails if the scope has none.
pub fn chunks(scope: &Scope, store: &Store) -> Result<Option<Vec<i64>>> {
    let in_collections = chunks_in_collections(scope, store)?;
    let Some(path) = &scope.source else { return Ok(in_collections) };
    let mut ids = chunks_under(path, store)?;
    if let Some(in_collections) = in_collections {
        let allowed: HashSet<i64> = in_collections.into_iter().collect();
        ids.retain(|id| allowed.contains(id));
    }
    let place = match &scope.collection {
        Some(name) => format!("the collection `{name}`"),
        None => "the library".into(),
    };
    ensure!(
        !ids.is_empty(),
        NoDocuments(format!("`{}` is not in {place}; `ragwell docs` lists what is", path.display()))
    );
    Ok(Some(ids))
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

fn chunks_under(path: &Path, store: &Store) -> Result<Vec<i64>> {
    let mut ids = Vec::new();
    for spelling in spellings(path) {
        ids.extend(store.chunks_under(&spelling.to_string_lossy())?);
    }
    let mut seen = HashSet::new();
    ids.retain(|id| seen.insert(*id));
    Ok(ids)
}
