//! Removing documents, and with them all that came from them.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::documents::{SELECT_CHUNKS, stored_chunk};
use crate::{Chunk, Store};

/// What a person made that rests on a passage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dependents {
    pub corrections: usize,
    pub pins: usize,
}

impl Store {
    /// Erases documents from the tables, the journal and the vector index. What rests on a passage that another
    /// document has too, as after a rename, moves there. Returns what was deleted with them.
    pub fn remove_documents(&self, sources: &[String]) -> Result<Dependents> {
        if sources.is_empty() {
            return Ok(Dependents::default());
        }
        let deleted = self.write(|transaction| {
            let mut deleted = Dependents::default();
            for source in sources {
                self.mark_learners(source)?;
                let chunks = self.delete_document(source)?;
                self.retire_examples(&chunks)?;
                self.retire_pictures(&chunks)?;
            }
            for source in sources {
                for table in ["answer_passages", "feedback", "pins"] {
                    let twin = "SELECT documents.source FROM chunks JOIN documents ON documents.id = document WHERE digest = passage";
                    transaction.execute(&format!("UPDATE {table} SET source = coalesce(({twin}), source) WHERE source = ?"), [source])?;
                }
                self.blank_in_conversations(source)?;
                let delete = |rows: &str| transaction.execute(&format!("DELETE FROM {rows}"), [source]);
                delete("answers WHERE id IN (SELECT answer FROM answer_passages WHERE source = ?)")?;
                deleted.corrections += delete("feedback WHERE source = ? AND correction IS NOT NULL")?;
                delete("files WHERE source = ?")?;
                delete("folders WHERE source = ?")?;
                deleted.pins += delete("pins WHERE source = ?")?;
            }
            transaction.execute_batch(
                "DELETE FROM feedback WHERE correction IS NULL AND answer NOT IN (SELECT id FROM answers);
                 UPDATE library SET revision = revision + 1; DELETE FROM outcomes; DELETE FROM run_samples",
            )?;
            Ok(deleted)
        })?;
        self.delete_stale_graphs().and(self.empty_journal())?;
        Ok(deleted)
    }

    /// Later questions of a conversation were recorded with the answers that came from the document.
    fn blank_in_conversations(&self, source: &str) -> Result<()> {
        let sql =
            "SELECT answers.answer FROM answer_passages JOIN answers ON id = answer_passages.answer WHERE source = ?1
                   UNION SELECT correction FROM feedback WHERE source = ?1 AND correction IS NOT NULL";
        for answer in self.rows(sql, [source], |row| row.get::<_, String>(0))? {
            for table in ["answers", "feedback"] {
                let sql = format!(
                    "UPDATE {table} SET history = replace(history, ?1 || json_quote(?2), ?1 || json_quote(''))
                     WHERE instr(history, json_quote(?2))"
                );
                self.connection.prepare_cached(&sql)?.execute([r#""role":"assistant","content":"#, &answer])?;
            }
        }
        Ok(())
    }

    /// SQLite waits for readers and writers, but gives up at once if another connection is emptying it too.
    pub(crate) fn empty_journal(&self) -> Result<()> {
        let began = Instant::now();
        while self.value("PRAGMA wal_checkpoint(TRUNCATE)", [])? == Some(true) {
            ensure!(
                began.elapsed() < Duration::from_secs(60),
                "it is removed, but its text stays in ragwell.db-wal while another program reads the \
                 database; close that program"
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }

    /// What adapters learned from the document is put down to a copy of it or, without one, marked as removed.
    fn mark_learners(&self, source: &str) -> Result<()> {
        let sql =
            "SELECT source FROM documents WHERE source != ?1 AND hash = (SELECT hash FROM documents WHERE source = ?1)";
        let sql_to_mark = "UPDATE OR REPLACE adapter_sources SET source = coalesce(?2, source), removed = ?2 IS NULL
                           WHERE source = ?1 AND NOT removed";
        self.connection.execute(sql_to_mark, (source, self.value::<String>(sql, [source])?))?;
        Ok(())
    }

    /// Returns its chunks.
    pub(crate) fn delete_document(&self, source: &str) -> Result<Vec<Chunk>> {
        let chunks = self.rows(&format!("{SELECT_CHUNKS} WHERE source = ?"), [source], stored_chunk)?;
        self.connection.execute("DELETE FROM documents WHERE source = ?", [source])?;
        self.count_in_segments(
            chunks.iter().filter(|stored| !stored.chunk.is_wordless()).map(|stored| stored.id).collect(),
            -1,
        )?;
        Ok(chunks.into_iter().map(|stored| stored.chunk).collect())
    }

    /// Of those among `passages` that no document has any more.
    pub(crate) fn retire_examples(&self, passages: &[Chunk]) -> Result<()> {
        for table in ["examples", "written"] {
            let sql = format!(
                "DELETE FROM {table} WHERE passage = ?1 AND NOT EXISTS (SELECT 1 FROM chunks WHERE digest = ?1)"
            );
            let mut delete = self.connection.prepare_cached(&sql)?;
            passages.iter().try_for_each(|passage| delete.execute([passage.digest()]).map(drop))?;
        }
        Ok(())
    }

    /// Those whose passage has been edited.
    pub fn flagged(&self) -> Result<Dependents> {
        let count = |rows: &str| {
            let sql = format!(
                "SELECT count(*) FROM {rows} passage IS NOT NULL AND NOT EXISTS (SELECT 1 FROM chunks WHERE digest = passage)"
            );
            anyhow::Ok(self.value::<u32>(&sql, [])?.unwrap_or(0) as usize)
        };
        Ok(Dependents { corrections: count("feedback WHERE correction IS NOT NULL AND")?, pins: count("pins WHERE")? })
    }

    /// The documents that the adapter learned from, and that the library has under no name now.
    pub fn removed_sources(&self, adapter: &str) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT source FROM adapter_sources AS learned WHERE adapter = ? AND removed
                   AND NOT EXISTS (SELECT 1 FROM documents WHERE hash = learned.hash) ORDER BY source";
        self.rows(sql, [adapter], |row| row.get(0))
    }
}
