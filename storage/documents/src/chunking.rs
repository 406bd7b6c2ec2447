//! Cuts sections into passages that a model can read.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use text_splitter::{ChunkConfig, ChunkSizer, TextSplitter};

use crate::tables;

/// Some tokenizers count a long unbroken string as one token; this bounds a passage's length all the same.
const MAX_BYTES_PER_TOKEN: usize = 12;
/// The splitter's time grows with the square of a text's length.
const MAX_BLOCK_BYTES: usize = 64 << 10;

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
        for table in tables::find(text) {
            let header_tokens = self.size(&table.header);
            if header_tokens > 2 * room / 3 || self.size(&text[table.start..table.rows.end]) <= room {
                continue;
            }
            pieces.extend(self.cut(&text[done..table.start], room, self.overlap, tick)?.into_iter().map(String::from));
            done = table.rows.end;
            let rows = self.cut(&text[table.rows], room - header_tokens, 0, tick)?;
            pieces.extend(rows.into_iter().map(|rows| format!("{}{rows}", table.header)));
        }
        pieces.extend(self.cut(&text[done..], room, self.overlap, tick)?.into_iter().map(String::from));
        Ok(pieces.into_iter().map(|text| Section { title: title.clone(), text }).collect())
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
