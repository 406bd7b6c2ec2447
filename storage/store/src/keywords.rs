//! Full-text search.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::params;
use unicode_normalization::UnicodeNormalization;

use crate::{Scored, Store};

/// FTS5 takes over a microsecond to score a chunk, and scores all that match. About this many are let through.
const SCORED: f64 = 4_000.0;
/// It also reads the whole list of each word's chunks. The commonest words, which weigh least, are left out past this.
const READ: f64 = 150_000.0;
/// The matches that are counted to tell how common a word is.
const COUNTED: f64 = 1_000.0;

/// Kana, Han and Hangul, whose words no space or ending sets apart.
fn is_unspaced(c: char) -> bool {
    c.is_alphanumeric()
        && matches!(c, '\u{3005}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}')
}

/// The text with each such character as a word, and full-width letters and ligatures as plain ones; `None` if it has
/// none of these.
pub(crate) fn spaced(text: &str) -> Option<String> {
    let apart = |c: char| if is_unspaced(c) { [Some(' '), Some(c), Some(' ')] } else { [Some(c), None, None] };
    let is_special = |c: char| is_unspaced(c) || matches!(c, '\u{fb00}'..='\u{fb06}' | '\u{ff10}'..='\u{ff5a}');
    text.contains(is_special).then(|| text.nfkc().flat_map(apart).flatten().collect())
}

/// The query's words in FTS5's syntax, each once.
pub(crate) fn terms(query: &str) -> Vec<String> {
    let spaced = spaced(query);
    // An accent that is typed apart from its letter belongs to the word, as it does in the index.
    let words: Vec<&str> = (spaced.as_deref().unwrap_or(query))
        .split(|c: char| !c.is_alphanumeric() && !('\u{300}'..='\u{36f}').contains(&c))
        .filter(|term| !term.is_empty())
        .collect();
    // Most words of those scripts have two characters, so neighbours count again as a phrase.
    let pairs = words.windows(2).filter(|pair| pair.iter().all(|word| word.starts_with(is_unspaced)));
    let mut terms: Vec<String> = words.chunks(1).chain(pairs).map(|term| format!("\"{}\"", term.join(" "))).collect();
    terms.sort_by_key(|term| term.to_lowercase());
    terms.dedup_by_key(|term| term.to_lowercase());
    terms
}

/// The query's words, and the other ways to write its identifiers: `AB12` is also `AB 12`, and the reverse.
pub(crate) fn search_terms(query: &str) -> Vec<String> {
    let mut terms = terms(query);
    for written in query.split_whitespace() {
        let pieces: Vec<&str> =
            written.split(|c: char| !c.is_ascii_alphanumeric()).filter(|piece| !piece.is_empty()).collect();
        let joined = pieces.concat();
        if !joined.contains(|c: char| c.is_ascii_digit()) || !joined.contains(|c: char| c.is_ascii_alphabetic()) {
            continue;
        }
        let runs = joined.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        let apart = runs.map(String::from_utf8_lossy).collect::<Vec<_>>().join(" ");
        terms.extend([apart, joined].map(|spelling| format!("\"{spelling}\"")));
    }
    terms.sort_by_key(|term| term.to_lowercase());
    terms.dedup_by_key(|term| term.to_lowercase());
    terms
}

struct Term {
    quoted: String,
    /// Of the library's chunks, those that have it.
    share: f64,
}

/// How many of the first terms match at most `most` of `chunks` between them.
fn fitting(terms: &[Term], chunks: f64, most: f64) -> usize {
    let mut matched = 0.0;
    let fits = |term: &&Term| {
        matched += term.share * chunks;
        matched <= most
    };
    terms.iter().take_while(fits).count()
}

fn joined(terms: &[Term], by: &str) -> String {
    format!("({})", Vec::from_iter(terms.iter().map(|term| &*term.quoted)).join(by))
}

/// A set of chunks in a form that SQL can test at once: a byte for each id from the first to the last.
pub(crate) struct Admitted {
    pub first: i64,
    pub flags: Vec<u8>,
}

impl Admitted {
    pub fn new(sorted: &[i64]) -> Self {
        let first = sorted.first().copied().unwrap_or(0);
        let mut flags = vec![0; sorted.last().map_or(0, |last| last - first + 1) as usize];
        sorted.iter().for_each(|id| flags[(id - first) as usize] = 1);
        Self { first, flags }
    }
}

/// Expressions that each match few of the `searched` chunks, and together those that are likely to score best: the
/// chunks with a rare word, and those with several common ones. `terms` has the rarest first.
fn expressions(terms: &[Term], searched: f64) -> Vec<String> {
    let (rare, common) = terms.split_at(fitting(terms, searched, SCORED));
    let mut expected = searched;
    let is_too_many = |term: &&Term| {
        expected *= term.share;
        expected > SCORED
    };
    let (needed, rest) = common.split_at(common.len().min(1 + common.iter().take_while(is_too_many).count()));
    // A word adds to the score only where the expression names it, and FTS5 has no optional words.
    let mut expressions = Vec::new();
    for (must, by, may) in [(rare, " OR ", common), (needed, " AND ", rest)] {
        if !must.is_empty() {
            expressions.push(joined(must, by));
            expressions.extend((!may.is_empty()).then(|| format!("{} AND {}", joined(must, by), joined(may, " OR "))));
        }
    }
    expressions
}

