//! A reader for each format. Each turns bytes into a `Document`, and opens no other file.

mod archive;
mod html;
mod image;
mod mail;
mod markdown;
mod office;
mod open_formats;
mod pdf;
mod pdf_markdown;
mod pdf_pictures;
mod records;
mod sheets;
mod slide_notes;

use std::fmt::Display;

use anyhow::{Error, Result, anyhow, ensure};

use crate::outline::Outline;
use crate::{Document, Format, Reading};

pub const SAVE_AGAIN: &str = "open it in the program that made it, and save it again";

/// `depth` counts the messages that the file is attached to.
pub fn read(bytes: &[u8], format: Format, reading: Reading, depth: usize) -> Result<Document> {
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
        Format::Html => html::blocks(&text(bytes)?).map(Outline::of),
        Format::Csv => open_formats::read_csv(&text(bytes)?),
        Format::Json => records::read(&text(bytes)?),
        Format::Mail => mail::read(bytes, reading, depth),
        Format::Pdf => pdf::read(bytes, reading),
        // Many a .doc file is RTF.
        Format::Word if bytes.starts_with(b"{\\rtf") => open_formats::read(bytes, anydoc::Format::Rtf),
        Format::Slides if bytes.starts_with(b"PK") => {
            office::read(&slide_notes::renumbered(bytes).map_err(damaged)?, true)
        }
        Format::Word | Format::Slides => office::read(bytes, format == Format::Slides),
        Format::Sheets => sheets::read(bytes, reading),
        Format::OpenText => open_formats::read(bytes, anydoc::Format::Odt),
        Format::RichText => open_formats::read(bytes, anydoc::Format::Rtf),
        Format::Epub => open_formats::read(bytes, anydoc::Format::Epub),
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
