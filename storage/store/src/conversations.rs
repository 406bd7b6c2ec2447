//! Conversations, and what was shown beside each answer.

use anyhow::Result;
use rusqlite::params;

use crate::departures::SET_ASIDE;
use crate::{Excerpt, Store, StoredChunk};

/// What an answer was shown with.
#[derive(Default)]
pub struct Presentation<'a> {
    pub conversation: Option<&'a str>,
    /// JSON, which holds no passage.
    pub details: Option<&'a str>,
    pub quotes: &'a [Quote<'a>],
    /// JPEG files.
    pub images: &'a [Vec<u8>],
}

pub struct Quote<'a> {
    pub excerpt: Excerpt<'a>,
    /// The page and the text that it stands in, which tell it from the same words elsewhere in the document.
    pub page: Option<u32>,
    pub passage: &'a str,
    /// The id of a figure's picture.
    pub picture: Option<&'a str>,
    /// The answer's sentences that rest on it.
    pub supports: &'a [String],
}

pub struct StoredQuote {
    pub passage: StoredChunk,
    pub text: String,
    pub supports: Vec<String>,
}

/// A conversation is its asker's alone.
#[derive(Clone, Copy)]
pub struct ConversationId<'a> {
    /// `None` is whoever asks without a key.
    pub asker: Option<&'a str>,
    pub id: &'a str,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConversationRecord {
    pub id: String,
    /// The person's own title, or else the first question.
    pub title: String,
    pub updated_at: i64,
}

impl Store {
    /// Inside the transaction that records the answer.
    pub(crate) fn record_presentation(&self, answer: &str, presentation: Presentation) -> Result<()> {
        let Presentation { conversation, details, quotes, images } = presentation;
        let sql = "UPDATE answers SET conversation = ?2, details = ?3, title = (SELECT title FROM answers AS earlier
                   WHERE earlier.asker IS answers.asker AND earlier.conversation = ?2) WHERE id = ?1";
        self.execute(sql, params![answer, conversation, details])?;
        for (position, quote) in (0u32..).zip(quotes) {
            self.record_quote(answer, position, quote)?;
        }
        for (position, jpeg) in (0u32..).zip(images) {
            self.execute("INSERT INTO answer_images VALUES (?, ?, ?)", params![answer, position, jpeg])?;
        }
        Ok(())
    }

    /// A quote that runs over several passages is kept by its first line.
    fn record_quote(&self, answer: &str, position: u32, quote: &Quote) -> Result<()> {
        let Quote { excerpt, page, passage, picture, supports } = quote;
        let insert = "INSERT INTO answer_quotes SELECT ?1, ?2, source, digest, start, start + length(CAST(?4 AS BLOB)), ?6 FROM (
                       SELECT source, digest, instr(CAST(text AS BLOB), CAST(?4 AS BLOB)) - 1 AS start
                       FROM chunks JOIN documents ON documents.id = document
                       WHERE source = ?3 AND picture IS ?5";
        // The first saves a search through all of a long document's text.
        let in_its_passage = format!("{insert} AND text = ?8 AND page IS ?7 AND instr(text, ?4) LIMIT 1)");
        let anywhere = format!("{insert} AND instr(text, ?4) ORDER BY page IS NOT ?7, NOT instr(text, ?8) LIMIT 1)");
        let supports = serde_json::to_string(supports)?;
        for text in [excerpt.text, excerpt.text.lines().next().unwrap_or_default()] {
            let values = params![answer, position, excerpt.source, text, picture, supports, page, passage];
            if self.execute(&in_its_passage, values)? > 0 || self.execute(&anywhere, values)? > 0 {
                break;
            }
        }
        Ok(())
    }

    /// Each of an answer's quotes with its passage, unless that has changed or gone.
    pub fn quotes_of(&self, answer: &str) -> Result<Vec<StoredQuote>> {
        let sql = "SELECT passage, source, start, end, supports FROM answer_quotes WHERE answer = ? ORDER BY position";
        let rows: Vec<(String, String, u32, u32, String)> = self.rows(sql, [answer], |row| row.try_into())?;
        let mut quotes = Vec::new();
        for (digest, source, start, end, supports) in rows {
            if let Some(passage) = self.chunk_near(&digest, &source)?
                && let Some(text) = passage.chunk.text.get(start as usize..end as usize).map(String::from)
            {
                quotes.push(StoredQuote { passage, text, supports: serde_json::from_str(&supports)? });
            }
        }
        Ok(quotes)
    }

    /// A JPEG file. With `asker`, only of that key's own question.
    pub fn answer_image(&self, answer: &str, position: u32, asker: Option<&str>) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT jpeg FROM answer_images JOIN answers ON id = answer_images.answer
                   WHERE id = ?1 AND position = ?2 AND (?3 IS NULL OR asker = ?3)";
        self.value(sql, params![answer, position, asker])
    }

    /// The latest first.
    pub fn conversations(&self, asker: Option<&str>) -> Result<Vec<ConversationRecord>> {
        let sql = format!(
            "SELECT conversation, coalesce(title, question), updated_at FROM answers JOIN (
                 SELECT min(rowid) AS first, max(rowid) AS last, max(asked_at) AS updated_at FROM answers
                 WHERE asker IS ? AND conversation IS NOT NULL AND id NOT IN {SET_ASIDE} GROUP BY conversation
             ) ON answers.rowid = first ORDER BY last DESC"
        );
        self.rows(&sql, [asker], |row| {
            Ok(ConversationRecord { id: row.get(0)?, title: row.get(1)?, updated_at: row.get(2)? })
        })
    }

    /// The ids of the conversation and of the answer, for each turn whose title, question and answer together `fit`.
    pub fn turns_where(&self, asker: Option<&str>, fits: impl Fn(&str) -> bool) -> Result<Vec<(String, String)>> {
        let sql = format!(
            "SELECT conversation, id, concat_ws(' ', title, question, answer) FROM answers
             WHERE asker IS ? AND conversation IS NOT NULL AND id NOT IN {SET_ASIDE}"
        );
        let found = self.rows(&sql, [asker], |row| {
            if fits(row.get_ref(2)?.as_str()?) { Ok(Some((row.get(0)?, row.get(1)?))) } else { Ok(None) }
        })?;
        Ok(found.into_iter().flatten().collect())
    }

    /// Returns whether there is such a conversation.
    pub fn rename_conversation(&self, ConversationId { asker, id }: ConversationId, title: &str) -> Result<bool> {
        Ok(self
            .execute("UPDATE answers SET title = ? WHERE asker IS ? AND conversation = ?", params![title, asker, id])?
            > 0)
    }

    /// Returns whether there was such a conversation.
    pub fn delete_conversation(&self, ConversationId { asker, id }: ConversationId) -> Result<bool> {
        let its_own = "asker IS ? AND conversation = ?";
        let is_there =
            self.value::<bool>(&format!("SELECT true FROM answers WHERE {its_own} LIMIT 1"), (asker, id))?.is_some();
        self.erase_answers(its_own, (asker, id))?;
        Ok(is_there)
    }
}
