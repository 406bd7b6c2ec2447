//! Gives search's hits their labels, and lets in those that only their document's name found.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Result;
use ragwell_answering::labels::label;
use ragwell_answering::ranking;
use ragwell_core::Passage;
use ragwell_search::retrieve::Hits;
use ragwell_store::Store;

use super::messages::Search;

/// One list, with the best `fused_score` first.
pub fn labelled(Hits { by_content, by_name }: Hits, search: &Search, store: &Store) -> Result<Vec<Passage>> {
    let mut hits = [by_content, by_name];
    // The folder that holds everything may be a client's or a project's, so its own name stays.
    let common_folder = store.common_folder()?;
    let above = common_folder.trim_end_matches('/').rfind('/').map_or("", |slash| &common_folder[..=slash]);
    let only_file = search.scope.real_source();
    let mut openings = HashMap::new();
    for passage in hits.iter_mut().flatten() {
        // Within one file, its name tells no passage from another.
        if only_file.as_ref().is_some_and(|file| file.as_os_str() == passage.source.as_str()) {
            continue;
        }
        let opening = match openings.entry(passage.source.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(store.opening(&passage.source)?),
        };
        let path = passage.source.strip_prefix(above).unwrap_or(&passage.source);
        passage.label = label(&search.query, passage, path, opening);
    }
    let [by_content, by_name] = hits;
    Ok(ranking::with_named(by_content, by_name))
}
