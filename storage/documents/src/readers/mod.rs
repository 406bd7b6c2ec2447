//! A reader for each format. Each turns bytes into a `Document`, and only a web page's reader opens other files.

mod annotations;
mod archive;
mod binary_extras;
mod contained;
mod converted;
mod csv;
mod equations;
mod html;
mod html_folder;
mod html_pictures;
mod html_styles;
mod hyphens;
mod image;
mod mail;
mod mail_mime;
mod mail_outlook;
mod mail_quotes;
mod markdown;
mod office_binary;
mod open_formats;
mod open_text;
mod package;
mod pdf;
mod pdf_annotations;
mod pdf_columns;
mod pdf_figures;
mod pdf_forms;
mod pdf_labels;
mod pdf_layout;
mod pdf_margins;
mod pdf_markdown;
mod pdf_marking;
mod pdf_mending;
mod pdf_pictures;
mod pdf_print;
mod pdf_rows;
mod pdf_scans;
mod pdf_survey;
mod pdf_text;
mod records;
mod sheet_extras;
mod sheets;
mod slides;
mod superscript;
mod superscript_css;
mod superscript_epub;
mod superscript_rtf;
mod superscript_xml;
mod text;
mod word;
mod word_lists;
mod word_runs;
mod word_styles;
mod xml;

use std::cell::Cell;
use std::fmt::Display;
use std::path::Path;

use anyhow::{Error, Result, anyhow, ensure};

use crate::format::is_gzip;
use crate::outline::Outline;
use crate::{Document, Format, Reading};

pub use pdf_marking::{MarkedPage, marked_page};

pub const SAVE_AGAIN: &str = "open it in the program that made it, and save it again";

/// How the files of Outlook, and of Office before 2007, begin.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";
/// Messages and archives inside each other.
const MAX_DEPTH: usize = 16;

#[derive(Clone, Copy)]
pub struct Origin<'a> {
    /// That of a file on disk. A file inside another has none.
    folder: Option<&'a Path>,
    /// The number of files around it.
    depth: usize,
    /// The bytes that have been unpacked from the file on disk so far.
    unpacked: &'a Cell<u64>,
}

impl Origin<'_> {
    fn inside(self) -> Result<Self> {
        ensure!(
            self.depth < MAX_DEPTH,
            "its messages or archives nest deeper than the limit of {MAX_DEPTH}; save the inner one by itself"
        );
        Ok(Self { folder: None, depth: self.depth + 1, ..self })
    }

    fn check_unpacked(self) -> Result<()> {
        ensure!(self.unpacked.get() <= archive::MAX_UNPACKED_BYTES, archive::TOO_LARGE);
        Ok(())
    }
}

pub fn read_file(path: &Path, bytes: &[u8], format: Format, reading: Reading) -> Result<Document> {
    let origin = Origin { folder: path.parent(), depth: 0, unpacked: &Cell::new(0) };
    if !is_gzip(path) || bytes.is_empty() {
        return read(bytes, format, reading, origin);
    }
    let unpacked = contained::gunzip(bytes, origin)?;
    format.check_size(unpacked.len() as u64)?;
    read(&unpacked, format, reading, origin)
}

fn read(bytes: &[u8], format: Format, reading: Reading, origin: Origin) -> Result<Document> {
    if bytes.is_empty() {
        return Ok(Document::default());
    }
    if matches!(format, Format::Word | Format::Slides | Format::Sheets | Format::OpenText | Format::Epub) {
        archive::check(bytes, origin)?;
    }
    let text = || text::lines(text::decode(bytes, reading));
    let is_zip = bytes.starts_with(b"PK");
    match format {
        Format::Text => {
            let mut outline = Outline::default();
            outline.text(&text()?);
            Ok(outline.finish())
        }
        Format::Markdown => Ok(markdown::read(&text()?)),
        Format::Html => html::read(&text::lines(text::decode_page(bytes, reading))?, origin.folder, reading),
        Format::Csv => csv::read(&text()?),
        Format::Json => records::read(&text()?),
        Format::Mail if bytes.starts_with(COMPOUND_FILE) => mail_outlook::read(bytes, reading, origin),
        Format::Mail => mail_mime::read(bytes, reading, origin),
        Format::Mailbox => mail_mime::read_mailbox(bytes, reading, origin),
        Format::Zip => contained::read_zip(bytes, reading, origin),
        Format::Pdf => pdf::read(bytes, reading),
        // Many a .doc file is RTF.
        Format::Word if bytes.starts_with(b"{\\rtf") => open_formats::read_rtf(bytes, reading),
        Format::Word if is_zip => word::read(bytes, reading),
        Format::Slides if is_zip => slides::read(bytes, reading),
        Format::Word | Format::Slides => office_binary::read(bytes, format == Format::Slides, reading),
        Format::Sheets => sheets::read(bytes, reading),
        Format::OpenText => open_text::read(bytes, reading),
        Format::RichText => open_formats::read_rtf(bytes, reading),
        Format::Epub => open_formats::read_epub(bytes, reading),
        Format::Image => image::read(bytes, reading),
    }
}

fn damaged(cause: impl Display) -> Error {
    anyhow!("it is damaged, or not what its name says ({cause}); {SAVE_AGAIN}")
}

fn encrypted() -> Error {
    anyhow!("it is encrypted; save a copy without the password")
}
