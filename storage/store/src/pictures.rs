//! The figures' pictures, and their vectors.

use anyhow::Result;
use rusqlite::params;

use crate::vectors::{dot, from_bytes, to_bytes};
use crate::{Chunk, Scored, Store};

const ENCODER_MEMO: &str = "image encoder";

impl Store {
    /// Inside a transaction.
    pub(crate) fn put_pictures(&self, pictures: &[(String, Vec<u8>)]) -> Result<()> {
        let mut insert = self.connection.prepare_cached("INSERT OR IGNORE INTO pictures VALUES (?, ?)")?;
        pictures.iter().try_for_each(|(id, jpeg)| Ok(insert.execute(params![id, jpeg]).map(drop)?))
    }

    /// Of those among `chunks` that no document has any more.
    pub(crate) fn retire_pictures(&self, chunks: &[Chunk]) -> Result<()> {
        let sql = "DELETE FROM pictures WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM chunks WHERE picture = ?1)";
        let (mut delete, mut ids) =
            (self.connection.prepare_cached(sql)?, chunks.iter().flat_map(|chunk| &chunk.picture));
        ids.try_for_each(|id| Ok(delete.execute([id]).map(drop)?))
    }

    /// A JPEG file.
    pub fn picture(&self, id: &str) -> Result<Option<Vec<u8>>> {
        self.value("SELECT jpeg FROM pictures WHERE id = ?", [id])
    }

    pub fn sources_showing(&self, picture: &str) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT source FROM chunks JOIN documents ON documents.id = document WHERE picture = ?";
        self.rows(sql, [picture], |row| row.get(0))
    }

    pub fn has_pictures(&self) -> Result<bool> {
        Ok(self.value::<bool>("SELECT true FROM pictures LIMIT 1", [])?.is_some())
    }

    /// The documents that are one picture without any text.
    pub fn photograph_count(&self) -> Result<usize> {
        let sql = "SELECT count(*) FROM chunks AS own WHERE picture IS NOT NULL AND text = ''
                   AND NOT EXISTS (SELECT 1 FROM chunks WHERE document = own.document AND id != own.id)";
        Ok(self.value::<i64>(sql, [])?.unwrap_or(0) as usize)
    }

    pub fn has_captions(&self) -> Result<bool> {
        Ok(self
            .value::<bool>("SELECT true FROM chunks WHERE picture IS NOT NULL AND text != '' LIMIT 1", [])?
            .is_some())
    }

    /// The name and the hash of the model that the pictures' vectors came from.
    pub fn image_encoder(&self) -> Result<Option<(String, String)>> {
        let memo = self.memo(ENCODER_MEMO)?.unwrap_or_default();
        Ok(memo.split_once(' ').map(|(hash, name)| (name.into(), hash.into())))
    }

    /// Deletes the vectors that came from other weights.
    pub fn use_image_encoder(&self, name: &str, hash: &str) -> Result<()> {
        self.write(|transaction| {
            if self.image_encoder()?.is_some_and(|(_, stored)| stored != hash) {
                transaction.execute_batch("DELETE FROM picture_vectors; UPDATE library SET revision = revision + 1")?;
            }
            self.put_memo(ENCODER_MEMO, Some(&format!("{hash} {name}")))
        })
    }

    pub fn pictures_without_vectors(&self) -> Result<Vec<String>> {
        self.rows("SELECT id FROM pictures WHERE id NOT IN (SELECT picture FROM picture_vectors)", [], |row| row.get(0))
    }

    /// Does nothing if the picture has gone, or another encoder has taken the place of the one with this hash.
    pub fn put_picture_vector(&self, id: &str, encoder: &str, vector: &[f32]) -> Result<()> {
        self.write(|transaction| {
            if self.image_encoder()?.is_some_and(|(_, stored)| stored == encoder) {
                let sql = "INSERT OR REPLACE INTO picture_vectors SELECT id, ? FROM pictures WHERE id = ?";
                transaction.execute(sql, params![to_bytes(vector), id])?;
                transaction.execute_batch("UPDATE library SET revision = revision + 1; DELETE FROM outcomes")?;
            }
            Ok(())
        })
    }

    /// Chunks with the cosines of their pictures, in no order, out of all or of those `among`, which is sorted.
    /// Each picture comes once, with a caption if it has one anywhere.
    pub fn score_pictures(&self, vector: &[f32], among: Option<&[i64]>, captioned: bool) -> Result<Vec<Scored>> {
        let sql = "SELECT picture_vectors.rowid, text = '', chunks.id, vector FROM picture_vectors CROSS JOIN chunks USING (picture)
                   WHERE text != '' OR NOT ?";
        let mut all = self.rows(sql, [captioned], |row| {
            let (order, score) =
                ((row.get(0)?, row.get(1)?, row.get(2)?), dot(&from_bytes(row.get_ref(3)?.as_blob()?), vector));
            Ok::<((i64, bool, i64), f32), _>((order, score))
        })?;
        all.retain(|((.., id), _)| among.is_none_or(|ids| ids.binary_search(id).is_ok()));
        all.sort_unstable_by_key(|(order, _)| *order);
        all.dedup_by_key(|((picture, ..), _)| *picture);
        Ok(all.into_iter().map(|((.., id), score)| Scored { id, score }).collect())
    }
}
