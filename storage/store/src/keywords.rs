//! Full-text search.

use anyhow::Result;
use rusqlite::params;

use crate::Store;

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
        let mut terms: Vec<String> = query
            .split(|c: char| !c.is_alphanumeric() && !('\u{300}'..='\u{36f}').contains(&c))
            .filter(|term| !term.is_empty())
            .map(|term| format!("\"{term}\""))
            .collect();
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
