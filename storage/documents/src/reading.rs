//! What comes of reading a file.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use ragwell_tables::Table;
use serde::{Deserialize, Serialize};

use crate::{Format, Picture, Section, Tesseract, readers};

const MAX_TEXT_BYTES: usize = 128 << 20;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub parts: Vec<Part>,
    pub gaps: Vec<Gap>,
    pub tables: Vec<PrintedTable>,
}

/// A table, and where each of its rows stands in the document's text.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct PrintedTable {
    pub table: Table,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// An index into the document's parts.
    pub part: usize,
    /// In bytes of that part's text.
    pub span: Range<usize>,
}

/// A section, or as much of it as one page holds; or a figure.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// The page, slide or sheet, from 1.
    pub page: Option<u32>,
    /// The same in words, such as "slide 3".
    pub place: Option<String>,
    pub section: Section,
    /// A figure's small copy. Its text is its caption, and may be empty.
    pub picture: Option<Picture>,
}

/// Something in a file that was not read, such as a page, a picture or an attachment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub page: Option<u32>,
    pub reason: String,
    /// Whether reading the file again with Tesseract may fill it.
    pub awaits_ocr: bool,
}

impl Gap {
    pub(crate) fn new(page: Option<u32>, reason: impl Into<String>) -> Self {
        Self { page, reason: reason.into(), awaits_ocr: false }
    }
}

#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub tesseract: Option<&'a Tesseract>,
    /// Whether a file with scans is read again, with OCR. A PDF's figures are then drawn only that time.
    pub ocr_follows: bool,
    /// Those of the documents, by Tesseract's names, such as `eng+deu`. They decide between like encodings.
    pub languages: &'a str,
    /// Files and folders that a web page's pictures are not read from, as absolute paths.
    pub off_limits: &'a [PathBuf],
    /// Called after each slow step. Its error stops the reading.
    pub tick: &'a dyn Fn() -> Result<()>,
}

impl Reading<'_> {
    pub fn read(self, path: &Path, format: Format) -> Result<Document> {
        let unreadable = "it cannot be read; check its permissions";
        format.check_size(path.metadata().context(unreadable)?.len())?;
        let bytes = std::fs::read(path).context(unreadable)?;
        let document = catch_unwind(AssertUnwindSafe(|| readers::read_file(path, &bytes, format, self)))
            .map_err(|_| anyhow!("it crashed its reader; {}", readers::SAVE_AGAIN))??;
        let size: usize = document.parts.iter().map(|part| part.section.text.len()).sum();
        ensure!(size <= MAX_TEXT_BYTES, "it holds {} MiB of text, and the limit is 128 MiB; split it", size >> 20);
        Ok(document)
    }

    /// For a picture of text that gave none.
    pub(crate) fn gap(self, page: Option<u32>) -> Gap {
        let reason = match self.tesseract {
            Some(_) => "OCR found no legible text; if there is some, scan it more sharply",
            None => "it needs OCR",
        };
        Gap { page, reason: reason.into(), awaits_ocr: self.tesseract.is_none() }
    }
}
