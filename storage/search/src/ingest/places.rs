//! The followed folders, and the paths that a person removed.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use ragwell_store::Store;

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

    /// The collection that a new file at this path joins.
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
