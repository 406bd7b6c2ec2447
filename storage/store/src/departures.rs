//! Documents that leave the library unasked. Their text goes at once; what people made waits for them to return.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use rusqlite::params;

use crate::{Chunk, Sketch, Store, Trace};

/// How long what people made waits for a file or a passage that has gone.
pub const DAYS_SET_ASIDE: i64 = 90;
/// The ids of the answers that are set aside with a document.
pub(crate) const SET_ASIDE: &str = "(SELECT answer FROM departed CROSS JOIN answer_passages USING (source))";

/// In seconds from 1970.
pub fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Store {
    /// Takes the files' text out of the tables, the journal and the vector index.
    pub fn set_documents_aside(&self, sources: &[String]) -> Result<()> {
        if sources.is_empty() {
            return Ok(());
        }
        self.write(|transaction| {
            for source in sources {
                self.take_out(source, false)?;
            }
            for source in sources {
                self.hand_over_to_copies(source)?;
            }
            Ok(transaction.execute_batch("UPDATE library SET revision = revision + 1; DELETE FROM outcomes")?)
        })?;
        self.delete_stale_graphs().and(self.empty_journal())
    }

    /// Inside a transaction. Deletes the file's document, and leaves its trace.
    pub(crate) fn take_out(&self, source: &str, removed: bool) -> Result<()> {
        let Some(mut trace) = self.trace_at(source)? else { return Ok(()) };
        self.mark_learners(&trace, removed)?;
        let chunks = self.delete_document(source)?;
        self.set_examples_aside(source, &chunks)?;
        self.retire_pictures(&chunks)?;
        self.execute("DELETE FROM files WHERE source = ?", [source])?;
        trace.sketch = Sketch::of(&chunks);
        trace.gone_at = Some(now());
        // A file that was emptied, and now goes too, is known by the text that it had.
        if let Some(earlier) = self.departed_at(source)? {
            trace = Trace { collection: trace.collection, ..earlier };
        }
        trace.removed |= removed;
        self.insert_departed(&trace)
    }

    /// What rests on a passage that another document of the collection has too moves there.
    pub(crate) fn hand_over_to_copies(&self, source: &str) -> Result<()> {
        let copy = "SELECT documents.source FROM chunks CROSS JOIN documents ON documents.id = document
                    CROSS JOIN files ON files.source = documents.source
                    WHERE digest = passage AND files.collection = (SELECT collection FROM departed WHERE source = ?1)";
        for table in ["answer_passages", "answer_quotes", "feedback", "pins"] {
            self.execute(
                &format!("UPDATE {table} SET source = coalesce(({copy}), source) WHERE source = ?1"),
                [source],
            )?;
        }
        Ok(())
    }

    /// For passages that the file has lost.
    pub(crate) fn set_examples_aside(&self, source: &str, passages: &[Chunk]) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO departed_passages (source, passage) SELECT ?1, ?2
                   WHERE EXISTS (SELECT 1 FROM written WHERE passage = ?2) OR EXISTS (SELECT 1 FROM examples WHERE passage = ?2)";
        for passage in passages {
            self.execute(sql, [source, &passage.digest()])?;
        }
        Ok(())
    }

    /// Inside the transaction that gives a file its new chunks. `began` is when that did.
    pub(crate) fn welcome(&self, source: &str, hash: &str, chunks: &[&Chunk], began: i64) -> Result<()> {
        let mut since = began;
        if let Some(trace) = self.departed_at(source)? {
            self.execute("DELETE FROM departed WHERE source = ?", [source])?;
            since = trace.gone_at.unwrap_or(began);
            // Another text under the same name does not undo a deletion.
            if trace
                .sketch
                .zip(Sketch::of(chunks.iter().copied()))
                .is_some_and(|(old, new)| old.likeness(&new).is_some())
            {
                self.unmark_learners(source)?;
            }
        }
        let sql = "SELECT id, sentence FROM departed_passages JOIN examples USING (passage)
                   WHERE source = ? AND gone_at >= ? AND passage NOT IN (SELECT digest FROM chunks) ORDER BY id";
        let orphans: Vec<(i64, String)> = self.rows(sql, params![source, since], |row| row.try_into())?;
        if !orphans.is_empty() {
            let text = Vec::from_iter(chunks.iter().map(|chunk| one_line(&chunk.text))).join(" ");
            if let Some((id, _)) = orphans.iter().find(|(_, sentence)| !text.contains(&one_line(sentence))) {
                self.outdate_learners_of_example(source, *id)?;
            }
        }
        self.restore_learners(source, hash)
    }

    /// Erases what has waited for `DAYS_SET_ASIDE`, and returns the documents that it waited for.
    pub fn expire_departed(&self) -> Result<Vec<String>> {
        let deadline = [now() - DAYS_SET_ASIDE * 24 * 3600];
        let sql = "SELECT true FROM departed WHERE gone_at < ?1 UNION ALL SELECT true FROM departed_passages WHERE gone_at < ?1 LIMIT 1";
        if self.value::<bool>(sql, deadline)?.is_none() {
            return Ok(Vec::new());
        }
        let erased = self.write(|_| {
            let sql = "SELECT source FROM departed WHERE gone_at < ? AND bytes IS NOT NULL AND NOT removed";
            let documents: Vec<String> = self.rows(sql, deadline, |row| row.get(0))?;
            let sql = "SELECT source FROM departed WHERE gone_at < ?";
            let files: Vec<String> = self.rows(sql, deadline, |row| row.get(0))?;
            if !files.is_empty() {
                self.erase_dependents(&files)?;
            }
            self.execute("DELETE FROM departed WHERE gone_at < ?", deadline)?;
            self.erase_examples("gone_at < ?", deadline)?;
            Ok(documents)
        })?;
        self.empty_journal()?;
        Ok(erased)
    }
}
