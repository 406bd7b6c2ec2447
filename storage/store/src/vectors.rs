//! The usearch index. Its file only saves time: whatever it lacks or has too much of is put right from SQLite.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use usearch::{Index, IndexOptions, MetricKind, ScalarKind};

use crate::Store;

const FILE: &str = "vectors.usearch";
/// Up to this many vectors, comparing with all of them takes a few milliseconds and misses none.
const EXACT_UP_TO: usize = 20_000;

pub(crate) fn to_bytes(vector: &[f32]) -> Vec<u8> {
    vector.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn from_bytes(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|value| f32::from_le_bytes(*value)).collect()
}

pub(crate) fn delete_file(folder: &Path) -> Result<()> {
    match std::fs::remove_file(folder.join(FILE)) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

impl Store {
    /// Of any chunk with this digest.
    pub fn vector_of(&self, digest: &str) -> Result<Option<Vec<f32>>> {
        let bytes: Option<Vec<u8>> = self.value("SELECT vector FROM chunks WHERE digest = ? LIMIT 1", [digest])?;
        Ok(bytes.as_deref().map(from_bytes))
    }

    /// The nearest of the chunks `ids`, best first, without the index. Vectors have unit length.
    pub fn nearest_among(&self, vector: &[f32], ids: &[i64], limit: usize) -> Result<Vec<i64>> {
        let sql = "SELECT id, vector FROM chunks WHERE id IN (SELECT value FROM json_each(?))";
        let mut scored: Vec<(i64, f32)> = self.rows(sql, [format!("{ids:?}")], |row| {
            let stored = from_bytes(&row.get::<_, Vec<u8>>(1)?);
            Ok((row.get(0)?, stored.iter().zip(vector).map(|(a, b)| a * b).sum()))
        })?;
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(scored.into_iter().take(limit).map(|(id, _)| id).collect())
    }
}

pub struct VectorIndex {
    index: Index,
    /// The library, its embedder and its count of removals. usearch keeps removed vectors, so an index from
    /// before a removal is not patched but built again.
    lineage: String,
    revision: Option<i64>,
}

impl VectorIndex {
    pub fn new(dimensions: usize) -> Result<Self> {
        let options = IndexOptions {
            dimensions,
            metric: MetricKind::Cos,
            quantization: ScalarKind::F16,
            connectivity: 16,
            expansion_add: 128,
            expansion_search: 128,
            multi: false,
        };
        Ok(Self { index: Index::new(&options)?, lineage: String::new(), revision: None })
    }

    /// The ids of the nearest chunks, best first.
    pub fn search(&mut self, store: &Store, vector: &[f32], limit: usize) -> Result<Vec<i64>> {
        self.sync(store)?;
        let matches = match self.index.size() {
            0 => return Ok(Vec::new()),
            1..=EXACT_UP_TO => self.index.exact_search(vector, limit)?,
            _ => self.index.search(vector, limit)?,
        };
        Ok(matches.keys.into_iter().map(|key| key as i64).collect())
    }

    /// Brings the index and its file up to date with the store.
    pub fn sync(&mut self, store: &Store) -> Result<()> {
        let _snapshot = store.connection.unchecked_transaction()?;
        let revision = store.revision()?;
        if self.revision == Some(revision) {
            return Ok(());
        }
        let lineage: String = store
            .value("SELECT id || ' ' || erasures || ' ' || ifnull(embedder_hash, '') FROM library", [])?
            .context("the database has lost its `library` row")?;
        if lineage != self.lineage {
            *self = Self { lineage, ..Self::new(self.index.dimensions())? };
            self.load(&store.folder)?;
        }
        if self.reconcile(store)? {
            self.save(&store.folder)?;
        }
        self.revision = Some(revision);
        Ok(())
    }

    /// Whether anything changed.
    fn reconcile(&self, store: &Store) -> Result<bool> {
        let live: HashSet<i64> = store.rows("SELECT id FROM chunks", [], |row| row.get(0))?.into_iter().collect();
        let last: i64 = store.value("SELECT seq FROM sqlite_sequence WHERE name = 'chunks'", [])?.unwrap_or(0);
        self.index.reserve_capacity_and_threads(self.index.capacity().max(self.index.size() + live.len()).max(1), 1)?;
        let mut changed = false;
        for id in 1..=last {
            match (live.contains(&id), self.index.contains(id as u64)) {
                (true, false) => {
                    let bytes: Vec<u8> =
                        store.value("SELECT vector FROM chunks WHERE id = ?", [id])?.unwrap_or_default();
                    self.index.add(id as u64, &from_bytes(&bytes))?;
                }
                (false, true) => _ = self.index.remove(id as u64)?,
                _ => continue,
            }
            changed = true;
        }
        Ok(changed)
    }

    /// The file starts with this. usearch trusts what it loads, so a damaged or foreign file must not reach it.
    fn checksum(&self, bytes: &[u8]) -> [u8; 32] {
        Sha256::new_with_prefix(&self.lineage).chain_update(bytes).finalize().into()
    }

    fn load(&self, folder: &Path) -> Result<()> {
        let file = std::fs::read(folder.join(FILE)).unwrap_or_default();
        match file.split_first_chunk() {
            Some((checksum, bytes)) if *checksum == self.checksum(bytes) => self.index.load_from_buffer(bytes)?,
            _ => tracing::info!("building the vector index"),
        }
        Ok(())
    }

    fn save(&self, folder: &Path) -> Result<()> {
        let mut bytes = vec![0; self.index.serialized_length()];
        self.index.save_to_buffer(&mut bytes)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&self.checksum(&bytes))?;
        file.write_all(&bytes)?;
        file.persist(folder.join(FILE))?;
        Ok(())
    }
}
