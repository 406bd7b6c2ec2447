//! Finds documents by what people call them: their paths, and the names in their openings.

use anyhow::Result;
use rusqlite::{Connection, params};

use crate::keywords::{Admitted, search_terms, terms};
use crate::{Store, StoredChunk};

/// An opening has a document's header, front matter, title and parties.
const OPENING_CHARS: usize = 1200;
/// A word that more documents have names none of them.
const MAX_NAMESAKES: i64 = 500;
/// A document counts as named if it scores at least this share of the best one.
const NEAR_BEST: f64 = 0.8;

pub(crate) fn index_all(connection: &Connection) -> Result<()> {
    let mut documents = connection.prepare("SELECT id FROM documents")?;
    for id in documents.query_map([], |row| row.get(0))? {
        index(connection, id?)?;
    }
    Ok(())
}

/// For a document whose chunks are stored.
pub(crate) fn index(connection: &Connection, document: i64) -> Result<()> {
    let opening = opening_of(connection, document)?;
    let is_name =
        |word: &&str| !word.trim_start_matches(|c: char| !c.is_alphanumeric()).starts_with(char::is_lowercase);
    let mut names = Vec::new();
    for line in opening.lines() {
        // Front matter has its values in any case.
        let is_field = line.split_whitespace().next().is_some_and(|key| key.ends_with(':'));
        names.extend(line.split_whitespace().filter(|word| is_field || is_name(word)));
    }
    let sql = "INSERT INTO document_words (rowid, path, opening) SELECT id, source, ? FROM documents WHERE id = ?";
    connection.prepare_cached(sql)?.execute(params![names.join(" "), document])?;
    Ok(())
}

fn opening_of(connection: &Connection, document: i64) -> Result<String> {
    let mut chunks =
        connection.prepare_cached("SELECT title, text FROM chunks WHERE document = ? ORDER BY id LIMIT 3")?;
    let mut opening = String::new();
    for chunk in chunks.query_map([document], |row| <(String, String)>::try_from(row))? {
        let (title, text) = chunk?;
        let top_heading = title.split(" > ").next().unwrap_or_default();
        if !opening.contains(top_heading) {
            opening += &format!("{top_heading}\n\n");
        }
        opening += &format!("{text}\n\n");
    }
    Ok(opening.chars().take(OPENING_CHARS).collect())
}

impl Store {
    /// The first lines of a document, with its title. Empty if there is no such document.
    pub fn opening(&self, source: &str) -> Result<String> {
        let document = self.value("SELECT id FROM documents WHERE source = ?", [source])?;
        document.map_or(Ok(String::new()), |document| opening_of(&self.connection, document))
    }

    /// The documents whose paths and openings have most of these words, best first.
    pub fn documents_like(&self, words: &str, limit: u32) -> Result<Vec<String>> {
        let expression = search_terms(words).join(" OR ");
        if expression.is_empty() {
            return Ok(Vec::new());
        }
        let sql = "SELECT source FROM document_words JOIN documents ON id = document_words.rowid
                   WHERE document_words MATCH ? ORDER BY rank LIMIT ?";
        self.rows(sql, params![expression, limit], |row| row.get(0))
    }

    /// The folder that holds every document, with its last slash.
    pub fn common_folder(&self) -> Result<String> {
        let end = |sql| anyhow::Ok(self.value::<Option<String>>(sql, [])?.flatten().unwrap_or_default());
        let first = end("SELECT min(source) FROM documents")?;
        let last = end("SELECT max(source) FROM documents")?;
        let mut folders = first.rmatch_indices('/').map(|(slash, _)| &first[..=slash]);
        Ok(folders.find(|folder| last.starts_with(folder)).unwrap_or_default().into())
    }

    /// The sorted ids of the chunks of the documents that the query names best, out of all or of those `among`.
    pub fn chunks_of_named(&self, query: &str, among: Option<&[i64]>) -> Result<Vec<i64>> {
        let mut rare = Vec::new();
        for term in search_terms(query) {
            let sql = "SELECT count(*) FROM (SELECT 1 FROM document_words WHERE document_words MATCH ? LIMIT ?)";
            let count: i64 = self.value(sql, params![term, MAX_NAMESAKES + 1])?.unwrap_or(0);
            if (1..=MAX_NAMESAKES).contains(&count) {
                rare.push(term);
            }
        }
        if rare.is_empty() {
            return Ok(Vec::new());
        }
        let sql = "SELECT rowid, -bm25(document_words, 3, 1) AS score FROM document_words WHERE document_words MATCH ?
                   ORDER BY score DESC";
        let mut best = None;
        let mut ids = Vec::new();
        for (document, score) in self.rows(sql, [rare.join(" OR ")], |row| <(i64, f64)>::try_from(row))? {
            if best.is_some_and(|best| score < NEAR_BEST * best) {
                break;
            }
            let mut own: Vec<i64> =
                self.rows("SELECT id FROM chunks WHERE document = ?", [document], |row| row.get(0))?;
            own.retain(|id| among.is_none_or(|among| among.binary_search(id).is_ok()));
            best = best.or((!own.is_empty()).then_some(score));
            ids.extend(own);
        }
        ids.sort_unstable();
        Ok(ids)
    }

    /// For each word, a chunk that has it with any ending, or else one whose document has it in its path. `among` is
    /// sorted.
    pub fn first_uses(&self, words: &[String], among: Option<&[i64]>) -> Result<Vec<Option<StoredChunk>>> {
        let admitted = among.map(Admitted::new);
        let first = admitted.as_ref().map_or(0, |admitted| admitted.first);
        let last = among.map_or(i64::MAX, |ids| ids.last().copied().unwrap_or(-1));
        let flags = admitted.as_ref().map(|admitted| &admitted.flags);
        let is_admitted =
            |id: &str| format!("{id} BETWEEN ?2 AND ?3 AND (?4 IS NULL OR substr(?4, {id} - ?2 + 1, 1) = x'01')");
        let in_text =
            format!("SELECT rowid FROM chunk_words WHERE chunk_words MATCH ?1 AND {} LIMIT 1", is_admitted("rowid"));
        let in_path = format!(
            "SELECT chunks.id FROM document_words CROSS JOIN chunks ON chunks.document = document_words.rowid
             WHERE document_words.path MATCH ?1 AND {} LIMIT 1",
            is_admitted("chunks.id")
        );
        let mut uses = Vec::new();
        for word in words {
            let expression = terms(word).join(" AND ");
            let mut id: Option<i64> = None;
            for sql in [&in_text, &in_path] {
                if id.is_none() && !expression.is_empty() {
                    id = self.value(sql, params![expression, first, last, flags])?;
                }
            }
            uses.push(self.chunks(id.as_slice())?.pop());
        }
        Ok(uses)
    }
}
