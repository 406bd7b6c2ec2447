//! A change of embedder. The new vectors are written beside the old, which are searched until the last is there.

use std::fs::TryLockError;
use std::time::Duration;

use anyhow::{Result, bail};

use crate::documents::{SELECT_CHUNKS, stored_chunk};
use crate::graphs::OnBuilt;
use crate::{EmbedderId, SEGMENT, Store, StoredChunk};

const LOCK: &str = "reindex";
const BATCH: i64 = 64;

impl Store {
    /// Whether `replace_vectors` is running, in any process.
    pub fn is_reindexing(&self) -> Result<bool> {
        Ok(matches!(self.lock_file(LOCK)?.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Goes on from where an earlier call for the same embedder was stopped. `embed` is also told how many chunks
    /// are done. Returns the number of chunks.
    pub fn replace_vectors(
        &self,
        embedder: EmbedderId,
        mut embed: impl FnMut(&[StoredChunk], usize) -> Result<Vec<Vec<f32>>>,
        on_built: OnBuilt,
    ) -> Result<usize> {
        let lock = self.lock_file(LOCK)?;
        // `is_reindexing` holds it for an instant.
        if !(0..20).any(|_| lock.try_lock().inspect_err(|_| std::thread::sleep(Duration::from_millis(10))).is_ok()) {
            bail!("another `ragwell reindex` is running on this data folder; wait for its end");
        }
        let sql = "UPDATE library SET next_generation = next_generation + 1, next_hash = ?1 WHERE next_hash IS NOT ?1";
        self.write(|transaction| Ok(transaction.execute(sql, [embedder.hash])?))?;
        let next: i64 = self.value("SELECT next_generation FROM library", [])?.unwrap_or(0);
        self.delete_other_generations()?;
        let sql = "SELECT count(*), ifnull(max(chunk), 0) FROM vectors WHERE generation = ?";
        let (mut done, mut last) = self.rows(sql, [next], |row| Ok((row.get::<_, i64>(0)? as usize, row.get(1)?)))?[0];
        let sql = format!("{SELECT_CHUNKS} WHERE chunks.id > ? ORDER BY chunks.id LIMIT ?");
        loop {
            let batch = self.rows(&sql, [last, BATCH], stored_chunk)?;
            if let Some(newest) = batch.last() {
                let mut embedded = Vec::new();
                let mut others = Vec::new();
                for chunk in &batch {
                    if self.lacks_vector(chunk.id)? { &mut others } else { &mut embedded }.push(chunk.clone());
                }
                let mut vectors = embed(&embedded, done)?;
                vectors.resize(batch.len(), Vec::new());
                self.put_vectors(&[embedded, others].concat(), &vectors, next)?;
                (done, last) = (done + batch.len(), newest.id);
                continue;
            }
            self.build_graphs_of(next, true, on_built)?;
            if self.switch_to(embedder, last)? {
                break;
            }
        }
        self.delete_other_generations()?;
        self.chunk_count()
    }

    /// For the chunks that are still there.
    fn put_vectors(&self, chunks: &[StoredChunk], vectors: &[Vec<f32>], generation: i64) -> Result<()> {
        self.write(|_| {
            for (chunk, vector) in chunks.iter().zip(vectors) {
                if !chunk.chunk.is_wordless() && !self.digests(&[chunk.id])?.is_empty() {
                    self.put_vector(chunk.id, generation, vector)?;
                }
            }
            Ok(())
        })
    }

    /// Does nothing, and returns false, if a chunk has come after `last`.
    fn switch_to(&self, embedder: EmbedderId, last: i64) -> Result<bool> {
        self.write(|transaction| {
            let sql = "UPDATE library SET generation = next_generation, next_hash = NULL
                       WHERE NOT EXISTS (SELECT 1 FROM chunks WHERE id > ?)";
            let is_whole = transaction.execute(sql, [last])? > 0;
            is_whole.then(|| self.record_change(embedder)).transpose()?;
            Ok(is_whole)
        })
    }

    /// A segment at a time, so that other writers get their turn.
    fn delete_other_generations(&self) -> Result<()> {
        let sql = "DELETE FROM vectors WHERE chunk >= ?1 AND chunk < ?1 + ?2
                   AND generation NOT IN (SELECT generation FROM library UNION SELECT next_generation FROM library)";
        for segment in self.segments(self.generation()?)? {
            self.write(|transaction| Ok(transaction.execute(sql, [segment.number * SEGMENT, SEGMENT])?))?;
        }
        self.delete_stale_graphs()
    }
}
