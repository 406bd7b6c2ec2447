//! Everything that ragwell stores. SQLite is the truth; the vector index is derived from it.

mod adapters;
mod answers;
mod backup;
mod collections;
mod conversations;
mod departures;
mod documents;
mod erasure;
mod examples;
mod feedback;
mod files;
mod folders;
mod graphs;
mod history;
mod keys;
mod keywords;
mod lineage;
mod migrations;
mod names;
mod opening;
mod pictures;
mod quotes;
mod recutting;
mod reindexing;
mod rereading;
mod runs;
mod sketch;
mod tables;
mod traces;
mod vector_index;
mod vectors;

use std::path::PathBuf;

use anyhow::Result;
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

pub use adapters::{AdapterRecord, STARTER_REASON, Standing};
pub use answers::{Asked, Excerpt};
pub use collections::CollectionRecord;
pub use conversations::{ConversationId, ConversationRecord, Presentation, Quote, StoredQuote};
pub use departures::{DAYS_SET_ASIDE, now};
pub use documents::{Chunk, EmbedderId, StoredChunk};
pub use erasure::Dependents;
pub use examples::{Example, Review, StoredExample};
pub use feedback::{Basis, Correction, Pin, Rating};
pub use files::{Contents, FileRecord};
pub use folders::{Followed, LeftOut};
pub use history::{Asking, PastAnswer, Proposal};
pub use keys::KeyRecord;
pub use lineage::{Retirement, RunSource};
pub use runs::{Learned, OpenRun, RunRecord};
pub use sketch::Sketch;
pub use traces::Trace;
pub use vector_index::VectorIndex;
pub use vectors::{SEGMENT, Scored};

const DATABASE: &str = "ragwell.db";
/// The folder, in the data folder, for the files that arrive over HTTP.
pub const UPLOADS: &str = "uploads";

/// One connection. Any number of threads and processes may each have their own.
pub struct Store {
    connection: Connection,
    folder: PathBuf,
    /// That build the vector index; 0 is one for each core.
    pub threads: usize,
}

impl Store {
    /// Another connection, with room to keep the lengths of a million chunks, which BM25 reads at random.
    pub fn for_searching(&self) -> Result<Self> {
        let store = Self::open(&self.folder)?;
        store.connection.execute_batch("PRAGMA cache_size = -48000")?;
        Ok(store)
    }

    /// All of `work` or none. The write lock is taken first, since SQLite cannot wait to upgrade a read.
    fn write<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let attempt = || {
            let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
            let result = work(&transaction)?;
            transaction.commit()?;
            anyhow::Ok(result)
        };
        attempt().map_err(|error| match error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => error.context(format!(
                "cannot write to {}; make room on its disk, and run the command again",
                self.folder.display()
            )),
            _ => error,
        })
    }

    /// Until it is dropped, every read sees the library as the first one did.
    pub fn snapshot(&self) -> Result<impl Sized + '_> {
        Ok(self.connection.is_autocommit().then(|| self.connection.unchecked_transaction()).transpose()?)
    }

    /// The first fault that SQLite finds in the database's file.
    pub fn damage(&self) -> Result<Option<String>> {
        Ok(self.value::<String>("PRAGMA quick_check(1)", [])?.filter(|finding| finding != "ok"))
    }

    pub fn memo(&self, name: &str) -> Result<Option<String>> {
        self.value("SELECT value FROM memos WHERE name = ?", [name])
    }

    pub fn put_memo(&self, name: &str, value: Option<&str>) -> Result<()> {
        match value {
            Some(value) => self.connection.execute("INSERT OR REPLACE INTO memos VALUES (?, ?)", [name, value])?,
            None => self.connection.execute("DELETE FROM memos WHERE name = ?", [name])?,
        };
        Ok(())
    }

    fn lock_file(&self, name: &str) -> Result<std::fs::File> {
        Ok(std::fs::File::create(self.folder.join(format!("{name}.lock")))?)
    }

    /// Returns the number of rows that changed.
    fn execute(&self, sql: &str, params: impl rusqlite::Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }

    /// The first column of the first row.
    fn value<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl rusqlite::Params) -> Result<Option<T>> {
        Ok(self.rows(sql, params, |row| row.get(0))?.into_iter().next())
    }
}
