//! The answers that were given, and the gate's cache of scores.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ragwell_core::Scope;
use rusqlite::params;

use crate::collections::{from_lines, is_untrained, to_lines};
use crate::departures::SET_ASIDE;
use crate::{Presentation, Store, StoredChunk};

/// In `answers` and in `feedback`.
pub(crate) const ASKED_COLUMNS: &str = "question, history, style, key, earlier, within, images, collections";

/// A person's question.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Asked {
    pub question: String,
    /// The turns that the model was shown, as JSON.
    pub history: String,
    /// `None` if the answer was computed, or put together from many prompts.
    pub style: Option<String>,
    /// Equal for two askings of one question in one version of ragwell. It only spares training some repeats.
    pub key: String,
    /// The person's earlier questions in the conversation, as a JSON list.
    pub earlier: String,
    /// The files and folders that it was about, one to a line.
    pub within: Option<String>,
    /// The ids of its images.
    pub images: String,
    /// The collections that it was answered from; `None` is all.
    pub collections: Option<Vec<String>>,
}

impl Asked {
    pub fn sources(&self) -> Vec<String> {
        from_lines(self.within.clone()).unwrap_or_default()
    }

    /// From a row that starts with `ASKED_COLUMNS`.
    pub(crate) fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        Ok(Self {
            question: row.get(0)?,
            history: row.get(1)?,
            style: row.get(2)?,
            key: row.get(3)?,
            earlier: row.get(4)?,
            within: row.get(5)?,
            images: row.get(6)?,
            collections: from_lines(row.get(7)?),
        })
    }
}

/// A chunk's text, or a part of it.
#[derive(Clone, Copy, Debug)]
pub struct Excerpt<'a> {
    pub source: &'a str,
    pub text: &'a str,
}

impl Store {
    pub(crate) fn digest_of(&self, Excerpt { source, text }: Excerpt) -> Result<Option<String>> {
        let select = "SELECT digest FROM chunks JOIN documents ON documents.id = document WHERE source = ?";
        // Most excerpts are whole chunks, which saves a search through all of a long document's text.
        match self.value(&format!("{select} AND text = ? LIMIT 1"), [source, text])? {
            None => self.value(&format!("{select} AND instr(text, ?) ORDER BY length(text) LIMIT 1"), [source, text]),
            whole => Ok(whole),
        }
    }

    /// Returns the answer's id. `shown` is what the model read, with the passage that it quoted first.
    pub fn record_answer(
        &self,
        asked: &Asked,
        answer: &str,
        adapter: Option<&str>,
        asker: Option<&str>,
        shown: &[Excerpt],
        presentation: Presentation,
    ) -> Result<String> {
        self.write(|transaction| {
            let sql = format!(
                "INSERT INTO answers (id, {ASKED_COLUMNS}, answer, adapter, asker)
                 VALUES (lower(hex(randomblob(8))), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"
            );
            let Asked { question, history, style, key, earlier, within, images, collections } = asked;
            let collections = to_lines(collections.as_deref());
            let values =
                params![question, history, style, key, earlier, within, images, collections, answer, adapter, asker];
            for Excerpt { source, .. } in shown.iter().filter(|excerpt| excerpt.source.starts_with('/')) {
                // Its document was removed while the answer was being written, and nothing of it may stay.
                if self.document_hash(source)?.is_none() {
                    return Ok(transaction.query_row("SELECT lower(hex(randomblob(8)))", [], |row| row.get(0))?);
                }
            }
            let id: String = transaction.query_row(&sql, values, |row| row.get(0))?;
            for (position, excerpt) in (0u32..).zip(shown) {
                let values = params![id, position, excerpt.source, self.digest_of(*excerpt)?];
                transaction.execute("INSERT INTO answer_passages VALUES (?, ?, ?, ?)", values)?;
            }
            self.record_presentation(&id, presentation)?;
            Ok(id)
        })
    }

    /// Inside a transaction. Follows a file or a folder in the questions that were about several.
    pub(crate) fn move_among_several(&self, old: &str, new: &str) -> Result<()> {
        let moved = |path: &str| match Path::new(path).strip_prefix(old) {
            Ok(rest) => PathBuf::from_iter(Path::new(new).iter().chain(rest)),
            Err(_) => path.into(),
        };
        for table in ["answers", "feedback"] {
            let sql = format!(
                "SELECT DISTINCT within FROM {table} WHERE within IS NOT NULL AND instr(within, char(10)) AND instr(within, ?)"
            );
            for within in self.rows(&sql, [old], |row| row.get::<_, String>(0))? {
                let after = Scope::lines_of(within.lines().map(moved));
                self.execute(&format!("UPDATE {table} SET within = ? WHERE within = ?"), params![after, within])?;
            }
        }
        Ok(())
    }

    /// Whether the library holds an answer or a correction with this text.
    pub fn has_said(&self, text: &str) -> Result<bool> {
        let sql = "SELECT true FROM answers WHERE substr(answer, 1, 40) = substr(?1, 1, 40) AND answer = ?1
                   UNION ALL SELECT true FROM feedback WHERE correction = ?1 LIMIT 1";
        Ok(self.value::<bool>(sql, [text])?.is_some())
    }

    /// What was asked, under an answer's id or a correction's.
    pub fn asked(&self, id: &str) -> Result<Option<Asked>> {
        let sql = format!(
            "SELECT {ASKED_COLUMNS} FROM answers WHERE id = ?1 UNION ALL SELECT {ASKED_COLUMNS} FROM feedback WHERE answer = ?1"
        );
        Ok(self.rows(&sql, [id], Asked::read)?.pop())
    }

    /// The passages of an answer that the library still has.
    pub fn shown(&self, id: &str) -> Result<Vec<StoredChunk>> {
        let sql =
            "SELECT passage, source FROM answer_passages WHERE answer = ? AND passage IS NOT NULL ORDER BY position";
        let passages: Vec<(String, String)> = self.rows(sql, [id], |row| row.try_into())?;
        passages.iter().filter_map(|(digest, source)| self.chunk_near(digest, source).transpose()).collect()
    }

    /// The documents of an answer's passages, even of those that have been edited since.
    pub fn sources_shown(&self, id: &str) -> Result<Vec<String>> {
        self.rows("SELECT DISTINCT source FROM answer_passages WHERE answer = ?", [id], |row| row.get(0))
    }

    /// Distinct questions that found passages and have no feedback, newest first.
    pub fn unrated_questions(&self, limit: u32) -> Result<Vec<Asked>> {
        let sql = format!(
            "SELECT {ASKED_COLUMNS}, max(rowid) AS newest FROM answers
             WHERE style IS NOT NULL AND key NOT IN (SELECT key FROM feedback) AND id IN (SELECT answer FROM answer_passages)
             AND id NOT IN {SET_ASIDE} AND id NOT IN (SELECT answer FROM answer_passages JOIN files USING (source) WHERE {})
             GROUP BY key ORDER BY newest DESC LIMIT ?",
            is_untrained("collection")
        );
        self.rows(&sql, [limit], Asked::read)
    }

    pub fn cached_outcome(&self, key: &str) -> Result<Option<String>> {
        self.value("SELECT outcome FROM outcomes WHERE key = ?", [key])
    }

    /// Does nothing if the library has moved on from `revision`, since the answer may quote what it has lost.
    pub fn cache_outcome(&self, key: &str, outcome: &str, revision: i64) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO outcomes SELECT ?, ? FROM library WHERE revision = ?";
        self.execute(sql, params![key, outcome, revision])?;
        Ok(())
    }
}
