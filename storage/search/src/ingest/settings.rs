//! The settings that say how files are read and cut. `configs/defaults.toml` gives their values and meanings.

use std::time::Duration;

use ragwell_documents::Format;
use serde::{Deserialize, Serialize};

/// After this long, a watcher's pass leaves the rest to the next one, so that other requests get their turn.
pub const LONGEST_BRIEF_PASS: Duration = Duration::from_secs(15);

#[derive(Clone, Debug)]
pub struct Settings {
    pub chunks: Chunks,
    /// `parsing.tesseract`.
    pub tesseract: String,
    /// `parsing.ocr_languages`.
    pub ocr_languages: String,
    /// The threads that OCR may use.
    pub threads: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chunks {
    pub tokens: usize,
    pub overlap: usize,
}

impl Settings {
    /// All that decides a file's chunks, beside its bytes. The file is read again when its recipe changes.
    pub(crate) fn recipe(&self, format: Format) -> String {
        let Chunks { tokens, overlap } = self.chunks;
        // They decide what OCR reads, and which encoding a text is taken to have.
        let languages = &self.ocr_languages;
        format!("{} {format:?} {tokens} {overlap} {languages}", reader_version(format))
    }
}

/// Raising a format's version has every file of that format read again.
fn reader_version(format: Format) -> u32 {
    match format {
        Format::OpenText
        | Format::RichText
        | Format::Epub
        | Format::Pdf
        | Format::Html
        | Format::Word
        | Format::Mail
        | Format::Mailbox
        | Format::Zip => 5,
        Format::Slides | Format::Sheets => 4,
        Format::Markdown | Format::Csv | Format::Image => 3,
        Format::Text | Format::Json => 2,
    }
}
