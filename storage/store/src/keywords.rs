//! Full-text search.

use anyhow::Result;
use rusqlite::params;

use crate::Store;

impl Store {
    /// Chunk ids by BM25, best first. The query is plain text: nothing in it is search syntax.
    pub fn search_keywords(&self, query: &str, limit: usize) -> Result<Vec<i64>> {
        let mut terms: Vec<String> = query
            .split(|c: char| !c.is_alphanumeric())
            .filter(|term| !term.is_empty())
            .map(|term| format!("\"{term}\""))
            .collect();
        terms.sort();
        terms.dedup();
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let sql = "SELECT rowid FROM chunk_words WHERE chunk_words MATCH ? ORDER BY rank LIMIT ?";
        self.rows(sql, params![terms.join(" OR "), limit as i64], |row| row.get(0))
    }
}
