//! The answers that were given, and the gate's cache of scores.

use anyhow::Result;
use rusqlite::params;

use crate::Store;

impl Store {
    /// Returns the answer's id. `sources` are the documents that the model was shown.
    pub fn record_answer(
        &self,
        question: &str,
        answer: &str,
        adapter: Option<&str>,
        sources: &[&str],
    ) -> Result<String> {
        self.write(|transaction| {
            let sql = "INSERT INTO answers (id, question, answer, adapter) VALUES (lower(hex(randomblob(8))), ?, ?, ?) RETURNING id";
            let id: String = transaction.query_row(sql, params![question, answer, adapter], |row| row.get(0))?;
            for source in sources {
                transaction.execute("INSERT OR IGNORE INTO answer_sources VALUES (?, ?)", [&id, *source])?;
            }
            Ok(id)
        })
    }

    pub fn cached_outcome(&self, key: &str) -> Result<Option<String>> {
        self.value("SELECT outcome FROM outcomes WHERE key = ?", [key])
    }

    pub fn cache_outcome(&self, key: &str, outcome: &str) -> Result<()> {
        self.connection.execute("INSERT OR REPLACE INTO outcomes VALUES (?, ?)", [key, outcome])?;
        Ok(())
    }
}
