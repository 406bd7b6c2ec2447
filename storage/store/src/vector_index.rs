//! Vector search: each segment in memory in 8 bits, as a graph if it has one, and the best scored again from SQLite.

use std::collections::HashMap;

use anyhow::Result;
use rayon::prelude::*;
use usearch::Index;

use crate::graphs::{self, OnBuilt};
use crate::vectors::{SEGMENT, Segment, rounded};
use crate::{Scored, Store};

/// The candidates that a graph's search keeps in view.
const EXPANSION: usize = 64;
/// Found beyond the limit, since rounding may have changed their order.
const SPARE: usize = 10;
/// So few chunks are read from SQLite faster than a graph finds them among the others.
const READ_UP_TO: usize = 2_000;
/// The same for one segment.
const READ_IN_A_SEGMENT: usize = 200;

enum Loaded {
    Graph(Index),
    List(Vec<Listed>),
}

struct Listed {
    id: i64,
    vector: Vec<i8>,
    length: f32,
}

fn dot(a: &[i8], b: &[i8]) -> f32 {
    a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum::<i32>() as f32
}

impl Loaded {
    /// `among` is sorted.
    fn search(&self, vector: &[i8], among: Option<&[i64]>, limit: usize) -> Result<Vec<Scored>> {
        let admits = |id: i64| among.is_none_or(|ids| ids.binary_search(&id).is_ok());
        Ok(match self {
            Self::Graph(index) if index.size() == 0 => Vec::new(),
            Self::Graph(index) => {
                let found = index.filtered_search(vector, limit, |key| admits(key as i64))?;
                let scored = |(&key, distance)| Scored { id: key as i64, score: 1.0 - distance };
                found.keys.iter().zip(found.distances).map(scored).collect()
            }
            Self::List(list) => {
                let length = dot(vector, vector).sqrt();
                let scored =
                    |one: &Listed| Scored { id: one.id, score: dot(&one.vector, vector) / (one.length * length) };
                Scored::best(list.iter().filter(|one| admits(one.id)).map(scored).collect(), limit)
            }
        })
    }
}

/// It follows the store by itself.
#[derive(Default)]
pub struct VectorIndex {
    loaded: HashMap<Segment, Loaded>,
}

impl VectorIndex {
    /// Loads the graphs, and builds those that are missing or damaged. Without it, search is right but slower.
    pub fn open(store: &Store, on_built: OnBuilt) -> Result<Self> {
        let mut index = Self::default();
        index.load_graphs(store, &store.segments(store.generation()?)?)?;
        if let Err(error) = store.build_graphs(on_built) {
            tracing::warn!("searching without a part of the vector index: {error:#}");
        }
        Ok(index)
    }

    /// The nearest chunks by cosine, best first, out of all or of those `among`, which is sorted.
    pub fn search(
        &mut self,
        store: &Store,
        vector: &[f32],
        among: Option<&[i64]>,
        limit: usize,
    ) -> Result<Vec<Scored>> {
        if let Some(ids) = among.filter(|ids| ids.len() <= READ_UP_TO) {
            return store.nearest_among(vector, ids, limit);
        }
        let _snapshot = store.snapshot()?;
        self.follow(store)?;
        let (query, mut found, mut ids) = (rounded(vector), Vec::new(), Vec::new());
        for (segment, loaded) in &self.loaded {
            let start = |ids: &[i64], number| ids.partition_point(|id| id / SEGMENT < number);
            let among = among.map(|ids| &ids[start(ids, segment.number)..start(ids, segment.number + 1)]);
            match among.filter(|few| few.len() <= READ_IN_A_SEGMENT) {
                Some(few) => ids.extend(few),
                None => found.extend(loaded.search(&query, among, limit + SPARE)?),
            }
        }
        ids.extend(Scored::best(found, limit + SPARE).iter().map(|one| one.id));
        store.nearest_among(vector, &ids, limit)
    }

    fn follow(&mut self, store: &Store) -> Result<()> {
        let segments = store.segments(store.generation()?)?;
        self.loaded.retain(|segment, _| segments.contains(segment));
        self.load_graphs(store, &segments)?;
        let unloaded = Vec::from_iter(segments.into_iter().filter(|segment| !self.loaded.contains_key(segment)));
        for segment in unloaded {
            let listed =
                |(id, vector): (i64, Vec<i8>)| Listed { id, length: dot(&vector, &vector).sqrt().max(1.0), vector };
            let list = store.vectors_in(segment, rounded)?.into_iter().map(listed).collect();
            self.loaded.insert(segment, Loaded::List(list));
        }
        Ok(())
    }

    fn load_graphs(&mut self, store: &Store, segments: &[Segment]) -> Result<()> {
        let lacks_graph = |one: &&Segment| one.is_sealed && !matches!(self.loaded.get(one), Some(Loaded::Graph(_)));
        let (wanted, folder) = (Vec::from_iter(segments.iter().filter(lacks_graph)), &store.folder);
        let found: Vec<_> = wanted.into_par_iter().filter_map(|&one| Some((one, graphs::load(folder, one)?))).collect();
        for (segment, index) in found {
            index.reserve_capacity_and_threads(index.size(), 1)?;
            index.change_expansion_search(EXPANSION);
            self.loaded.insert(segment, Loaded::Graph(index));
        }
        Ok(())
    }
}
