//! A file's text, and its sections.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::{Section, markdown};

const MAX_FILE_BYTES: u64 = 64 << 20;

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
        match self.format {
            Format::Text => vec![Section { title: String::new(), text: self.text.clone() }],
            Format::Markdown => markdown::sections(&self.text),
        }
    }
}
