//! The keys that the daemon accepts.

use anyhow::Result;
use ragwell_core::require;
use rusqlite::params;
use sha2::{Digest, Sha256};

use crate::Store;
use crate::collections::{from_lines, to_lines};

#[derive(Clone, Debug, PartialEq)]
pub struct KeyRecord {
    pub name: String,
    pub admin: bool,
    /// `None` is all of them.
    pub collections: Option<Vec<String>>,
}

fn key_record(row: &rusqlite::Row) -> rusqlite::Result<KeyRecord> {
    Ok(KeyRecord { name: row.get(0)?, admin: row.get(1)?, collections: from_lines(row.get(2)?) })
}

fn hashed(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

impl Store {
    pub fn add_key(&self, KeyRecord { name, admin, collections }: &KeyRecord, secret: &str) -> Result<()> {
        let values = params![name, hashed(secret), admin, to_lines(collections.as_deref())];
        self.write(|_| {
            // The first admin is the person who has been asking without a key.
            if *admin && !self.has_keys()? {
                self.execute("UPDATE answers SET asker = ? WHERE asker IS NULL AND conversation IS NOT NULL", [name])?;
            }
            let added = self.execute("INSERT OR IGNORE INTO keys VALUES (?, ?, ?, ?)", values)?;
            require!(
                added > 0,
                "there is a key `{name}` already; choose another name, or run `ragwell keys remove {name}`"
            );
            Ok(())
        })
    }

    /// Gives the key of that name another role or other collections. Returns whether there is one.
    pub fn change_key(&self, KeyRecord { name, admin, collections }: &KeyRecord) -> Result<bool> {
        let values = params![admin, to_lines(collections.as_deref()), name];
        Ok(self.execute("UPDATE keys SET admin = ?, collections = ? WHERE name = ?", values)? > 0)
    }

    /// Whoever gets its name next does not get its history or its waiting corrections. Returns whether there was one.
    pub fn remove_key(&self, name: &str) -> Result<bool> {
        self.write(|transaction| {
            for table in ["answers", "proposals"] {
                self.execute(
                    &format!("UPDATE OR IGNORE {table} SET asker = asker || ' (removed)' WHERE asker = ?"),
                    [name],
                )?;
            }
            Ok(transaction.execute("DELETE FROM keys WHERE name = ?", [name])? > 0)
        })
    }

    pub fn keys(&self) -> Result<Vec<KeyRecord>> {
        self.rows("SELECT name, admin, collections FROM keys ORDER BY name", [], key_record)
    }

    pub fn has_keys(&self) -> Result<bool> {
        Ok(self.value::<bool>("SELECT true FROM keys LIMIT 1", [])?.is_some())
    }

    pub fn key_with(&self, secret: &str) -> Result<Option<KeyRecord>> {
        Ok(self.rows("SELECT name, admin, collections FROM keys WHERE hash = ?", [hashed(secret)], key_record)?.pop())
    }
}
