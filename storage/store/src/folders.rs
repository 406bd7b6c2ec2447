//! The folders and single files that are followed, and the paths in them that a person has removed.

use anyhow::Result;
use rusqlite::params;

use crate::Store;
use crate::files::UNDER;

/// A folder that was added, or a file that was added by name.
#[derive(Clone, Debug, PartialEq)]
pub struct Followed {
    pub source: String,
    /// 0 for a file.
    pub inode: i64,
    /// As in `FileRecord`.
    pub identity: Option<String>,
    /// Of its new files.
    pub collection: String,
}

/// A path that a look at the folders must not bring back.
#[derive(Clone, Debug, PartialEq)]
pub struct LeftOut {
    pub source: String,
    pub identity: Option<String>,
}

fn followed(row: &rusqlite::Row) -> rusqlite::Result<Followed> {
    Ok(Followed { source: row.get(0)?, inode: row.get(1)?, identity: row.get(2)?, collection: row.get(3)? })
}

impl Store {
    /// In name order.
    pub fn folders(&self) -> Result<Vec<Followed>> {
        self.rows("SELECT source, inode, identity, collection FROM folders ORDER BY source", [], followed)
    }

    pub fn folder(&self, source: &str) -> Result<Option<Followed>> {
        Ok(self
            .rows("SELECT source, inode, identity, collection FROM folders WHERE source = ?", [source], followed)?
            .pop())
    }

    pub fn put_folder(&self, Followed { source, inode, identity, collection }: &Followed) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO folders VALUES (?, ?, ?, ?)",
            params![source, inode, collection, identity],
        )?;
        Ok(())
    }

    /// Records files that were added by name, each with its collection.
    pub fn put_named_files(&self, files: &[(&str, &str)]) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO folders VALUES (?, 0, ?, NULL)";
        self.write(|_| files.iter().try_for_each(|&file| self.execute(sql, file).map(drop)))
    }

    /// Puts the followed paths under `path` into a collection, and so too the files that may return there.
    pub fn move_folders_under(&self, path: &str, collection: &str) -> Result<()> {
        for table in ["folders", "departed"] {
            let sql = format!("UPDATE {table} SET collection = ?2 WHERE {UNDER} AND collection != ?2");
            self.execute(&sql, [path.trim_end_matches('/'), collection])?;
        }
        Ok(())
    }

    /// Gives a folder's new path what was decided for the old one. That keeps it too, for whatever takes its place.
    pub fn copy_folder(&self, old: &str, new: &str) -> Result<()> {
        let moved = "?2 || substr(source, length(?1) + 1)";
        self.write(|_| {
            for (table, columns) in [("folders", "inode, collection, identity"), ("left_out", "identity")] {
                let sql =
                    format!("INSERT OR REPLACE INTO {table} SELECT {moved}, {columns} FROM {table} WHERE {UNDER}");
                self.execute(&sql, [old, new])?;
                self.execute(&format!("UPDATE {table} SET identity = NULL WHERE {UNDER}"), [old])?;
            }
            for table in ["answers", "feedback"] {
                let sql = format!("UPDATE {table} SET within = {moved} WHERE {UNDER} AND NOT instr(source, char(10))");
                self.execute(&sql.replace("source", "within"), [old, new])?;
            }
            self.move_among_several(old, new)
        })
    }

    /// Keeps the path from coming back by itself. The folders under it keep their collections, for an `add` to find.
    pub fn leave_out(&self, LeftOut { source, identity }: &LeftOut) -> Result<()> {
        let path = source.trim_end_matches('/');
        self.write(|_| {
            self.execute(&format!("DELETE FROM folders WHERE {UNDER} AND inode = 0"), [path])?;
            self.execute(
                &format!("INSERT OR REPLACE INTO left_out SELECT source, identity FROM folders WHERE {UNDER}"),
                [path],
            )?;
            let sql =
                "INSERT OR REPLACE INTO left_out SELECT ?1, ?2 FROM folders WHERE instr(?1 || '/', source || '/') = 1";
            self.execute(sql, params![path, identity])?;
            Ok(())
        })
    }

    /// Undoes that for the path and what is under it.
    pub fn let_in(&self, path: &str) -> Result<()> {
        self.execute(&format!("DELETE FROM left_out WHERE {UNDER}"), [path.trim_end_matches('/')])?;
        Ok(())
    }

    pub fn left_out(&self) -> Result<Vec<LeftOut>> {
        self.rows("SELECT source, identity FROM left_out ORDER BY source", [], |row| {
            Ok(LeftOut { source: row.get(0)?, identity: row.get(1)? })
        })
    }

    /// For a path that another file or folder has taken.
    pub fn identify_left_out(&self, LeftOut { source, identity }: &LeftOut) -> Result<()> {
        self.execute("UPDATE left_out SET identity = ? WHERE source = ?", params![identity, source])?;
        Ok(())
    }
}
