//! Collections, and which of them may be trained on.

use anyhow::Result;

use crate::Store;

/// The ids of the documents that must not be trained on.
pub(crate) const KEPT_OUT: &str =
    "(SELECT id FROM kept_out JOIN files USING (collection) JOIN documents USING (source))";

impl Store {
    /// Those that hold a document, in name order.
    pub fn collections(&self) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT collection FROM files JOIN documents USING (source) ORDER BY collection";
        self.rows(sql, [], |row| row.get(0))
    }

    /// Each with its number of documents, and whether it may be trained on. One may be kept out before it has any.
    pub fn collection_sizes(&self) -> Result<Vec<(String, u32, bool)>> {
        let sql = "SELECT collection, sum(size), collection NOT IN kept_out FROM (
                   SELECT collection, 1 AS size FROM files JOIN documents USING (source) UNION ALL SELECT collection, 0 FROM kept_out)
                   GROUP BY collection ORDER BY collection";
        self.rows(sql, [], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))
    }

    /// In reading order.
    pub fn chunks_in(&self, collection: &str) -> Result<Vec<i64>> {
        let sql = "SELECT chunks.id FROM files JOIN documents USING (source) JOIN chunks ON document = documents.id
                   WHERE collection = ? ORDER BY source, chunks.id";
        self.rows(sql, [collection], |row| row.get(0))
    }

    pub fn collection_of(&self, source: &str) -> Result<Option<String>> {
        self.value("SELECT collection FROM files WHERE source = ?", [source])
    }

    pub fn set_kept_out(&self, collection: &str, kept_out: bool) -> Result<()> {
        self.write(|transaction| {
            let sql = if kept_out {
                "INSERT OR IGNORE INTO kept_out VALUES (?)"
            } else {
                "DELETE FROM kept_out WHERE collection = ?"
            };
            if transaction.execute(sql, [collection])? > 0 {
                transaction.execute("UPDATE library SET revision = revision + 1", [])?;
            }
            Ok(())
        })
    }

    pub fn is_kept_out(&self, source: &str) -> Result<bool> {
        let sql = "SELECT true FROM files JOIN kept_out USING (collection) WHERE source = ?";
        Ok(self.value::<bool>(sql, [source])?.is_some())
    }
}
