//! Cuts sections into passages that a model can read.

use std::ops::Range;

use anyhow::Result;
use ragwell_tables::markdown;
use serde::{Deserialize, Serialize};
use text_splitter::{ChunkConfig, ChunkSizer, TextSplitter};

/// Some tokenizers count a long unbroken string as one token; this bounds a passage's length all the same.
const MAX_BYTES_PER_TOKEN: usize = 12;
/// The splitter's time grows with the square of a text's length.
const MAX_BLOCK_BYTES: usize = 64 << 10;
const ROWS_PER_TICK: usize = 2_000;

/// Text under a title.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Section {
    pub title: String,
    pub text: String,
}

#[derive(Clone, Copy)]
pub struct Chunker<'a> {
    /// Title and text together.
    pub max_tokens: usize,
    pub overlap: usize,
    pub count_tokens: &'a dyn Fn(&str) -> usize,
}

impl Chunker<'_> {
    /// Cuts at paragraphs where it can, then at lines, sentences, words and characters. Each piece of a table starts
    /// with the table's header.
    pub fn split(&self, section: &Section) -> Result<Vec<Section>> {
        self.split_with(section, &|| Ok(()))
    }

    /// The same, with a call to `tick` now and then.
    pub fn split_with(&self, Section { title, text }: &Section, tick: &dyn Fn() -> Result<()>) -> Result<Vec<Section>> {
        let title_tokens = if title.is_empty() { 0 } else { self.size(&format!("{title}: ")) };
        if title_tokens > self.max_tokens / 2 {
            // Too long to repeat on every passage, so it is read once, as text.
            return self.split_with(&Section { title: String::new(), text: format!("{title}\n\n{text}") }, tick);
        }
        let (room, mut pieces, mut done) = (self.max_tokens - title_tokens, Vec::new(), 0);
        for table in markdown::find(text) {
            let head = table.head();
            let head_tokens = self.size(&head);
            if head_tokens > 2 * room / 3 || self.size(&text[table.span()]) <= room {
                continue;
            }
            pieces.extend(
                self.cut(&text[done..table.span().start], room, self.overlap, tick)?.into_iter().map(String::from),
            );
            done = table.span().end;
            let rows = self.cut_rows(text, &table.spans[1..], room - head_tokens, tick)?;
            pieces.extend(rows.into_iter().map(|rows| format!("{head}{rows}")));
        }
        pieces.extend(self.cut(&text[done..], room, self.overlap, tick)?.into_iter().map(String::from));
        Ok(pieces.into_iter().map(|text| Section { title: title.clone(), text }).collect())
    }

    /// Each row is measured once, where the splitter would measure it many times.
    fn cut_rows<'t>(
        &self,
        text: &'t str,
        rows: &[Range<usize>],
        room: usize,
        tick: &dyn Fn() -> Result<()>,
    ) -> Result<Vec<&'t str>> {
        let mut runs: Vec<(Range<usize>, usize)> = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            // Some tokenizers count the line break.
            let size = self.size(&text[row.clone()]).saturating_add(1);
            match runs.last_mut() {
                Some((run, used)) if used.saturating_add(size) <= room => (run.end, *used) = (row.end, *used + size),
                _ => runs.push((row.clone(), size)),
            }
            if index.is_multiple_of(ROWS_PER_TICK) {
                tick()?;
            }
        }
        let mut pieces = Vec::new();
        for (run, size) in runs {
            pieces.extend(if size <= room { vec![&text[run]] } else { self.cut(&text[run], room, 0, tick)? });
        }
        Ok(pieces)
    }

    fn cut<'t>(
        &self,
        mut text: &'t str,
        room: usize,
        overlap: usize,
        tick: &dyn Fn() -> Result<()>,
    ) -> Result<Vec<&'t str>> {
        let splitter = TextSplitter::new(ChunkConfig::new(room).with_sizer(*self).with_overlap(overlap.min(room / 2))?);
        let mut pieces = Vec::new();
        while !text.is_empty() {
            let block;
            (block, text) = text.split_at(block_length(text));
            pieces.extend(splitter.chunks(block));
            tick()?;
        }
        Ok(pieces)
    }
}

impl ChunkSizer for Chunker<'_> {
    fn size(&self, text: &str) -> usize {
        let at_least = text.len() / MAX_BYTES_PER_TOKEN;
        if at_least > self.max_tokens { at_least } else { at_least.max((self.count_tokens)(text)) }
    }
}

fn block_length(text: &str) -> usize {
    if text.len() <= MAX_BLOCK_BYTES {
        return text.len();
    }
    let (half, most) = (text.floor_char_boundary(MAX_BLOCK_BYTES / 2), text.floor_char_boundary(MAX_BLOCK_BYTES));
    let after = |gap: &str| Some(half + text[half..most].rfind(gap)? + gap.len());
    ["\n\n", "\n", ". ", " "].into_iter().find_map(after).unwrap_or(most)
}
