//! Files inside other files: attachments, the members of a ZIP archive, and what gzip has packed.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Error, Result};
use zip::ZipArchive;

use super::{Origin, archive, damaged};
use crate::format::{BEGINNING_BYTES, is_gzip};
use crate::{Document, Format, Gap, Part, Reading};

pub fn read(name: &str, bytes: &[u8], reading: Reading, origin: Origin) -> Result<Document> {
    let origin = origin.inside()?;
    let path = Path::new(name);
    let unpacked = is_gzip(path).then(|| gunzip(bytes, origin)).transpose()?;
    let bytes = unpacked.as_deref().unwrap_or(bytes);
    let format = Format::of_content(path, || bytes[..bytes.len().min(BEGINNING_BYTES)].into()).map_err(Error::msg)?;
    format.check_size(bytes.len() as u64)?;
    super::read(bytes, format, reading, origin)
}

pub fn gunzip(bytes: &[u8], origin: Origin) -> Result<Vec<u8>> {
    let mut unpacked = Vec::new();
    archive::unpack(flate2::read::MultiGzDecoder::new(bytes), &mut unpacked, origin)?;
    Ok(unpacked)
}

pub fn read_zip(bytes: &[u8], reading: Reading, origin: Origin) -> Result<Document> {
    let mut members = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    archive::check_stated_size(&members)?;
    let mut document = Document::default();
    for index in 0..members.len() {
        let name = members.name_for_index(index).unwrap_or_default().replace('\\', "/");
        let is_hidden = name.split('/').any(|step| step == "__MACOSX" || (step.starts_with('.') && step != "."));
        if is_hidden || name.ends_with('/') {
            continue;
        }
        let mut content = Vec::new();
        let unpacked =
            archive::member(&mut members, index).and_then(|member| archive::unpack(member, &mut content, origin));
        origin.check_unpacked()?;
        let mut inner = unpacked.and_then(|()| read(&name, &content, reading, origin));
        // A file's name is often all that says what it is about.
        for Part { section, .. } in inner.iter_mut().flat_map(|inner| &mut inner.parts) {
            section.title = if section.title.is_empty() { name.clone() } else { format!("{name} > {}", section.title) };
        }
        (reading.tick)()?;
        attach(&mut document, inner, &format!("file {name}"));
    }
    Ok(document)
}

/// Adds the parts of what stands at `place`, or a gap if it could not be read.
pub fn attach(document: &mut Document, inner: Result<Document>, place: &str) {
    let within = |inner: Option<String>| inner.map_or(place.into(), |inner| format!("{place}, {inner}"));
    let inner = inner
        .unwrap_or_else(|error| Document { gaps: vec![Gap::new(None, format!("{error:#}"))], ..Document::default() });
    for mut table in inner.tables {
        table.lines.iter_mut().for_each(|line| line.part += document.parts.len());
        document.tables.push(table);
    }
    document.parts.extend(inner.parts.into_iter().map(|part| Part {
        page: None,
        place: Some(within(part.place)),
        ..part
    }));
    document.gaps.extend(inner.gaps.into_iter().map(|Gap { page, reason, awaits_ocr }| {
        let reason = format!("{}: {reason}", within(page.map(|page| format!("page {page}"))));
        Gap { page: None, reason, awaits_ocr }
    }));
}
