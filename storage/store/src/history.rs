//! Who asked what, how long that is kept, and the corrections that wait for an admin.

use anyhow::Result;
use rusqlite::params;

use crate::collections::from_lines;
use crate::departures::SET_ASIDE;
use crate::{ConversationId, Store};

/// Feedback is kept to be trained on.
const UNRATED: &str = "id NOT IN (SELECT answer FROM feedback UNION ALL SELECT answer FROM proposals)";

#[derive(Clone, Debug, PartialEq)]
pub struct PastAnswer {
    pub id: String,
    pub question: String,
    pub answer: String,
    pub asked_at: i64,
    pub asker: Option<String>,
    pub adapter: Option<String>,
    pub liked: Option<bool>,
    pub sources: Vec<String>,
    /// The asker's correction that waits for an admin.
    pub proposal: Option<String>,
    /// As in `Presentation`.
    pub details: Option<String>,
    pub images: u32,
}

/// One asking of a question.
#[derive(Clone, Debug, PartialEq)]
pub struct Asking {
    pub id: String,
    /// As in `Asked`.
    pub key: String,
    pub question: String,
    pub answer: String,
    pub asked_at: i64,
    pub is_disliked: bool,
    /// Whether the question has a correction, from this asking or another.
    pub is_corrected: bool,
    /// The files and folders that it was asked of.
    pub sources: Vec<String>,
    /// As in `PastAnswer`.
    pub details: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Proposal {
    pub id: i64,
    pub answer_id: String,
    pub question: String,
    pub answer: String,
    pub correction: String,
    pub asker: String,
    /// The collections of the asker's key; `None` is all.
    pub collections: Option<Vec<String>>,
}

impl Store {
    /// Newest first; everybody's without `asker`.
    pub fn history(&self, asker: Option<&str>, limit: u32) -> Result<Vec<PastAnswer>> {
        self.past_answers("(?1 IS NULL OR asker = ?1)", params![asker, limit], "DESC LIMIT ?2")
    }

    /// Oldest first.
    pub fn turns(&self, ConversationId { asker, id }: ConversationId) -> Result<Vec<PastAnswer>> {
        self.past_answers("asker IS ? AND conversation = ?", params![asker, id], "ASC")
    }

    /// Everybody's questions of the last so many seconds, newest first.
    pub fn askings_within(&self, seconds: i64) -> Result<Vec<Asking>> {
        let sql = format!(
            "SELECT id, answers.key, answers.question, answers.answer, asked_at, liked IS false,
                 answers.key IN (SELECT key FROM feedback WHERE correction IS NOT NULL), answers.within, details
             FROM answers LEFT JOIN feedback ON feedback.answer = id
             WHERE asked_at >= unixepoch() - ? AND id NOT IN {SET_ASIDE} ORDER BY asked_at DESC, answers.rowid DESC"
        );
        self.rows(&sql, [seconds], |row| {
            let (id, key, question, answer, asked_at, is_disliked, is_corrected, within, details) = row.try_into()?;
            let sources = from_lines(within).unwrap_or_default();
            Ok(Asking { id, key, question, answer, asked_at, is_disliked, is_corrected, sources, details })
        })
    }

    fn past_answers(&self, condition: &str, values: impl rusqlite::Params, order: &str) -> Result<Vec<PastAnswer>> {
        let sql = format!(
            "SELECT id, answers.question, answers.answer, asked_at, asker, adapter, liked, answers.within,
                 (SELECT correction FROM proposals WHERE proposals.answer = answers.id AND proposals.asker = answers.asker),
                 details, (SELECT count(*) FROM answer_images WHERE answer_images.answer = answers.id)
             FROM answers LEFT JOIN feedback ON feedback.answer = id
             WHERE {condition} AND id NOT IN {SET_ASIDE} ORDER BY answers.rowid {order}"
        );
        self.rows(&sql, values, |row| {
            Ok(PastAnswer {
                id: row.get(0)?,
                question: row.get(1)?,
                answer: row.get(2)?,
                asked_at: row.get(3)?,
                asker: row.get(4)?,
                adapter: row.get(5)?,
                liked: row.get(6)?,
                sources: from_lines(row.get(7)?).unwrap_or_default(),
                proposal: row.get(8)?,
                details: row.get(9)?,
                images: row.get(10)?,
            })
        })
    }

    pub fn was_asked_by(&self, id: &str, asker: &str) -> Result<bool> {
        Ok(self.value::<bool>("SELECT true FROM answers WHERE id = ? AND asker = ?", [id, asker])?.is_some())
    }

    pub fn is_correction(&self, id: &str) -> Result<bool> {
        Ok(self.value::<bool>("SELECT true FROM feedback WHERE answer = ? AND correction IS NOT NULL", [id])?.is_some())
    }

    /// Erases the unrated answers that are older than this, and returns their number.
    pub fn expire_history(&self, seconds: i64) -> Result<usize> {
        self.erase_answers("asked_at < unixepoch() - ?", [seconds])
    }

    /// `None` is whoever asks without a key.
    pub fn clear_history(&self, asker: Option<&str>) -> Result<usize> {
        self.erase_answers("asker IS ?", [asker])
    }

    /// A rated answer stays to be trained on, but without its images and outside any conversation. Returns the number of
    /// the others.
    pub(crate) fn erase_answers(&self, condition: &str, values: impl rusqlite::Params + Copy) -> Result<usize> {
        let (erased, detached) = self.write(|_| {
            let erased = self.execute(&format!("DELETE FROM answers WHERE {condition} AND {UNRATED}"), values)?;
            self.execute(
                &format!("DELETE FROM answer_images WHERE answer IN (SELECT id FROM answers WHERE {condition})"),
                values,
            )?;
            let sql = format!(
                "UPDATE answers SET conversation = NULL, title = NULL WHERE {condition} AND conversation IS NOT NULL"
            );
            Ok((erased, self.execute(&sql, values)?))
        })?;
        if erased + detached > 0 {
            self.empty_journal()?;
        }
        Ok(erased)
    }

    /// Replaces the asker's earlier one. Returns whether the answer is still there.
    pub fn propose(&self, answer_id: &str, asker: &str, correction: &str) -> Result<bool> {
        let sql = "INSERT OR REPLACE INTO proposals (answer, asker, correction, collections)
             SELECT id, ?2, ?3, (SELECT collections FROM keys WHERE name = ?2) FROM answers WHERE id = ?1";
        Ok(self.connection.execute(sql, [answer_id, asker, correction])? > 0)
    }

    /// Oldest first.
    pub fn proposals(&self) -> Result<Vec<Proposal>> {
        let sql = format!(
            "SELECT proposals.id, answers.id, question, answers.answer, correction, proposals.asker, proposals.collections
             FROM proposals JOIN answers ON answers.id = proposals.answer
             WHERE answers.id NOT IN {SET_ASIDE} ORDER BY proposals.id"
        );
        self.rows(&sql, [], |row| {
            Ok(Proposal {
                id: row.get(0)?,
                answer_id: row.get(1)?,
                question: row.get(2)?,
                answer: row.get(3)?,
                correction: row.get(4)?,
                asker: row.get(5)?,
                collections: from_lines(row.get(6)?),
            })
        })
    }

    pub fn proposal(&self, id: i64) -> Result<Option<Proposal>> {
        Ok(self.proposals()?.into_iter().find(|one| one.id == id))
    }

    /// Returns whether there was one.
    pub fn drop_proposal(&self, answer_id: &str, asker: &str) -> Result<bool> {
        Ok(self.connection.execute("DELETE FROM proposals WHERE answer = ? AND asker = ?", [answer_id, asker])? > 0)
    }
}
