//! Full-text search.

use anyhow::Result;
use rusqlite::params;
use unicode_normalization::UnicodeNormalization;

use crate::Store;

/// Kana, Han and Hangul, whose words no space or ending sets apart.
fn is_unspaced(c: char) -> bool {
    c.is_alphanumeric()
        && matches!(c, '\u{3005}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}')
}

/// The text with each such character as a word, and full-width letters as plain ones; `None` if it has none.
pub(crate) fn spaced(text: &str) -> Option<String> {
    let apart = |c: char| if is_unspaced(c) { [Some(' '), Some(c), Some(' ')] } else { [Some(c), None, None] };
    text.contains(is_unspaced).then(|| text.nfkc().flat_map(apart).flatten().collect())
}

impl Store {
    /// Chunk ids by BM25, best first. The query is plain text: nothing in it is search syntax.
    pub fn search_keywords(&self, query: &str, limit: usize) -> Result<Vec<i64>> {
        self.matches(query, None, limit)
    }

    /// The same, among the chunks `ids`.
    pub fn search_keywords_among(&self, query: &str, ids: &[i64], limit: usize) -> Result<Vec<i64>> {
        self.matches(query, Some(format!("{ids:?}")), limit)
    }

    /// `among` is a JSON array.
    fn matches(&self, query: &str, among: Option<String>, limit: usize) -> Result<Vec<i64>> {
        // An accent that is typed apart from its letter belongs to the word, as it does in the index.
        let spaced = spaced(query);
        let words: Vec<&str> = (spaced.as_deref().unwrap_or(query))
            .split(|c: char| !c.is_alphanumeric() && !('\u{300}'..='\u{36f}').contains(&c))
            .filter(|term| !term.is_empty())
            .collect();
        // Most words of those scripts have two characters, so neighbours count again as a phrase.
        let pairs = words.windows(2).filter(|pair| pair.iter().all(|word| word.starts_with(is_unspaced)));
        let mut terms: Vec<String> =
            words.chunks(1).chain(pairs).map(|term| format!("\"{}\"", term.join(" "))).collect();
        terms.sort();
        terms.dedup();
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let sql = "SELECT rowid FROM chunk_words WHERE chunk_words MATCH ?1
            AND (?3 IS NULL OR +rowid IN (SELECT value FROM json_each(?3))) ORDER BY rank LIMIT ?2";
        self.rows(sql, params![terms.join(" OR "), limit as i64, among], |row| row.get(0))
    }
}
