//! The documents that adapters and the open run learned from, and what follows when those leave or are closed.

use anyhow::Result;
use rusqlite::params;

use crate::collections::is_untrained;
use crate::{Store, Trace};

const LEARNERS: [&str; 2] = ["adapter_sources", "run_sources"];

/// Why an adapter must answer nobody.
#[derive(Clone, Debug, PartialEq)]
pub enum Retirement {
    /// A person removed this document.
    Removed(String),
    /// A person keeps this collection out of training.
    KeptOut(String),
    /// Some key may not read this collection, and no admin has let it into training.
    Restricted(String),
}

impl std::fmt::Display for Retirement {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Removed(source) => write!(f, "{source}, which was removed"),
            Self::KeptOut(name) => write!(f, "the collection `{name}`, which is kept out of training"),
            Self::Restricted(name) => write!(f, "the collection `{name}`, which not every key may read"),
        }
    }
}

/// A document whose text is in a run's data.
#[derive(Clone, Debug, Default)]
pub struct RunSource {
    pub source: String,
    /// The digests of some of its passages, which find it if it has been renamed.
    pub passages: Vec<String>,
    /// False if it gave only held-out questions.
    pub trained: bool,
}

impl Store {
    pub fn retirement(&self, adapter: &str) -> Result<Option<Retirement>> {
        self.first_retirement("adapter_sources", "adapter", adapter)
    }

    /// Why the open run must not go on.
    pub fn run_retirement(&self, run: &str) -> Result<Option<Retirement>> {
        self.first_retirement("run_sources", "run", run)
    }

