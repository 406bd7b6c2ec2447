//! The answers that were given, and the gate's cache of scores.

use anyhow::Result;
use rusqlite::params;

use crate::documents::{SELECT_CHUNKS, stored_chunk};
use crate::{Store, StoredChunk};

/// A person's question.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Asked {
    pub question: String,
    /// As JSON.
    pub history: String,
    /// `None` if the answer was put together from many prompts.
    pub style: Option<String>,
    /// Equal for two askings of one question.
    pub key: String,
}

impl Asked {
    /// From a row's first four columns.
    pub(crate) fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        Ok(Self { question: row.get(0)?, history: row.get(1)?, style: row.get(2)?, key: row.get(3)? })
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
        let sql =
            "SELECT digest FROM chunks JOIN documents ON documents.id = document WHERE source = ? AND instr(text, ?)
                   ORDER BY length(text) LIMIT 1";
        self.value(sql, [source, text])
    }

    /// Returns the answer's id. `shown` is what the model read, with the passage that it quoted first.
    pub fn record_answer(
        &self,
        asked: &Asked,
        answer: &str,
        adapter: Option<&str>,
        asker: Option<&str>,
        shown: &[Excerpt],
    ) -> Result<String> {
        self.write(|transaction| {
            let sql = "INSERT INTO answers (id, question, history, style, key, answer, adapter, asker)
                       VALUES (lower(hex(randomblob(8))), ?, ?, ?, ?, ?, ?, ?) RETURNING id";
            let values = params![asked.question, asked.history, asked.style, asked.key, answer, adapter, asker];
            for Excerpt { source, .. } in shown.iter().filter(|excerpt| excerpt.source.starts_with('/')) {
                // Its document was removed while the answer was being written, and nothing of it may stay.
                if self.document_hash(source)?.is_none() {
                    return Ok(transaction.query_row("SELECT lower(hex(randomblob(8)))", [], |row| row.get(0))?);
                }
            }
            let id: String = transaction.query_row(sql, values, |row| row.get(0))?;
            for (position, excerpt) in (0u32..).zip(shown) {
                let values = params![id, position, excerpt.source, self.digest_of(*excerpt)?];
                transaction.execute("INSERT INTO answer_passages VALUES (?, ?, ?, ?)", values)?;
            }
            Ok(id)
        })
    }

    /// What was asked, under an answer's id or a correction's.
    pub fn asked(&self, id: &str) -> Result<Option<Asked>> {
        let sql = "SELECT question, history, style, key FROM answers WHERE id = ?1
                   UNION ALL SELECT question, history, style, key FROM feedback WHERE answer = ?1";
        Ok(self.rows(sql, [id], Asked::read)?.pop())
    }

    /// The passages of an answer that the library still has.
    pub fn shown(&self, id: &str) -> Result<Vec<StoredChunk>> {
        // A copy of the passage in another document may be in another collection.
        let sql = format!("{SELECT_CHUNKS} WHERE digest = ?1 ORDER BY source != ?2, chunks.id LIMIT 1");
        let passages =
            "SELECT passage, source FROM answer_passages WHERE answer = ? AND passage IS NOT NULL ORDER BY position";
        let passages: Vec<(String, String)> = self.rows(passages, [id], |row| row.try_into())?;
        let chunk = |(digest, source): (String, String)| self.rows(&sql, [digest, source], stored_chunk);
        Ok(passages.into_iter().map(chunk).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The documents of an answer's passages, even of those that have been edited since.
    pub fn sources_shown(&self, id: &str) -> Result<Vec<String>> {
        self.rows("SELECT DISTINCT source FROM answer_passages WHERE answer = ?", [id], |row| row.get(0))
    }

    /// Distinct questions that found passages and have no feedback, newest first.
    pub fn unrated_questions(&self, limit: u32) -> Result<Vec<Asked>> {
        let sql = "SELECT question, history, style, key, max(rowid) AS newest FROM answers
                   WHERE style IS NOT NULL AND key NOT IN (SELECT key FROM feedback) AND id IN (SELECT answer FROM answer_passages)
                   AND id NOT IN (SELECT answer FROM answer_passages JOIN files USING (source) JOIN kept_out USING (collection))
                   GROUP BY key ORDER BY newest DESC LIMIT ?";
        self.rows(sql, [limit], Asked::read)
    }

    pub fn cached_outcome(&self, key: &str) -> Result<Option<String>> {
        self.value("SELECT outcome FROM outcomes WHERE key = ?", [key])
    }

    pub fn cache_outcome(&self, key: &str, outcome: &str) -> Result<()> {
        self.connection.execute("INSERT OR REPLACE INTO outcomes VALUES (?, ?)", [key, outcome])?;
        Ok(())
    }
}
