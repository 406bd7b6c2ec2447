//! The followed folders and the paths that a person removed, kept on their files when those are renamed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use ragwell_store::{LeftOut, Store, Trace};

use super::disk::{hash_of_bytes, identity, went_recently};
use crate::Progress;
use crate::supervision::Call;

const DEFAULT_COLLECTION: &str = "default";

pub struct Places {
    /// Each followed folder and each file that was added by name, with its collection.
    followed: HashMap<PathBuf, String>,
    left_out: HashSet<PathBuf>,
}

impl Places {
    pub fn load(store: &Store) -> Result<Self> {
        Ok(Self {
            followed: store.folders()?.into_iter().map(|one| (one.source.into(), one.collection)).collect(),
            left_out: store.left_out()?.into_iter().map(|one| one.source.into()).collect(),
        })
    }

    pub fn follows(&self, path: &Path) -> bool {
        self.followed.contains_key(path)
    }

    /// The nearest followed path that is this one or lies above it.
    pub fn holding<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().find(|place| self.follows(place))
    }

    /// That a new file at this path joins.
    pub fn collection_at(&self, path: &Path) -> &str {
        self.holding(path).map_or(DEFAULT_COLLECTION, |place| &self.followed[place])
    }

    /// The nearer decision holds: a folder that was added inside a removed one is followed.
    pub fn leaves_out(&self, path: &Path) -> bool {
        let nearest = path.ancestors().find(|place| self.left_out.contains(*place) || self.follows(place));
        nearest.is_some_and(|place| self.left_out.contains(place))
    }

    /// Each path with a collection of its own, or with none if it is left out.
    pub fn all(&self) -> impl Iterator<Item = (&Path, Option<&str>)> {
        let followed = self.followed.iter().map(|(path, collection)| (path.as_path(), Some(collection.as_str())));
        followed.chain(self.left_out.iter().map(|path| (path.as_path(), None)))
    }
}

/// Finds the followed and the removed paths that `new_files` show to have been renamed, and copies their records.
pub fn follow_renames(store: &Store, new_files: &[&Path], call: &Call) -> Result<()> {
    let follow = |old: &str, new: &str| {
        store.copy_folder(old, new)?;
        call.report(Progress::Note(format!("{new} was {old}, and keeps its collection and what was removed from it")))
    };
    let folders = store.folders()?.into_iter().filter(|one| one.inode != 0);
    let mut recorded: Vec<(String, Option<String>)> = folders.map(|one| (one.source, one.identity)).collect();
    let left_out = store.left_out()?;
    recorded.extend(left_out.iter().map(|one| (one.source.clone(), one.identity.clone())));

    let mut vacated = HashMap::new();
    for (source, known) in &recorded {
        if let Some(known) = known.as_ref().filter(|&known| identity(source.as_ref()).as_ref() != Some(known)) {
            vacated.insert(known, source);
        }
    }
    if !vacated.is_empty() {
        // Sorted, so that a folder comes before those in it.
        let paths: BTreeSet<&Path> = new_files.iter().flat_map(|file| file.ancestors()).collect();
        for path in paths {
            if let Some(old) = identity(path).and_then(|found| vacated.remove(&found)) {
                follow(old, &path.to_string_lossy())?;
            }
        }
    }
    for (old, _) in recorded.iter().filter(|(old, _)| !new_files.is_empty() && !Path::new(old).exists()) {
        if let Some(new) = successor_by_contents(store, old, new_files)? {
            follow(old, &new)?;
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

/// Git, and a move to another disk, make a folder anew. It is known by holding none but new files, with the names of
/// most of those that have just left the old one.
fn successor_by_contents(store: &Store, old: &str, new_files: &[&Path]) -> Result<Option<String>> {
    let mut traces = store.traces_under(old)?;
    traces.retain(|trace| trace.bytes.is_some() && trace.source != old && went_recently(trace));
    if traces.is_empty() {
        return Ok(None);
    }
    let by_inner_path: HashMap<&str, &Trace> = traces.iter().map(|trace| (&trace.source[old.len()..], trace)).collect();
    let mut namesakes = BTreeMap::<&str, Vec<(&Path, &Trace)>>::new();
    for file in new_files {
        let path = file.to_str().unwrap_or_default();
        for (at, _) in path.match_indices('/') {
            if let Some(trace) = by_inner_path.get(&path[at..]) {
                namesakes.entry(&path[..at]).or_default().push((file, trace));
            }
        }
    }
    let places = Places::load(store)?;
    for (new, pairs) in namesakes.into_iter().filter(|(_, pairs)| 2 * pairs.len() > traces.len()) {
        if Path::new(old).starts_with(new) || !store.files_under(new)?.is_empty() {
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