impl Store {
    /// Chunks by BM25, best first, out of all or of those `among`, which is sorted. The query is plain text: nothing in it is search
    /// syntax. In a large library, chunks that have only one of its common words are passed over.
    pub fn search_keywords(&self, query: &str, among: Option<&[i64]>, limit: usize) -> Result<Vec<Scored>> {
        let (library, admitted) = (self.chunk_count()? as f64, among.map(Admitted::new));
        if library <= SCORED {
            return self.matches(&search_terms(query).join(" OR "), admitted.as_ref(), library, limit);
        }
        let mut terms =
            search_terms(query).into_iter().map(|quoted| self.term(quoted, library)).collect::<Result<Vec<_>>>()?;
        terms.retain(|term| term.share > 0.0);
        terms.sort_by(|a, b| a.share.total_cmp(&b.share));
        terms.truncate(fitting(&terms, library, READ).max(1));
        let mut scores = HashMap::<i64, f32>::new();
        let mut search = |expression: &str| {
            for Scored { id, score } in self.matches(expression, admitted.as_ref(), 2.0 * SCORED, limit)? {
                scores.entry(id).and_modify(|best| *best = best.max(score)).or_insert(score);
            }
            anyhow::Ok(scores.len())
        };
        let mut found = 0;
        for expression in expressions(&terms, among.map_or(library, |ids| ids.len() as f64)) {
            found = search(&expression)?;
        }
        if found < limit && terms.len() > 1 {
            search(&joined(&terms, " OR "))?;
        }
        Ok(Scored::best(scores.into_iter().map(|(id, score)| Scored { id, score }).collect(), limit))
    }

    /// The same with every match scored, however long that takes.
    pub fn search_keywords_exactly(&self, query: &str, limit: usize) -> Result<Vec<Scored>> {
        self.matches(&search_terms(query).join(" OR "), None, self.chunk_count()? as f64, limit)
    }

    /// Each source that has all of these words in one chunk, with its first such chunk, in name order.
    pub fn sources_with_all(&self, words: &str) -> Result<Vec<(String, i64)>> {
        let expression = terms(words).join(" AND ");
        if expression.is_empty() {
            return Ok(Vec::new());
        }
        let sql = "SELECT source, min(chunks.id) FROM chunk_words JOIN chunks ON chunks.id = chunk_words.rowid
                   JOIN documents ON documents.id = chunks.document WHERE chunk_words MATCH ? GROUP BY source ORDER BY source";
        self.rows(sql, [expression], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// A common word's share is estimated from how far into the library its first matches reach.
    fn term(&self, quoted: String, library: f64) -> Result<Term> {
        let sql = "SELECT count(*), max(rowid) FROM (SELECT rowid FROM chunk_words WHERE chunk_words MATCH ? LIMIT ?)";
        let read = |row: &rusqlite::Row| Ok((row.get::<_, f64>(0)?, row.get::<_, Option<i64>>(1)?));
        let share = |counted: f64| {
            anyhow::Ok(match self.rows(sql, params![quoted, counted as i64], read)?[..] {
                [(count, Some(last))] if count >= counted => count / self.chunks_up_to(last)?.max(count),
                [(count, _)] => count / library,
                _ => 0.0,
            })
        };
        // Words come in clusters, so one that seems rare is counted to its end.
        let share = match share(COUNTED)? {
            guess if (COUNTED..=SCORED).contains(&(guess * library).round()) => share(SCORED + 1.0)?,
            guess => guess,
        };
        Ok(Term { quoted, share })
    }

    /// The best of the newest `scored` matches.
    fn matches(&self, expression: &str, among: Option<&Admitted>, scored: f64, limit: usize) -> Result<Vec<Scored>> {
        if expression.is_empty() {
            return Ok(Vec::new());
        }
        let sql =
            "SELECT rowid, -bm25(chunk_words) FROM chunk_words WHERE chunk_words MATCH ?1 AND rowid BETWEEN ?2 AND ?3
                   AND (?4 IS NULL OR substr(?4, rowid - ?2 + 1, 1) = x'01') ORDER BY rowid DESC LIMIT ?5";
        let (first, last) = among.map_or((0, i64::MAX), |among| (among.first, among.first + among.flags.len() as i64));
        let values = params![expression, first, last, among.map(|among| &among.flags), scored as i64];
        Ok(Scored::best(self.rows(sql, values, |row| Ok(Scored { id: row.get(0)?, score: row.get(1)? }))?, limit))
    }
}
