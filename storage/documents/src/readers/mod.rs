//! A reader for each format. Each turns bytes into a `Document`, and only a web page's reader opens other files.

mod archive;
mod csv;
mod hidden_rows;
mod html;
mod html_folder;
mod html_pictures;
mod html_styles;
mod image;
mod mail;
mod markdown;
mod office;
mod open_formats;
mod pdf;
mod pdf_columns;
mod pdf_figures;
mod pdf_layout;
mod pdf_markdown;
mod pdf_pictures;
mod pdf_rows;
mod records;
mod sheets;
mod slide_notes;
mod superscript;
mod superscript_css;
mod superscript_epub;
mod superscript_rtf;
mod superscript_xml;

use std::fmt::Display;
use std::path::Path;

use anyhow::{Error, Result, anyhow, ensure};

use crate::outline::Outline;
use crate::{Document, Format, Reading};

pub const SAVE_AGAIN: &str = "open it in the program that made it, and save it again";

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Folder(&'a Path),
    /// With the number of messages around it.
    Attachment(usize),
}

pub fn read(bytes: &[u8], format: Format, reading: Reading, origin: Origin) -> Result<Document> {
    let (folder, depth) = match origin {
        Origin::Folder(folder) => (Some(folder), 0),
        Origin::Attachment(depth) => (None, depth),
    };
    if bytes.is_empty() {
        return Ok(Document::default());
    }
    if matches!(format, Format::Word | Format::Slides | Format::Sheets | Format::OpenText | Format::Epub) {
        archive::check(bytes)?;
    }
    match format {
        Format::Text => {
            let mut outline = Outline::default();
            outline.text(&text(bytes)?);
            Ok(outline.finish())
        }
        Format::Markdown => Ok(markdown::read(&text(bytes)?)),
        Format::Html => html::read(&text(bytes)?, folder, reading),
        Format::Csv => csv::read(&text(bytes)?),
        Format::Json => records::read(&text(bytes)?),
        Format::Mail => mail::read(bytes, reading, depth),
        Format::Pdf => pdf::read(bytes, reading),
        // Many a .doc file is RTF.
        Format::Word if bytes.starts_with(b"{\\rtf") => open_formats::read_rtf(bytes),
        Format::Slides if bytes.starts_with(b"PK") => {
            office::read(&slide_notes::renumbered(bytes).map_err(damaged)?, true, reading)
        }
        Format::Word | Format::Slides => office::read(bytes, format == Format::Slides, reading),
        Format::Sheets => sheets::read(bytes, reading),
        Format::OpenText => open_formats::read_odt(bytes),
        Format::RichText => open_formats::read_rtf(bytes),
        Format::Epub => open_formats::read_epub(bytes),
        Format::Image => image::read(bytes, reading),
    }
}

fn text(bytes: &[u8]) -> Result<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!malformed && !text.contains('\0'), "it is not UTF-8 text; save it as UTF-8");
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn damaged(cause: impl Display) -> Error {
    anyhow!("it is damaged, or not what its name says ({cause}); {SAVE_AGAIN}")
}

fn encrypted() -> Error {
    anyhow!("it is encrypted; save a copy without the password")
}
