//! A better reader gives other text for the same bytes. That is no edit, so what rested on the old text moves to the new.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rusqlite::params;

use crate::{Chunk, FileRecord, Store};

/// A word that more chunks have says little about where a text went.
const MAX_HOLDERS: usize = 200;

/// Its words, and its pairs of neighbouring words.
fn terms(text: &str) -> HashSet<String> {
    let lower = text.to_lowercase();
    let words = Vec::from_iter(lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()));
    words.windows(1).chain(words.windows(2)).map(|piece| piece.join(" ")).collect()
}

struct Heirs<'a> {
    chunks: &'a [&'a Chunk],
    holders: HashMap<String, Vec<usize>>,
}

impl<'a> Heirs<'a> {
    fn among(chunks: &'a [&'a Chunk]) -> Self {
        let mut holders: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, chunk) in chunks.iter().enumerate() {
            terms(&chunk.text).into_iter().for_each(|term| holders.entry(term).or_default().push(index));
        }
        Self { chunks, holders }
    }

    /// The chunk that shares most with `old`, and above all with the `words` that rest on it.
    fn of(&self, old: &Chunk, words: &str) -> Option<&'a Chunk> {
        let own = terms(&old.text);
        let resting = terms(words);
        let mut scores: HashMap<usize, f64> = HashMap::new();
        for term in &own {
            let Some(holders) = self.holders.get(term).filter(|holders| holders.len() <= MAX_HOLDERS) else { continue };
            let weight = if resting.contains(term) { own.len() as f64 } else { 1.0 } / holders.len() as f64;
            holders.iter().for_each(|&index| *scores.entry(index).or_default() += weight);
        }
        let best = scores.into_iter().max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)));
        let same_picture = self.chunks.iter().find(|chunk| old.picture.is_some() && chunk.picture == old.picture);
        let same_page = || self.chunks.iter().find(|chunk| chunk.page == old.page).or(self.chunks.first());
        same_picture.or(best.map(|(index, _)| &self.chunks[index])).or_else(same_page).copied()
    }
}

/// The sentence as the new text spells it.
fn respelled<'a>(sentence: &'a str, text: &'a str) -> &'a str {
    if text.contains(sentence) {
        return sentence;
    }
    let wanted = terms(sentence);
    let mut pieces = Vec::new();
    for line in text.lines() {
        let ends = line.match_indices(' ').map(|(at, _)| at).filter(|&at| line[..at].ends_with(['.', '?', '!']));
        let mut start = 0;
        for end in ends.chain([line.len()]) {
            pieces.push(line[start..end].trim());
            start = end;
        }
    }
    pieces.into_iter().max_by_key(|piece| terms(piece).intersection(&wanted).count()).unwrap_or(sentence)
}

impl Store {
    /// Whether the stored document came from the same bytes as `file` has. A hash starts with that of the bytes.
    pub(crate) fn is_reread(&self, file: &FileRecord) -> Result<bool> {
        let known = self.file(&file.source)?;
        // After a failure the record has the failed bytes' hash, and still the time of those that the text came from.
        let known = known
            .filter(|known| !known.hash.is_empty() && (known.problem.is_none() || known.modified == file.modified));
        Ok(known.is_some_and(|known| known.hash.split(' ').next() == file.hash.split(' ').next()))
    }

    /// Moves examples, feedback and pins from each `old` chunk that is gone.
    pub(crate) fn follow_rereading(&self, source: &str, old: &[Chunk], new: &[&Chunk]) -> Result<()> {
        let kept: HashSet<String> = new.iter().map(|chunk| chunk.digest()).collect();
        let heirs = Heirs::among(new);
        for chunk in old {
            let digest = chunk.digest();
            if kept.contains(&digest) {
                continue;
            }
            for (table, words) in [("feedback", "correction"), ("pins", "answer"), ("answer_passages", "''")] {
                let sql = format!("SELECT DISTINCT ifnull({words}, '') FROM {table} WHERE passage = ? AND source = ?");
                for text in self.rows(&sql, [&digest, source], |row| row.get::<_, String>(0))? {
                    let Some(heir) = heirs.of(chunk, &text) else { continue };
                    let sql = format!(
                        "UPDATE {table} SET passage = ? WHERE passage = ? AND source = ? AND ifnull({words}, '') = ?"
                    );
                    self.execute(&sql, [&heir.digest(), &digest, source, &text])?;
                }
            }
            // Examples belong to the text, and so stay with a copy of it in another document.
            if self.chunk_with(&digest)?.is_some() {
                continue;
            }
            let sql = "SELECT id, sentence FROM examples WHERE passage = ?";
            for (id, sentence) in self.rows(sql, [&digest], |row| <(i64, String)>::try_from(row))? {
                let Some(heir) = heirs.of(chunk, &sentence) else { continue };
                let sql = "UPDATE examples SET passage = ?, sentence = ? WHERE id = ?";
                self.execute(sql, params![heir.digest(), respelled(&sentence, &heir.text), id])?;
            }
        }
        Ok(())
    }
}
