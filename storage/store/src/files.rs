//! What is known of each file that was added, whether or not it gave a document.

use anyhow::Result;
use ragwell_tables::PlacedTable;
use rusqlite::params;

use crate::{Chunk, EmbedderId, Store};

/// The path `?1` itself, and those in the folder `?1`. '0' is the character after '/'.
pub(crate) const UNDER: &str = "(source = ?1 OR (source >= ?1 || '/' AND source < ?1 || '0'))";
const SELECT_FILES: &str =
    "SELECT source, collection, stamp, hash, modified, mount, problem, failed, gaps, awaits_ocr, identity FROM files";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileRecord {
    pub source: String,
    pub collection: String,
    /// While it stays the same, so does `hash`. Empty if it cannot be relied on.
    pub stamp: String,
    /// Of the bytes; then a space, and the settings that they were read with.
    pub hash: String,
    /// In seconds from 1970.
    pub modified: i64,
    /// The folder that its disk is mounted on.
    pub mount: String,
    /// Why these bytes gave no document.
    pub problem: Option<String>,
    /// Whether that is an error, and not merely a lack of text.
    pub failed: bool,
    /// The pages and attachments that were not read, as JSON.
    pub gaps: String,
    pub awaits_ocr: bool,
    /// Its inode and its time of birth, which a rename keeps; `None` where the disk records no birth.
    pub identity: Option<String>,
}

/// A file's new text.
pub struct Contents<'a> {
    pub hash: &'a str,
    /// A chunk with an empty vector is found by its words alone.
    pub chunks: &'a [(Chunk, Vec<f32>)],
    pub tables: &'a [PlacedTable],
    pub embedder: EmbedderId<'a>,
    /// The JPEG files that the chunks name and the library may lack, each with its id.
    pub pictures: &'a [(String, Vec<u8>)],
}

fn file_record(row: &rusqlite::Row) -> rusqlite::Result<FileRecord> {
    Ok(FileRecord {
        source: row.get(0)?,
        collection: row.get(1)?,
        stamp: row.get(2)?,
        hash: row.get(3)?,
        modified: row.get(4)?,
        mount: row.get(5)?,
        problem: row.get(6)?,
        failed: row.get(7)?,
        gaps: row.get(8)?,
        awaits_ocr: row.get(9)?,
        identity: row.get(10)?,
    })
}

impl Store {
    pub fn file(&self, source: &str) -> Result<Option<FileRecord>> {
        Ok(self.rows(&format!("{SELECT_FILES} WHERE source = ?"), [source], file_record)?.pop())
    }

    /// In name order.
    pub fn files_under(&self, path: &str) -> Result<Vec<FileRecord>> {
        self.rows(&format!("{SELECT_FILES} WHERE {UNDER} ORDER BY source"), [path.trim_end_matches('/')], file_record)
    }

    /// A file with these bytes that has been read as far as it can be.
    pub fn file_with(&self, hash: &str) -> Result<Option<FileRecord>> {
        let sql = format!("{SELECT_FILES} WHERE hash = ? AND problem IS NULL AND NOT awaits_ocr LIMIT 1");
        Ok(self.rows(&sql, [hash], file_record)?.pop())
    }

    /// Without `contents`, the document that the file gave before stays.
    pub fn put_file(&self, file: &FileRecord, contents: Option<Contents>) -> Result<()> {
        self.write(|transaction| {
            contents.map(|contents| self.replace_document(file, contents)).transpose()?;
            let moved = "UPDATE library SET revision = revision + 1
                         WHERE EXISTS (SELECT 1 FROM files WHERE source = ? AND collection != ?)";
            transaction.execute(moved, [&file.source, &file.collection])?;
            let FileRecord { source, collection, stamp, hash, modified, mount, problem, failed, gaps, .. } = file;
            transaction.execute(
                "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    source,
                    collection,
                    stamp,
                    hash,
                    modified,
                    mount,
                    problem,
                    failed,
                    gaps,
                    file.awaits_ocr,
                    file.identity
                ],
            )?;
            Ok(())
        })
    }
}
