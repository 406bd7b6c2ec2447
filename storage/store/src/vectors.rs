//! The chunks' vectors, and the segments that the index is cut into.

use anyhow::{Context, Result};
use half::f16;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;
use rusqlite::params;

use crate::Store;

/// The chunk ids in a segment. Its graph takes a second or two to build, and without one it is searched in a
/// millisecond or two.
pub const SEGMENT: i64 = 1 << 14;

/// A chunk that a search found. A higher score is better.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scored {
    pub id: i64,
    pub score: f32,
}

impl Scored {
    pub(crate) fn best(mut all: Vec<Self>, limit: usize) -> Vec<Self> {
        all.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(a.id.cmp(&b.id)));
        all.truncate(limit);
        all
    }
}

/// Two that are equal hold the same vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Segment {
    pub number: i64,
    pub generation: i64,
    pub stamp: i64,
    /// All of its ids have been given out, so it can only lose chunks.
    pub is_sealed: bool,
}

pub(crate) fn to_bytes(vector: &[f32]) -> Vec<u8> {
    vector.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes()).collect()
}

pub(crate) fn from_bytes(bytes: &[u8]) -> Vec<f32> {
    Vec::from_iter(bytes.as_chunks().0.iter().map(|value| f16::from_le_bytes(*value))).to_f32_vec()
}

pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The direction in 8 bits. usearch's own rounding keeps unit length, and so uses only four or five of them.
pub(crate) fn rounded(vector: &[f32]) -> Vec<i8> {
    let scale = 127.0 / vector.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    vector.iter().map(|value| (value * scale + 0.5f32.copysign(*value)) as i8).collect()
}

impl Store {
    pub(crate) fn generation(&self) -> Result<i64> {
        self.value("SELECT generation FROM library", [])?.context("the database has lost its `library` row")
    }

    pub(crate) fn put_vector(&self, chunk: i64, generation: i64, vector: &[f32]) -> Result<()> {
        let sql = "INSERT INTO vectors VALUES (?, ?, ?)";
        self.connection.prepare_cached(sql)?.execute(params![chunk, generation, to_bytes(vector)])?;
        Ok(())
    }

    /// Of any chunk with this digest.
    pub fn vector_of(&self, digest: &str) -> Result<Option<Vec<f32>>> {
        let sql = "SELECT vector FROM chunks JOIN vectors ON chunk = chunks.id
                   WHERE digest = ? AND length(vector) > 0 AND generation = (SELECT generation FROM library) LIMIT 1";
        Ok(self.value::<Vec<u8>>(sql, [digest])?.as_deref().map(from_bytes))
    }

    /// The nearest of the chunks `ids` by cosine, best first, without the index.
    pub fn nearest_among(&self, vector: &[f32], ids: &[i64], limit: usize) -> Result<Vec<Scored>> {
        let sql = "SELECT chunk, vector FROM vectors
                   WHERE chunk IN (SELECT value FROM json_each(?)) AND generation = (SELECT generation FROM library)";
        let read = |row: &rusqlite::Row| {
            Ok(Scored { id: row.get(0)?, score: dot(&from_bytes(row.get_ref(1)?.as_blob()?), vector) })
        };
        Ok(Scored::best(self.rows(sql, [format!("{ids:?}")], read)?, limit))
    }

    /// The cosine of each of the chunks `ids`. A chunk without a vector gets that of its table's first chunk.
    pub fn cosines(&self, vector: &[f32], ids: &[i64]) -> Result<Vec<Scored>> {
        let mut cosines = self.nearest_among(vector, ids, usize::MAX)?;
        let sql = "SELECT first.chunk FROM table_passages AS own JOIN table_passages AS first USING (table_id)
                   WHERE own.chunk = ? AND first.first_row = 0";
        for cosine in cosines.iter_mut().filter(|cosine| cosine.score == 0.0) {
            let first = self.value::<i64>(sql, [cosine.id])?;
            cosine.score = self.nearest_among(vector, first.as_slice(), 1)?.first().map_or(0.0, |first| first.score);
        }
        Ok(cosines)
    }

    /// Whether the chunk is found by its words alone.
    pub(crate) fn lacks_vector(&self, chunk: i64) -> Result<bool> {
        let sql =
            "SELECT length(vector) = 0 FROM vectors WHERE chunk = ? AND generation = (SELECT generation FROM library)";
        Ok(self.value(sql, [chunk])?.unwrap_or(false))
    }

    /// The nearest of all chunks to each of the vectors, without the index.
    pub fn nearest_exactly(&self, vectors: &[Vec<f32>], limit: usize) -> Result<Vec<Vec<Scored>>> {
        let mut nearest = vec![Vec::new(); vectors.len()];
        for segment in self.segments(self.generation()?)? {
            let stored = self.vectors_in(segment, <[f32]>::to_vec)?;
            nearest.par_iter_mut().zip(vectors).for_each(|(nearest, vector)| {
                nearest.extend(stored.iter().map(|(id, stored)| Scored { id: *id, score: dot(stored, vector) }));
                *nearest = Scored::best(std::mem::take(nearest), limit).to_vec();
            });
        }
        Ok(nearest)
    }

    pub(crate) fn segments(&self, generation: i64) -> Result<Vec<Segment>> {
        let sql =
            "SELECT number, stamp, (number + 1) * ? <= (SELECT seq + 1 FROM sqlite_sequence WHERE name = 'chunks')
                   FROM segments ORDER BY number";
        self.rows(sql, [SEGMENT], |row| {
            Ok(Segment { number: row.get(0)?, generation, stamp: row.get(1)?, is_sealed: row.get(2)? })
        })
    }

    pub(crate) fn vectors_in<T>(&self, segment: Segment, keep: impl Fn(&[f32]) -> T) -> Result<Vec<(i64, T)>> {
        let sql = "SELECT chunk, vector FROM vectors
                   WHERE chunk >= ?1 AND chunk < ?1 + ?2 AND generation = ?3 AND length(vector) > 0";
        self.rows(sql, [segment.number * SEGMENT, SEGMENT, segment.generation], |row| {
            Ok((row.get(0)?, keep(&from_bytes(row.get_ref(1)?.as_blob()?))))
        })
    }

    /// An estimate, which takes each segment's chunks to be spread evenly.
    pub(crate) fn chunks_up_to(&self, id: i64) -> Result<f64> {
        let sql = "SELECT total(chunks * min(1, ?1 - number)) FROM segments WHERE number < ?1";
        Ok(self.value(sql, [id as f64 / SEGMENT as f64])?.unwrap_or(0.0))
    }

    /// For chunks that came, with a `sign` of 1, or went, with −1.
    pub(crate) fn count_in_segments(&self, mut ids: Vec<i64>, sign: i64) -> Result<()> {
        let sql = "INSERT INTO segments VALUES (?1, ?2, random())
                   ON CONFLICT DO UPDATE SET chunks = chunks + ?2, stamp = random()";
        ids.sort_unstable();
        for run in ids.chunk_by(|a, b| a / SEGMENT == b / SEGMENT) {
            self.connection.prepare_cached(sql)?.execute([run[0] / SEGMENT, sign * run.len() as i64])?;
        }
        self.connection.prepare_cached("DELETE FROM segments WHERE chunks = 0")?.execute([])?;
        Ok(())
    }
}
