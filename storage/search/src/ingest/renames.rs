//! Keeps a followed folder followed, and a removed path left out, when it is renamed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use ragwell_core::Call;
use ragwell_store::{LeftOut, Store, Trace};

use super::disk::{hash_of_bytes, identity, went_recently};
use super::places::Places;

/// A followed folder or a removed path, with its identity on the disk when it was last seen.
struct Recorded {
    source: String,
    identity: Option<String>,
}

/// A new file, and the file that had the same path inside the old folder.
type Namesake<'a> = (&'a Path, &'a Trace);

/// Finds the followed and the removed paths that `new_files` show to have been renamed, and copies their records.
pub fn follow_renames(store: &Store, new_files: &[&Path], call: &Call) -> Result<()> {
    let mut recorded = Vec::new();
    for folder in store.folders()?.into_iter().filter(|followed| followed.inode != 0) {
        recorded.push(Recorded { source: folder.source, identity: folder.identity });
    }
    let left_out = store.left_out()?;
    for path in &left_out {
        recorded.push(Recorded { source: path.source.clone(), identity: path.identity.clone() });
    }

    follow_by_identity(store, &recorded, new_files, call)?;
    for Recorded { source: old, .. } in &recorded {
        if !new_files.is_empty()
            && !Path::new(old).exists()
            && let Some(new) = successor_by_contents(store, old, new_files)?
        {
            follow(store, old, &new, call)?;
        }
    }
    for LeftOut { source, identity: known } in left_out {
        let found = identity(source.as_ref());
        if found.is_some() && found != known {
            store.identify_left_out(&LeftOut { source, identity: found })?;
        }
    }
    Ok(())
}

fn follow(store: &Store, old: &str, new: &str, call: &Call) -> Result<()> {
    store.copy_folder(old, new)?;
    call.note(format!("{new} was {old}, and keeps its collection and what was removed from it"))
}

fn follow_by_identity(store: &Store, recorded: &[Recorded], new_files: &[&Path], call: &Call) -> Result<()> {
    let mut vacated: HashMap<&str, &str> = HashMap::new();
    for place in recorded {
        if let Some(known) = &place.identity
            && identity(place.source.as_ref()) != place.identity
        {
            vacated.insert(known.as_str(), place.source.as_str());
        }
    }
    if vacated.is_empty() {
        return Ok(());
    }
    // The paths are sorted, so that a folder comes before those in it.
    let paths: BTreeSet<&Path> = new_files.iter().flat_map(|file| file.ancestors()).collect();
    for path in paths {
        if let Some(found) = identity(path)
            && let Some(old) = vacated.remove(found.as_str())
        {
            follow(store, old, &path.to_string_lossy(), call)?;
        }
    }
    Ok(())
}

/// Git, and a move to another disk, make a folder anew. It is known by holding none but new files, with the names of
/// most of those that have just left the old one.
fn successor_by_contents(store: &Store, old: &str, new_files: &[&Path]) -> Result<Option<String>> {
    let mut traces = store.traces_under(old)?;
    traces.retain(|trace| trace.bytes.is_some() && trace.source != old && went_recently(trace));
    if traces.is_empty() {
        return Ok(None);
    }
    let places = Places::load(store)?;
    for (new, pairs) in namesakes_by_folder(old, &traces, new_files) {
        let has_most_names = 2 * pairs.len() > traces.len();
        if !has_most_names || Path::new(old).starts_with(new) || !store.files_under(new)?.is_empty() {
            continue;
        }
        // Names alone must not take a folder out of the collection of one that the old folder was never in.
        if places.holding(new.as_ref()).is_some_and(|place| Path::new(old).starts_with(place)) {
            return Ok(Some(new.into()));
        }
        let same = pairs.iter().filter(|(file, trace)| hash_of_bytes(file).ok() == trace.bytes).count();
        let all = new_files.iter().filter(|file| file.starts_with(new)).count();
        if 2 * same > all.max(traces.len()) {
            return Ok(Some(new.into()));
        }
    }
    Ok(None)
}

/// Each folder that may have taken the place of `old`, with the new files in it that are named as one of `traces`.
fn namesakes_by_folder<'a>(
    old: &str,
    traces: &'a [Trace],
    new_files: &[&'a Path],
) -> BTreeMap<&'a str, Vec<Namesake<'a>>> {
    let by_inner_path: HashMap<&str, &Trace> = traces.iter().map(|trace| (&trace.source[old.len()..], trace)).collect();
    let mut namesakes: BTreeMap<&str, Vec<Namesake>> = BTreeMap::new();
    for &file in new_files {
        let path = file.to_str().unwrap_or_default();
        for (at, _) in path.match_indices('/') {
            if let Some(&trace) = by_inner_path.get(&path[at..]) {
                namesakes.entry(&path[..at]).or_default().push((file, trace));
            }
        }
    }
    namesakes
}
