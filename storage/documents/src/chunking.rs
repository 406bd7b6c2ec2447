//! Cuts sections into passages that a model can read.

use anyhow::Result;
use text_splitter::{ChunkConfig, ChunkSizer, TextSplitter};

/// Some tokenizers count a long unbroken string as one token; this bounds a passage's length all the same.
const MAX_BYTES_PER_TOKEN: usize = 12;

/// Text under a title.
#[derive(Clone, Debug, PartialEq)]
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
    /// Cuts at paragraphs where it can, then at lines, sentences, words and characters.
    pub fn split(&self, section: &Section) -> Result<Vec<Section>> {
        let title_tokens = if section.title.is_empty() { 0 } else { self.size(&format!("{}: ", section.title)) };
        if title_tokens > self.max_tokens / 2 {
            // Too long to repeat on every passage, so it is read once, as text.
            return self
                .split(&Section { title: String::new(), text: format!("{}\n\n{}", section.title, section.text) });
        }
        let room = self.max_tokens - title_tokens;
        let config = ChunkConfig::new(room).with_sizer(*self).with_overlap(self.overlap.min(room / 2))?;
        let splitter = TextSplitter::new(config);
        Ok(splitter
            .chunks(&section.text)
            .map(|text| Section { title: section.title.clone(), text: text.into() })
            .collect())
    }
}

impl ChunkSizer for Chunker<'_> {
    fn size(&self, text: &str) -> usize {
        let at_least = text.len() / MAX_BYTES_PER_TOKEN;
        if at_least > self.max_tokens { at_least } else { at_least.max((self.count_tokens)(text)) }
    }
}
