//! RTF and EPUB, and what they share with the other files that the conversion library reads in one piece.

use anyhow::Result;

use super::converted::{self, Converter};
use super::package::Package;
use super::{damaged, superscript_epub, superscript_rtf};
use crate::figures::{Gallery, find_captions};
use crate::outline::{Block, Outline};
use crate::{Document, Reading};

/// What the conversion library leaves out.
#[derive(Default)]
pub struct Extras<'a> {
    pub margins: Vec<Block>,
    pub comments: Vec<Block>,
    /// Why each thing that is not read is left out.
    pub left_out: Vec<&'static str>,
    /// The original file, if the library gets a copy without pictures.
    pub package: Option<Package<'a>>,
}

pub fn read_epub(bytes: &[u8], reading: Reading) -> Result<Document> {
    read(&superscript_epub::marked(bytes).map_err(damaged)?, anydoc::Format::Epub, Extras::default(), reading)
}

pub fn read_rtf(bytes: &[u8], reading: Reading) -> Result<Document> {
    read(&superscript_rtf::marked(bytes)?, anydoc::Format::Rtf, Extras::default(), reading)
}

pub fn read(bytes: &[u8], format: anydoc::Format, extras: Extras, reading: Reading) -> Result<Document> {
    let parsed = converted::parse(bytes, format)?;
    let mut converter = Converter::new(&parsed, extras.package, Gallery::new(reading));
    let mut body = converter.whole()?;
    find_captions(&mut body);
    extras.left_out.iter().for_each(|why| converter.gallery.leave_out(why));
    let blocks = [extras.margins, body, extras.comments].into_iter().flatten().collect();
    Ok(Document { gaps: converter.gallery.gaps, ..Outline::of(blocks) })
}
