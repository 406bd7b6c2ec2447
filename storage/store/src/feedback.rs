//! Thumbs, corrections and pinned questions.

use anyhow::Result;
use rusqlite::params;

use crate::answers::ASKED_COLUMNS;
use crate::collections::{from_lines, to_lines};
use crate::{Asked, Dependents, Excerpt, Store, StoredChunk};

/// The passage that a rating or a pin rests on.
#[derive(Clone, Debug, PartialEq)]
pub enum Basis {
    None,
    Current(StoredChunk),
    /// With its document's path.
    Edited(String),
    /// With the path of its document, which has left the library and may return.
    SetAside(String),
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
    /// As in `Correction`.
    pub audience: Option<Vec<String>>,
}

pub struct Correction<'a> {
    pub text: &'a str,
    pub liked: bool,
    pub basis: Option<Excerpt<'a>>,
    /// The collections that a key must see to get it, besides that of its basis; `None` is all of them.
    pub audience: Option<&'a [String]>,
    /// The ids of the earlier corrections whose place it takes.
    pub replaces: &'a [String],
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
        let sql = format!(
            "INSERT INTO feedback (answer, {ASKED_COLUMNS}, liked, source, passage, audience)
             SELECT id, {ASKED_COLUMNS}, ?2, source, passage, ''
             FROM answers LEFT JOIN answer_passages ON answer_passages.answer = id AND position = 0 WHERE id = ?1
             ON CONFLICT DO UPDATE SET liked = ?2, given_at = unixepoch() WHERE correction IS NULL"
        );
        Ok(self.execute(&sql, params![id, liked])? > 0)
    }

    /// For the answer or the correction with this id.
    pub fn put_correction(&self, id: &str, correction: Correction) -> Result<()> {
        let Correction { text, liked, basis, audience, replaces } = correction;
        self.write(|_| {
            let (source, passage) = self.resting_on(basis)?;
            if !replaces.is_empty() || self.is_correction(id)? {
                self.count_retraction()?;
            }
            let sql = format!(
                "INSERT OR REPLACE INTO feedback (answer, {ASKED_COLUMNS}, liked, correction, source, passage, audience)
                 SELECT ?1, *, ?2, ?3, ?4, ?5, ?6 FROM (SELECT {ASKED_COLUMNS} FROM answers WHERE id = ?1
                 UNION ALL SELECT {ASKED_COLUMNS} FROM feedback WHERE answer = ?1 LIMIT 1)"
            );
            self.execute(&sql, params![id, liked, text, source, passage, to_lines(audience)])?;
            for earlier in replaces {
                self.execute("DELETE FROM feedback WHERE answer = ? AND answer != ?", [earlier, id])?;
            }
            Ok(())
        })
    }

    /// Takes a thumb or a correction back. Returns whether there was one.
    pub fn withdraw_feedback(&self, id: &str) -> Result<bool> {
        self.write(|_| {
            self.outdate_learners_of_correction(id)?;
            self.retract("DELETE FROM feedback WHERE answer = ?", id)
        })
    }

    /// The same for a thumb alone.
    pub fn withdraw_thumb(&self, id: &str) -> Result<bool> {
        self.write(|_| self.retract("DELETE FROM feedback WHERE answer = ? AND correction IS NULL", id))
    }

    fn retract(&self, deletion: &str, id: &str) -> Result<bool> {
        let found = self.execute(deletion, [id])? > 0;
        if found {
            self.count_retraction()?;
        }
        Ok(found)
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

    /// Newest first. The caller compares the questions, so that nothing stored depends on how it does.
    pub fn corrections_where(&self, fits: impl Fn(&str) -> bool) -> Result<Vec<Rating>> {
        let sql = "SELECT rowid, question FROM feedback WHERE correction IS NOT NULL";
        let all: Vec<(i64, String)> = self.rows(sql, [], |row| row.try_into())?;
        let ids: Vec<i64> = all.iter().filter(|(_, question)| fits(question)).map(|(id, _)| *id).collect();
        self.ratings_where("rowid IN (SELECT value FROM json_each(?))", [serde_json::to_string(&ids)?])
    }

    /// The correction of the answer with this id.
    pub fn correction_of(&self, id: &str) -> Result<Option<Rating>> {
        Ok(self.ratings_where("answer = ? AND correction IS NOT NULL", [id])?.pop())
    }

    fn ratings_where(&self, condition: &str, values: impl rusqlite::Params) -> Result<Vec<Rating>> {
        let sql = format!(
            "SELECT {ASKED_COLUMNS}, answer AS id, (SELECT answer FROM answers WHERE id = feedback.answer) AS said, liked,
             correction, audience, source, passage FROM feedback WHERE {condition} ORDER BY given_at DESC, rowid DESC"
        );
        let rows = self.rows(&sql, values, |row| {
            let rating = Rating {
                id: row.get("id")?,
                asked: Asked::read(row)?,
                answer: row.get("said")?,
                liked: row.get("liked")?,
                correction: row.get("correction")?,
                basis: Basis::None,
                audience: from_lines(row.get("audience")?),
            };
            Ok((rating, row.get("source")?, row.get("passage")?))
        })?;
        rows.into_iter()
            .map(|(rating, source, passage)| Ok(Rating { basis: self.basis(source, passage)?, ..rating }))
            .collect()
    }

    /// Replaces an earlier pin of the same question.
    pub fn put_pin(&self, question: &str, key: &str, answer: Option<&str>, basis: Option<Excerpt>) -> Result<()> {
        let (source, passage) = self.resting_on(basis)?;
        let sql = "INSERT INTO pins (question, key, answer, source, passage) VALUES (?1, ?2, ?3, ?4, ?5)
                   ON CONFLICT DO UPDATE SET question = ?1, answer = ?3, source = ?4, passage = ?5, first_passage = NULL";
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

    /// Those whose passage has been edited.
    pub fn flagged(&self) -> Result<Dependents> {
        let is_edited = |basis: &Basis| matches!(basis, Basis::Edited(_));
        let corrections = self.ratings_where("correction IS NOT NULL", [])?;
        Ok(Dependents {
            corrections: corrections.iter().filter(|rating| is_edited(&rating.basis)).count(),
            pins: self.pins()?.iter().filter(|pin| is_edited(&pin.basis)).count(),
        })
    }

    fn resting_on<'a>(&self, basis: Option<Excerpt<'a>>) -> Result<(Option<&'a str>, Option<String>)> {
        Ok((basis.map(|basis| basis.source), basis.map(|basis| self.digest_of(basis)).transpose()?.flatten()))
    }

    fn basis(&self, source: Option<String>, passage: Option<String>) -> Result<Basis> {
        let Some(source) = source else { return Ok(Basis::None) };
        if self.departed_at(&source)?.is_some() {
            return Ok(Basis::SetAside(source));
        }
        let chunk = match passage {
            Some(digest) => self.chunk_near(&digest, &source)?,
            None => None,
        };
        Ok(chunk.map_or(Basis::Edited(source), Basis::Current))
    }
}
