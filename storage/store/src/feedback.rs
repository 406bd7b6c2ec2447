//! Thumbs, corrections and pinned questions.

use anyhow::Result;
use rusqlite::params;

use crate::{Asked, Excerpt, Store, StoredChunk};

/// The passage that a rating or a pin rests on.
#[derive(Clone, Debug, PartialEq)]
pub enum Basis {
    None,
    Current(StoredChunk),
    /// With its document's path.
    Edited(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rating {
    /// The answer's.
    pub id: String,
    pub asked: Asked,
    /// `None` once a document that it was drawn from is removed.
    pub answer: Option<String>,
    pub liked: bool,
    pub correction: Option<String>,
    pub basis: Basis,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pin {
    pub id: i64,
    pub question: String,
    /// `None` for a refusal.
    pub answer: Option<String>,
    pub basis: Basis,
}

impl Store {
    /// Replaces an earlier thumb, but not a correction. Returns whether it was recorded.
    pub fn put_thumb(&self, id: &str, liked: bool) -> Result<bool> {
        let sql = "INSERT INTO feedback (answer, question, history, style, key, liked, source, passage)
                   SELECT id, question, history, style, key, ?2, source, passage
                   FROM answers LEFT JOIN answer_passages ON answer_passages.answer = id AND position = 0 WHERE id = ?1
                   ON CONFLICT DO UPDATE SET liked = ?2, given_at = unixepoch() WHERE correction IS NULL";
        Ok(self.connection.execute(sql, params![id, liked])? > 0)
    }

    /// Replaces any earlier correction of the same question, unless that rests on another collection.
    pub fn put_correction(
        &self,
        id: &str,
        asked: &Asked,
        liked: bool,
        text: &str,
        basis: Option<Excerpt>,
    ) -> Result<()> {
        self.write(|transaction| {
            let (source, passage) = self.resting_on(basis)?;
            let sql = "DELETE FROM feedback WHERE key = ?1 AND correction IS NOT NULL AND (answer = ?2 OR ifnull(
                       (SELECT collection FROM files WHERE files.source = feedback.source) = (SELECT collection FROM files WHERE source = ?3), true))";
            if transaction.execute(sql, params![asked.key, id, source])? > 0 {
                self.count_retraction()?;
            }
            let sql = "INSERT OR REPLACE INTO feedback (answer, question, history, style, key, liked, correction, source, passage)
                       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
            let Asked { question, history, style, key } = asked;
            transaction.execute(sql, params![id, question, history, style, key, liked, text, source, passage])?;
            Ok(())
        })
    }

    /// Returns whether there was any.
    pub fn withdraw_feedback(&self, id: &str) -> Result<bool> {
        self.write(|transaction| {
            let found = transaction.execute("DELETE FROM feedback WHERE answer = ?", [id])? > 0;
            found.then(|| self.count_retraction()).transpose()?;
            Ok(found)
        })
    }

    pub(crate) fn count_retraction(&self) -> Result<()> {
        Ok(self.connection.execute_batch("UPDATE library SET retractions = retractions + 1")?)
    }

    /// Rises whenever a person takes back something that could be trained on.
    pub fn retractions(&self) -> Result<i64> {
        Ok(self.value("SELECT retractions FROM library", [])?.unwrap_or(0))
    }

    /// Newest first.
    pub fn ratings(&self) -> Result<Vec<Rating>> {
        self.ratings_where("true", [])
    }

    /// Newest first. A question has at most one for each collection.
    pub fn corrections_of(&self, key: &str) -> Result<Vec<Rating>> {
        self.ratings_where("feedback.key = ? AND correction IS NOT NULL", [key])
    }

    fn ratings_where(&self, condition: &str, values: impl rusqlite::Params) -> Result<Vec<Rating>> {
        let sql = format!(
            "SELECT feedback.question, feedback.history, feedback.style, feedback.key, feedback.answer, answers.answer, liked,
             correction, source, passage FROM feedback LEFT JOIN answers ON answers.id = feedback.answer
             WHERE {condition} ORDER BY given_at DESC, feedback.rowid DESC"
        );
        let rows = self.rows(&sql, values, |row| {
            let (id, answer, liked, correction) = (row.get(4)?, row.get(5)?, row.get(6)?, row.get(7)?);
            Ok((
                Rating { id, asked: Asked::read(row)?, answer, liked, correction, basis: Basis::None },
                row.get(8)?,
                row.get(9)?,
            ))
        })?;
        rows.into_iter()
            .map(|(rating, source, passage)| Ok(Rating { basis: self.basis(source, passage)?, ..rating }))
            .collect()
    }

    /// Replaces an earlier pin of the same question.
    pub fn put_pin(&self, question: &str, key: &str, answer: Option<&str>, basis: Option<Excerpt>) -> Result<()> {
        let (source, passage) = self.resting_on(basis)?;
        let sql = "INSERT INTO pins (question, key, answer, source, passage) VALUES (?1, ?2, ?3, ?4, ?5)
                   ON CONFLICT DO UPDATE SET question = ?1, answer = ?3, source = ?4, passage = ?5";
        self.connection.execute(sql, params![question, key, answer, source, passage])?;
        Ok(())
    }

    /// Returns whether there was one.
    pub fn remove_pin(&self, id: i64) -> Result<bool> {
        Ok(self.connection.execute("DELETE FROM pins WHERE id = ?", [id])? > 0)
    }

    pub fn pins(&self) -> Result<Vec<Pin>> {
        let rows = self.rows("SELECT id, question, answer, source, passage FROM pins ORDER BY id", [], |row| {
            Ok((
                Pin { id: row.get(0)?, question: row.get(1)?, answer: row.get(2)?, basis: Basis::None },
                row.get(3)?,
                row.get(4)?,
            ))
        })?;
        rows.into_iter().map(|(pin, source, passage)| Ok(Pin { basis: self.basis(source, passage)?, ..pin })).collect()
    }

    fn resting_on<'a>(&self, basis: Option<Excerpt<'a>>) -> Result<(Option<&'a str>, Option<String>)> {
        Ok((basis.map(|basis| basis.source), basis.map(|basis| self.digest_of(basis)).transpose()?.flatten()))
    }

    fn basis(&self, source: Option<String>, passage: Option<String>) -> Result<Basis> {
        let Some((source, passage)) = source.zip(passage) else { return Ok(Basis::None) };
        Ok(self.chunk_with(&passage)?.map_or(Basis::Edited(source), Basis::Current))
    }
}
