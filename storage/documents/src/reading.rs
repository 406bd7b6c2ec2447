//! A file's text, and its sections.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::{Section, markdown};

const MAX_FILE_BYTES: u64 = 64 << 20;
/// The chunker's time grows with the square of a section's length.
const MAX_SECTION_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Markdown,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "txt" | "text" => Some(Self::Text),
            "md" | "markdown" => Some(Self::Markdown),
            _ => None,
        }
    }
}

pub struct Document {
    pub text: String,
    pub format: Format,
}

impl Document {
    pub fn read(path: &Path, format: Format) -> Result<Self> {
        let unreadable = "it cannot be read; check its permissions";
        let size = path.metadata().context(unreadable)?.len();
        ensure!(size <= MAX_FILE_BYTES, "it has {} MiB, and the limit is 64 MiB; split it", size >> 20);
        let bytes = std::fs::read(path).context(unreadable)?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!malformed && !text.contains('\0'), "it is not UTF-8 text; save it as UTF-8");
        Ok(Self { text: text.replace("\r\n", "\n").replace('\r', "\n"), format })
    }

    pub fn sections(&self) -> Vec<Section> {
        let whole = match self.format {
            Format::Text => vec![Section { title: String::new(), text: self.text.clone() }],
            Format::Markdown => markdown::sections(&self.text),
        };
        let mut sections = Vec::new();
        for Section { title, text } in &whole {
            let mut rest = text.as_str();
            while !rest.is_empty() {
                let block;
                (block, rest) = rest.split_at(block_length(rest));
                sections.push(Section { title: title.clone(), text: block.into() });
            }
        }
        sections
    }
}

fn block_length(text: &str) -> usize {
    if text.len() <= MAX_SECTION_BYTES {
        return text.len();
    }
    let (half, most) = (text.floor_char_boundary(MAX_SECTION_BYTES / 2), text.floor_char_boundary(MAX_SECTION_BYTES));
    let after = |gap: &str| Some(half + text[half..most].rfind(gap)? + gap.len());
    ["\n\n", "\n", ". ", " "].into_iter().find_map(after).unwrap_or(most)
}
