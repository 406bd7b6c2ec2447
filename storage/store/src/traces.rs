//! What tells a file again after it has moved or been away, and giving its records a new path.

use anyhow::Result;
use rusqlite::params;

use crate::files::UNDER;
use crate::{Sketch, Store};

/// Every table that names a file by its path, in a column `source`.
pub(crate) const WITH_SOURCES: [&str; 10] = [
    "files",
    "documents",
    "departed",
    "departed_passages",
    "answer_passages",
    "answer_quotes",
    "feedback",
    "pins",
    "adapter_sources",
    "run_sources",
];
const OF_DEPARTED: &str = "SELECT source, collection, identity, mount, bytes, sketch, removed, gone_at FROM departed";
const OF_FILES: &str = "SELECT source, collection, identity, mount,
    iif(source IN (SELECT source FROM documents), nullif(substr(hash, 1, 64), ''), NULL), NULL, false, NULL FROM files";

/// A file that the library has, or had.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    pub source: String,
    pub collection: String,
    /// As in `FileRecord`.
    pub identity: Option<String>,
    pub mount: String,
    /// The hash of its bytes, if they gave a document.
    pub bytes: Option<String>,
    /// Of the text that has left the library.
    pub sketch: Option<Sketch>,
    /// Whether a person removed it.
    pub removed: bool,
    /// When it left, in seconds from 1970; for one that was removed, when it left its disk.
    pub gone_at: Option<i64>,
}

fn trace(row: &rusqlite::Row) -> rusqlite::Result<Trace> {
    Ok(Trace {
        source: row.get(0)?,
        collection: row.get(1)?,
        identity: row.get(2)?,
        mount: row.get(3)?,
        bytes: row.get(4)?,
        sketch: row.get::<_, Option<Vec<u8>>>(5)?.map(Sketch),
        removed: row.get(6)?,
        gone_at: row.get(7)?,
    })
}

impl Store {
    pub fn trace_at(&self, source: &str) -> Result<Option<Trace>> {
        let sql = format!("{OF_FILES} WHERE source = ?1 UNION ALL {OF_DEPARTED} WHERE source = ?1");
        Ok(self.rows(&sql, [source], trace)?.into_iter().next())
    }

    pub fn traces_under(&self, path: &str) -> Result<Vec<Trace>> {
        let sql = format!("{OF_FILES} WHERE {UNDER} UNION ALL {OF_DEPARTED} WHERE {UNDER}");
        self.rows(&sql, [path.trim_end_matches('/')], trace)
    }

    pub fn traces_with_identity(&self, identity: &str) -> Result<Vec<Trace>> {
        self.rows(
            &format!("{OF_FILES} WHERE identity = ?1 UNION ALL {OF_DEPARTED} WHERE identity = ?1"),
            [identity],
            trace,
        )
    }

    pub fn traces_with_bytes(&self, bytes: &str) -> Result<Vec<Trace>> {
        // '!' is the character after the space that ends the bytes' hash.
        let sql = format!("{OF_FILES} WHERE hash > ?1 AND hash < ?1 || '!' UNION ALL {OF_DEPARTED} WHERE bytes = ?1");
        let mut traces = self.rows(&sql, [bytes], trace)?;
        traces.retain(|trace| trace.bytes.is_some());
        Ok(traces)
    }

    pub fn departed_under(&self, path: &str) -> Result<Vec<Trace>> {
        self.rows(&format!("{OF_DEPARTED} WHERE {UNDER} ORDER BY source"), [path.trim_end_matches('/')], trace)
    }

    pub fn departed_within(&self, seconds: i64) -> Result<Vec<Trace>> {
        self.rows(&format!("{OF_DEPARTED} WHERE gone_at >= unixepoch() - ?"), [seconds], trace)
    }

    pub fn departed_at(&self, source: &str) -> Result<Option<Trace>> {
        Ok(self.rows(&format!("{OF_DEPARTED} WHERE source = ?"), [source], trace)?.pop())
    }

    pub fn put_departed(&self, traces: &[Trace]) -> Result<()> {
        if traces.is_empty() {
            return Ok(());
        }
        self.write(|_| traces.iter().try_for_each(|trace| self.insert_departed(trace)))
    }

    pub(crate) fn insert_departed(&self, trace: &Trace) -> Result<()> {
        let Trace { source, collection, identity, mount, bytes, sketch, removed, gone_at } = trace;
        let sketch = sketch.as_ref().map(|sketch| &sketch.0);
        self.execute(
            "INSERT OR REPLACE INTO departed VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![source, collection, identity, mount, bytes, sketch, removed, gone_at],
        )?;
        Ok(())
    }

    /// Of the text that the file has or had in the library.
    pub fn sketch_of(&self, trace: &Trace) -> Result<Option<Sketch>> {
        if trace.sketch.is_some() {
            return Ok(trace.sketch.clone());
        }
        Ok(Sketch::of(&self.chunks_of(&trace.source)?))
    }

    /// Moves a file's document, and all that rests on it, to another path. A document that is there gives way.
    pub fn rename(&self, old: &str, new: &str) -> Result<()> {
        self.write(|_| {
            self.take_out(new, false)?;
            self.execute("DELETE FROM departed WHERE source = ?", [new])?;
            for table in WITH_SOURCES {
                self.execute(&format!("UPDATE OR REPLACE {table} SET source = ?2 WHERE source = ?1"), [old, new])?;
            }
            for table in ["answers", "feedback"] {
                self.execute(&format!("UPDATE {table} SET within = ?2 WHERE within = ?1"), [old, new])?;
            }
            self.move_among_several(old, new)?;
            self.execute("UPDATE library SET revision = revision + 1", [])?;
            Ok(())
        })
    }
}