    fn first_retirement(&self, table: &str, column: &str, id: &str) -> Result<Option<Retirement>> {
        let sql = format!(
            "SELECT source, barred, place, place IN kept_out FROM (
                SELECT source, barred, iif(removed, learned.collection, files.collection) AS place
                FROM {table} AS learned LEFT JOIN files USING (source) WHERE {column} = ?
             ) WHERE barred OR {} ORDER BY barred DESC, source LIMIT 1",
            is_untrained("place")
        );
        let mut found = self.rows(&sql, [id], |row| {
            Ok(if row.get(1)? {
                Retirement::Removed(row.get(0)?)
            } else if row.get(3)? {
                Retirement::KeptOut(row.get(2)?)
            } else {
                Retirement::Restricted(row.get(2)?)
            })
        })?;
        Ok(found.pop())
    }

    /// The documents that the adapter learned from, and that the library has under no name now.
    pub fn removed_sources(&self, adapter: &str) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT source FROM adapter_sources WHERE adapter = ? AND removed ORDER BY source";
        self.rows(sql, [adapter], |row| row.get(0))
    }

    /// A document that has left, or that no longer bears out what the adapter learned from it. With `any_edit`, one
    /// that has changed at all.
    pub fn outdated_source(&self, adapter: &str, any_edit: bool) -> Result<Option<String>> {
        let sql = "SELECT source FROM adapter_sources AS learned WHERE adapter = ?
                   AND (removed OR outdated OR (? AND NOT EXISTS (SELECT 1 FROM documents WHERE hash = learned.hash)))
                   ORDER BY removed DESC, source LIMIT 1";
        self.value(sql, params![adapter, any_edit])
    }

    /// A document that the open run trains on, and that has left the library.
    pub fn run_s_lost_source(&self, run: &str) -> Result<Option<String>> {
        self.value("SELECT min(source) FROM run_sources WHERE run = ? AND trained AND removed GROUP BY run", [run])
    }

    /// Records the run's documents, and those of the adapter that it starts from, unless it has done so before.
    pub fn put_run_sources(&self, run: &str, parent: Option<&str>, sources: &[RunSource]) -> Result<()> {
        self.write(|_| {
            if self.value::<bool>("SELECT true FROM run_sources WHERE run = ? LIMIT 1", [run])?.is_some() {
                return Ok(());
            }
            let sql = "INSERT OR IGNORE INTO run_sources
                       SELECT ?1, source, hash, false, NULL, false, false, ?3 FROM documents WHERE source = ?2
                       UNION ALL SELECT ?1, source, NULL, true, collection, removed, false, ?3 FROM departed WHERE source = ?2";
            for one in sources {
                self.execute(sql, params![run, self.present_path(one)?, one.trained])?;
            }
            let sql = "INSERT OR REPLACE INTO run_sources
                       SELECT ?, source, hash, removed, collection, barred, outdated, true FROM adapter_sources WHERE adapter = ?";
            self.execute(sql, params![run, parent])?;
            Ok(())
        })
    }

    fn present_path(&self, RunSource { source, passages, .. }: &RunSource) -> Result<String> {
        if self.trace_at(source)?.is_none() {
            for digest in passages {
                if let Some(stored) = self.chunk_with(digest)? {
                    return Ok(stored.source);
                }
            }
        }
        Ok(source.clone())
    }

    /// Inside the transaction that ends the run.
    pub(crate) fn inherit_sources(&self, adapter: &str, run: &str) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO adapter_sources (adapter, source, hash, removed, collection, barred, outdated)
                   SELECT ?, source, hash, removed, collection, barred, outdated FROM run_sources WHERE run = ? AND trained";
        self.execute(sql, [adapter, run])?;
        Ok(())
    }

    /// What was learned from a document that is leaving is put down to a copy of it, or else marked.
    pub(crate) fn mark_learners(&self, Trace { source, collection, .. }: &Trace, barred: bool) -> Result<()> {
        let sql = format!(
            "SELECT source FROM documents JOIN files USING (source)
             WHERE source != ?1 AND documents.hash = (SELECT hash FROM documents WHERE source = ?1) AND NOT {}",
            is_untrained("collection")
        );
        let copy: Option<String> = self.value(&sql, [source])?;
        for table in LEARNERS {
            if let Some(copy) = &copy {
                self.execute(
                    &format!("UPDATE OR REPLACE {table} SET source = ? WHERE source = ? AND NOT removed"),
                    [copy, source],
                )?;
            }
            // The text as it leaves still bears out what was learned, so its return is enough.
            let sql = format!(
                "UPDATE OR REPLACE {table} SET hash = ifnull((SELECT hash FROM documents WHERE source = ?1), hash)
                 WHERE source = ?1 AND NOT removed AND NOT outdated"
            );
            self.execute(&sql, [source])?;
            let sql = format!(
                "UPDATE {table} SET removed = true, barred = barred OR ?, collection = ifnull(collection, ?) WHERE source = ?"
            );
            self.execute(&sql, params![barred, collection, source])?;
        }
        Ok(())
    }

    /// For a file that is back, perhaps edited.
    pub(crate) fn unmark_learners(&self, source: &str) -> Result<()> {
        for table in LEARNERS {
            let sql = format!("UPDATE {table} SET removed = false, collection = NULL WHERE source = ? AND NOT barred");
            self.execute(&sql, [source])?;
        }
        Ok(())
    }

    /// For a text that is back just as it was learned, under any name.
    pub(crate) fn restore_learners(&self, source: &str, hash: &str) -> Result<()> {
        for table in LEARNERS {
            let sql = format!(
                "UPDATE OR REPLACE {table} SET source = ?1, removed = false, collection = NULL, barred = false, outdated = false
                 WHERE hash = ?2 AND (removed OR (outdated AND source = ?1))"
            );
            self.execute(&sql, [source, hash])?;
        }
        Ok(())
    }

    /// For an example whose sentence has been edited out of the document.
    pub(crate) fn outdate_learners_of_example(&self, source: &str, example: i64) -> Result<()> {
        let sql = "UPDATE adapter_sources SET outdated = true
                   WHERE source = ? AND adapter IN (SELECT id FROM adapters WHERE newest_example >= ?)";
        self.execute(sql, params![source, example])?;
        self.execute("UPDATE run_sources SET outdated = true WHERE source = ?", [source])?;
        Ok(())
    }

    /// For a correction that is about to be withdrawn. Without its hash, no return of the document undoes this.
    pub(crate) fn outdate_learners_of_correction(&self, id: &str) -> Result<()> {
        let correction = "FROM feedback WHERE answer = ?1 AND correction IS NOT NULL";
        let mark = format!("SET outdated = true, hash = NULL WHERE source = (SELECT source {correction})");
        let sql = format!(
            "UPDATE adapter_sources {mark} AND adapter IN
             (SELECT id FROM adapters WHERE newest_example > 0 AND created_at >= (SELECT given_at {correction}))"
        );
        self.execute(&sql, [id])?;
        self.execute(&format!("UPDATE run_sources {mark}"), [id])?;
        Ok(())
    }

    /// The documents behind the recorded answers and corrections that have this text.
    pub fn sources_of_answer(&self, text: &str) -> Result<Vec<String>> {
        let sql = "SELECT source FROM answers JOIN answer_passages ON answer_passages.answer = id
                   WHERE substr(answers.answer, 1, 40) = substr(?1, 1, 40) AND answers.answer = ?1
                   UNION SELECT source FROM feedback WHERE correction = ?1 AND source IS NOT NULL";
        self.rows(sql, [text], |row| row.get(0))
    }
}
