//! Opening a data folder: making a new library, telling a damaged one from that, and migrating an old one.

use std::fs::File;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, ErrorCode};

use crate::migrations::MIGRATIONS;
use crate::{DATABASE, Store};

/// Says that the folder has had a library, so that a lost database is not taken for a new start.
const MARKER: &str = "ragwell.marker";
/// Nothing makes these before the database.
const SIGNS_OF_A_LIBRARY: [&str; 3] = [MARKER, "ragwell.db-wal", "daemon.lock"];
const REMEDY: &str =
    "put it back, run `ragwell restore BACKUP --replace`, or move the folder away to start an empty library";

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let opened = Self::open_or_create(folder).map_err(name_damage);
        opened.with_context(|| format!("cannot open the data folder {} (--data-dir names another)", folder.display()))
    }

    fn open_or_create(folder: &Path) -> Result<Self> {
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        // SQLite does not wait for a rival while it switches a new file to WAL.
        let opening = File::create(folder.join("open.lock"))?;
        opening.lock()?;
        let path = folder.join(DATABASE);
        if !path.try_exists()? {
            let has_had_one = SIGNS_OF_A_LIBRARY.iter().any(|name| folder.join(name).exists());
            ensure!(!has_had_one, "its {DATABASE} is missing; {REMEDY}");
            create(folder)?;
        }
        // SQLite would take an empty file for a new database, and delete its journal.
        ensure!(path.metadata()?.len() > 0, "its {DATABASE} is damaged (it has 0 bytes); {REMEDY}");
        let store = Self::connect(&path, folder)?;
        ensure!(store.format()? > 0, "its {DATABASE} is damaged (it holds no library); {REMEDY}");
        store.connection.execute_batch("PRAGMA journal_mode = WAL")?;
        store.migrate()?;
        if !folder.join(MARKER).exists() {
            File::create(folder.join(MARKER))?;
        }
        Ok(store)
    }

    fn connect(path: &Path, folder: &Path) -> Result<Self> {
        let connection = Connection::open(path)?;
        connection.set_prepared_statement_cache_capacity(128);
        connection.busy_timeout(Duration::from_secs(60))?;
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")?;
        Ok(Self { connection, folder: folder.into(), threads: 0 })
    }

    fn format(&self) -> Result<u32> {
        Ok(self.connection.pragma_query_value(None, "user_version", |row| row.get(0))?)
    }

    fn migrate(&self) -> Result<()> {
        let format = self.format()?;
        if format as usize > MIGRATIONS.len() {
            bail!("it has format {format}, and this ragwell reads up to {}; upgrade ragwell", MIGRATIONS.len());
        }
        for (next, migration) in (1u32..).zip(MIGRATIONS).skip(format as usize) {
            self.write(|transaction| {
                migration(transaction)?;
                Ok(transaction.pragma_update(None, "user_version", next)?)
            })?;
        }
        Ok(())
    }
}

/// The database gets its name only once it is whole, so an empty one is always damage.
fn create(folder: &Path) -> Result<()> {
    let unfinished = folder.join("ragwell.db-new");
    File::create(&unfinished)?;
    let store = Store::connect(&unfinished, folder)?;
    store.connection.execute_batch("PRAGMA journal_mode = MEMORY")?;
    store.migrate()?;
    drop(store);
    std::fs::rename(unfinished, folder.join(DATABASE))?;
    Ok(File::open(folder)?.sync_all()?)
}

fn name_damage(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            anyhow::anyhow!("its {DATABASE} is damaged ({error}); {REMEDY}")
        }
        _ => error,
    }
}
