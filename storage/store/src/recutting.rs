//! An edit further up, or another chunk size, cuts unchanged text into other chunks. What rested on it moves along.

use std::collections::{HashMap, HashSet};
use std::iter::zip;

use anyhow::Result;
use rusqlite::params;

use crate::{Chunk, Store};

const MOVE: &str = "first_passage = ifnull(first_passage, passage), passage = ?";

/// Its sentences and lines, each with its title.
fn pieces(chunk: &Chunk) -> impl Iterator<Item = (&str, &str)> {
    let pieces = chunk.text.split(['\n', '.', '?', '!']).map(str::trim);
    pieces.filter(|piece| !piece.is_empty()).map(|piece| (chunk.title.as_str(), piece))
}

impl Store {
    /// Moves examples, feedback and pins from each `old` chunk whose text is all in `new` chunks that hold nothing new.
    pub(crate) fn follow_recut(&self, source: &str, old: &[Chunk], new: &[&Chunk]) -> Result<()> {
        let mut places = HashMap::<_, Vec<usize>>::new();
        let known: HashSet<_> = old.iter().flat_map(pieces).collect();
        // Two lines that changed places are an edit too.
        let neighbours: HashSet<_> = zip(old.iter().flat_map(pieces), old.iter().flat_map(pieces).skip(1)).collect();
        let is_old = |chunk: &Chunk| {
            pieces(chunk).all(|piece| known.contains(&piece))
                && zip(pieces(chunk), pieces(chunk).skip(1)).all(|pair| neighbours.contains(&pair))
        };
        for (index, chunk) in new.iter().enumerate().filter(|(_, chunk)| is_old(chunk)) {
            pieces(chunk).for_each(|piece| places.entry(piece).or_default().push(index));
        }
        let kept: HashSet<String> = new.iter().map(|chunk| chunk.digest()).collect();
        for chunk in old {
            let digest = chunk.digest();
            let Some(found) = pieces(chunk).map(|piece| places.get(&piece)).collect::<Option<Vec<_>>>() else {
                continue;
            };
            if found.is_empty() || kept.contains(&digest) {
                continue;
            }
            // Examples belong to the text, and so stay with a copy of it in another document.
            let has_copy = self.chunk_with(&digest)?.is_some();
            // A piece that stands all over the document says little about where this chunk went.
            let mut heirs: Vec<usize> = found.into_iter().flat_map(|places| places.iter().take(4)).copied().collect();
            heirs.sort_unstable();
            let mut heirs: Vec<&[usize]> = heirs.chunk_by(|a, b| a == b).collect();
            heirs.sort_by_key(|shared| std::cmp::Reverse(shared.len()));
            for heir in heirs.iter().map(|shared| new[shared[0]]) {
                if !has_copy {
                    let sql = format!("UPDATE examples SET {MOVE} WHERE passage = ? AND instr(?, sentence)");
                    self.execute(&sql, params![heir.digest(), digest, heir.text])?;
                }
                for (table, text) in [("feedback", "correction"), ("pins", "answer")] {
                    let sql =
                        format!("UPDATE {table} SET {MOVE} WHERE passage = ? AND instr(?, {text}) AND source = ?");
                    self.execute(&sql, params![heir.digest(), digest, heir.text, source])?;
                }
            }
            for (table, change) in [("answer_passages", "passage = ?"), ("feedback", MOVE), ("pins", MOVE)] {
                let sql = format!("UPDATE {table} SET {change} WHERE passage = ? AND source = ?");
                self.execute(&sql, [&new[heirs[0][0]].digest(), &digest, source])?;
            }
        }
        self.undo_recuts(source, &kept)
    }

    /// Text that comes back is new beside its neighbours, so the rule above would not move anything back to it.
    fn undo_recuts(&self, source: &str, digests: &HashSet<String>) -> Result<()> {
        let digests = serde_json::to_string(digests)?;
        let undo =
            "SET passage = first_passage, first_passage = NULL WHERE first_passage IN (SELECT value FROM json_each(?))";
        self.execute(&format!("UPDATE examples {undo}"), [&digests])?;
        for table in ["feedback", "pins"] {
            self.execute(&format!("UPDATE {table} {undo} AND source = ?"), [digests.as_str(), source])?;
        }
        Ok(())
    }
}
