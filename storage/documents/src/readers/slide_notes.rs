//! The Office library gives `slide3.xml` the notes in `notesSlide3.xml`, but PowerPoint numbers notes by themselves.

use std::collections::HashMap;
use std::io::Cursor;

use anyhow::Result;
use regex::Regex;
use zip::{ZipArchive, ZipWriter};

/// A copy of the presentation in which each page of notes has its slide's number.
pub fn renumbered(bytes: &[u8]) -> Result<Vec<u8>> {
    let (links, notes) =
        (Regex::new(r"^ppt/slides/_rels/slide(\d+)\.xml\.rels$")?, Regex::new(r"notesSlide(\d+)\.xml")?);
    let (mut archive, mut slide_of) = (ZipArchive::new(Cursor::new(bytes))?, HashMap::new());
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        if let Some(slide) = links.captures(entry.name()).map(|found| found[1].to_owned()) {
            slide_of.extend(notes.captures(&std::io::read_to_string(entry)?).map(|found| (found[1].to_owned(), slide)));
        }
    }
    let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index)?;
        let name = match notes.captures(entry.name()).map(|found| slide_of.get(&found[1])) {
            Some(Some(slide)) => notes.replace(entry.name(), format!("notesSlide{slide}.xml")).into_owned(),
            // The notes of a slide that is gone.
            Some(None) => continue,
            None => entry.name().to_owned(),
        };
        copy.raw_copy_file_rename(entry, name)?;
    }
    Ok(copy.finish()?.into_inner())
}
