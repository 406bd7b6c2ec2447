//! A file with a usearch graph for each sealed segment. The files only save time: each can be built again from SQLite.

use std::collections::HashSet;
use std::fs::{self, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use usearch::{Index, IndexOptions, MetricKind, ScalarKind};

use crate::Store;
use crate::vectors::{SEGMENT, Segment, rounded};

const FOLDER: &str = "vectors";

/// Told how many graphs of how many are built.
pub type OnBuilt<'a> = &'a dyn Fn(usize, usize) -> Result<()>;

pub(crate) fn path(data_folder: &Path, Segment { number, generation, stamp, .. }: Segment) -> PathBuf {
    data_folder.join(FOLDER).join(format!("{number}-{generation}-{stamp:016x}.usearch"))
}

/// Each file starts with this. usearch trusts what it loads, so a damaged or misnamed file must not reach it.
fn checksum(Segment { number, generation, stamp, .. }: Segment, bytes: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update([number, generation, stamp].map(i64::to_le_bytes).as_flattened());
    hasher.update(bytes);
    hasher.finalize().to_le_bytes()
}

/// `None` if its file is missing or damaged; a damaged one is deleted.
pub(crate) fn load(data_folder: &Path, segment: Segment) -> Option<Index> {
    let path = path(data_folder, segment);
    let file = fs::read(&path).ok()?;
    let sound = file.split_first_chunk().filter(|(sum, bytes)| **sum == checksum(segment, bytes));
    let index = sound.and_then(|(_, bytes)| Index::restore_from_buffer(bytes).ok());
    if index.is_none() {
        tracing::warn!("{} is damaged, and will be built again", path.display());
        let _ = fs::remove_file(path);
    }
    index
}

fn build(vectors: &[(i64, Vec<i8>)], threads: usize) -> Result<Vec<u8>> {
    let index = Index::new(&IndexOptions {
        // A long table may fill a segment with chunks that have no vectors.
        dimensions: vectors.first().map_or(1, |(_, vector)| vector.len()),
        metric: MetricKind::Cos,
        quantization: ScalarKind::I8,
        connectivity: 16,
        expansion_add: 96,
        expansion_search: 0,
        multi: false,
    })?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    index.reserve_capacity_and_threads(vectors.len(), pool.current_num_threads())?;
    pool.install(|| vectors.par_iter().try_for_each(|(id, vector)| index.add(*id as u64, vector)))?;
    let mut bytes = vec![0; index.serialized_length()];
    index.save_to_buffer(&mut bytes)?;
    Ok(bytes)
}

impl Store {
    /// How many graphs `build_graphs` would build.
    pub fn graphs_lacking(&self) -> Result<usize> {
        Ok(self.lacking(self.generation()?)?.len())
    }

    fn lacking(&self, generation: i64) -> Result<Vec<Segment>> {
        let lacks = |segment: &Segment| segment.is_sealed && !path(&self.folder, *segment).exists();
        Ok(self.segments(generation)?.into_iter().filter(lacks).collect())
    }

    /// Builds the graphs that are missing, unless another caller is doing so.
    pub fn build_graphs(&self, on_built: OnBuilt) -> Result<()> {
        self.build_graphs_of(self.generation()?, false, on_built)
    }

    pub(crate) fn build_graphs_of(&self, generation: i64, waits: bool, on_built: OnBuilt) -> Result<()> {
        let total = self.lacking(generation)?.len();
        for done in 0..=total {
            // Held from the reading to the writing, so that a removal's clean-up comes before both or after both.
            let lock = self.lock_file(FOLDER)?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) if waits => lock.lock()?,
                Err(TryLockError::WouldBlock) => break,
                locked => locked?,
            }
            self.delete_stale_files()?;
            let snapshot = self.snapshot()?;
            let Some(&segment) = self.lacking(generation)?.first() else { break };
            let vectors = self.vectors_in(segment, rounded)?;
            let sql = "SELECT chunks = (SELECT count(*) FROM vectors WHERE chunk >= ?1 * ?2 AND chunk < (?1 + 1) * ?2 AND generation = ?3)
                       FROM segments WHERE number = ?1";
            let is_whole = self.value(sql, [segment.number, SEGMENT, generation])?;
            drop(snapshot);
            // A reindex has not yet embedded the chunks that came last.
            if is_whole != Some(true) {
                break;
            }
            on_built(done, total)?;
            self.save(segment, &build(&vectors, self.threads)?).with_context(|| {
                format!("cannot write the vector index in {}; make room on its disk", self.folder.display())
            })?;
        }
        Ok(())
    }

    /// Not synced: the checksum finds a file that a power cut has spoiled.
    fn save(&self, segment: Segment, bytes: &[u8]) -> Result<()> {
        let unfinished = self.folder.join(FOLDER).join("unfinished");
        fs::create_dir_all(self.folder.join(FOLDER))?;
        let mut file = fs::File::create(&unfinished)?;
        let written = file.write_all(&checksum(segment, bytes)).and_then(|()| file.write_all(bytes));
        written.inspect_err(|_| _ = fs::remove_file(&unfinished))?;
        Ok(fs::rename(unfinished, path(&self.folder, segment))?)
    }

    /// Those that hold a vector that the database no longer has.
    pub(crate) fn delete_stale_graphs(&self) -> Result<()> {
        let lock = self.lock_file(FOLDER)?;
        lock.lock()?;
        self.delete_stale_files()
    }

    fn delete_stale_files(&self) -> Result<()> {
        let mut current = HashSet::new();
        let sql = "SELECT generation FROM library UNION SELECT next_generation FROM library";
        for generation in self.rows(sql, [], |row| row.get(0))? {
            current.extend(self.segments(generation)?.into_iter().map(|segment| path(&self.folder, segment)));
        }
        let entries = match fs::read_dir(self.folder.join(FOLDER)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            entries => entries?,
        };
        for entry in entries {
            let path = entry?.path();
            if !current.contains(&path) && path.is_file() {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}
