//! Removing documents, and with them all that came from them.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::Store;

/// What stands around a pin's question in the gate's verdicts.
const BEFORE_PIN: &str = "the pinned question \"";
const AFTER_PIN: &str = "\" was right and is now wrong";
const WITHOUT_PIN: &str = "rejected: a pinned question was right and is now wrong";

/// What a person made that rests on a passage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dependents {
    pub corrections: usize,
    pub pins: usize,
}

impl Store {
    /// Erases documents from the tables, the journal and the vector index. What rests on a passage that another
    /// document of the collection has too moves there. Returns what was deleted with them.
    pub fn remove_documents(&self, sources: &[String]) -> Result<Dependents> {
        if sources.is_empty() {
            return Ok(Dependents::default());
        }
        let deleted = self.write(|transaction| {
            for source in sources {
                self.take_out(source, true)?;
            }
            let deleted = self.erase_dependents(sources)?;
            transaction.execute("UPDATE library SET revision = revision + 1", [])?;
            Ok(deleted)
        })?;
        self.delete_stale_graphs().and(self.empty_journal())?;
        Ok(deleted)
    }

    /// Inside a transaction, for files that have left the library.
    pub(crate) fn erase_dependents(&self, sources: &[String]) -> Result<Dependents> {
        let mut deleted = Dependents::default();
        let mut answers = HashSet::new();
        for source in sources {
            self.hand_over_to_copies(source)?;
            answers.extend(self.answers_from(source)?);
        }
        for source in sources {
            self.erase_examples("source = ?", [source])?;
            let delete = |rows: &str| self.execute(&format!("DELETE FROM {rows}"), [source]);
            delete(
                "feedback WHERE correction IS NULL AND answer IN (SELECT answer FROM answer_passages WHERE source = ?)",
            )?;
            delete("answers WHERE id IN (SELECT answer FROM answer_passages WHERE source = ?)")?;
            delete("answer_quotes WHERE source = ?")?;
            delete("folders WHERE source = ? AND inode = 0 AND source NOT IN (SELECT source FROM files)")?;
            deleted.corrections += delete("feedback WHERE source = ? AND correction IS NOT NULL")?;
            deleted.pins += delete("pins WHERE source = ?")?;
        }
        self.erase_quotes(&answers)?;
        self.erase_loose_text()?;
        Ok(deleted)
    }

    /// Of the rows of `departed_passages` that meet the condition, unless a document has the passage.
    pub(crate) fn erase_examples(&self, condition: &str, values: impl rusqlite::Params + Copy) -> Result<()> {
        for table in ["examples", "written"] {
            let sql = format!(
                "DELETE FROM {table} WHERE passage IN (SELECT passage FROM departed_passages WHERE {condition})
                 AND passage NOT IN (SELECT digest FROM chunks)"
            );
            self.execute(&sql, values)?;
        }
        self.execute(&format!("DELETE FROM departed_passages WHERE {condition}"), values)?;
        Ok(())
    }

    /// Deletes the text that runs have kept, and that may be any document's.
    fn erase_loose_text(&self) -> Result<()> {
        let quotes_a_lost_pin = |reason: &str| {
            format!(
                "instr({reason}, ?1) AND NOT EXISTS (SELECT 1 FROM pins WHERE instr({reason}, ?1 || question || ?2))"
            )
        };
        let values = [BEFORE_PIN, AFTER_PIN, WITHOUT_PIN];
        self.execute(&format!("UPDATE adapters SET reason = ?3 WHERE {}", quotes_a_lost_pin("reason")), values)?;
        let sql = format!(
            "UPDATE runs SET record = json_set(record, '$.reason', ?3)
             WHERE iif(status = 'finished' AND json_valid(record), {}, false)",
            quotes_a_lost_pin("record ->> 'reason'")
        );
        self.execute(&sql, values)?;
        Ok(self.connection.execute_batch("DELETE FROM outcomes; DELETE FROM run_samples")?)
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
}
