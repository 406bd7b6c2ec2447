//! The ODT and EPUB library drops superscript, so that 10³ would read as 103. It gets a copy with a `^` written in.

use std::collections::HashMap;
use std::io::{Cursor, Read, Write};

use anyhow::Result;
use encoding_rs::Encoding;
use quick_xml::Reader;
use quick_xml::events::{BytesRef, BytesStart, Event};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::superscript::{LEAST_RISE, starts_a_power};

/// The library refuses a larger part.
const MAX_PART_BYTES: u64 = 128 << 20;
/// A style may name itself as its parent.
const MAX_ANCESTORS: usize = 32;
/// Raised text does not go on across the start of these elements.
const BREAKS: [&[u8]; 10] = [b"p", b"h", b"line-break", b"tab", b"br", b"div", b"li", b"td", b"th", b"dd"];

/// The offsets of the raised numbers in an ODT file's content.
pub fn odt_powers(named_styles: &[u8], content: &[u8]) -> Vec<usize> {
    let mut styles = Styles::default();
    // The named styles come first, since the content's automatic styles overrule them.
    styles.collect(named_styles);
    styles.collect(content);
    powers(content, |element, outer| styles.level(element, outer))
}

/// Copies an archive, with a `^` at each offset that `find` gives for a part's name and content.
pub fn rewrite(
    bytes: &[u8],
    holds_text: impl Fn(&str) -> bool,
    find: impl Fn(&str, &[u8]) -> Vec<usize>,
) -> Result<Vec<u8>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes))?;
    let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let name = entry.name().to_owned();
        let is_wanted = holds_text(&name) && entry.size() <= MAX_PART_BYTES;
        let part = without_bom(entry.take(if is_wanted { MAX_PART_BYTES } else { 0 }))?;
        let offsets = find(&name, &part.xml);
        if offsets.is_empty() {
            copy.raw_copy_file(archive.by_index_raw(index)?)?;
        } else {
            copy.start_file(name, SimpleFileOptions::default())?;
            copy.write_all(&part.with_carets(&offsets))?;
        }
    }
    Ok(copy.finish()?.into_inner())
}

/// A part of the archive, in an encoding that writes ASCII as single bytes.
pub struct Part {
    pub xml: Vec<u8>,
    had_bom: bool,
}

pub fn without_bom(entry: impl Read) -> Result<Part> {
    let mut xml = Vec::new();
    entry.take(MAX_PART_BYTES).read_to_end(&mut xml)?;
    let Some((encoding, length)) = Encoding::for_bom(&xml) else {
        return Ok(Part { xml, had_bom: false });
    };
    let text = encoding.decode_without_bom_handling(&xml[length..]).0;
    Ok(Part { xml: text.into_owned().into_bytes(), had_bom: true })
}

impl Part {
    fn with_carets(&self, offsets: &[usize]) -> Vec<u8> {
        let mut marked = Vec::with_capacity(self.xml.len() + offsets.len());
        // The byte order mark overrules a declaration that still says UTF-16.
        if self.had_bom {
            marked.extend_from_slice("\u{feff}".as_bytes());
        }
        let mut copied = 0;
        for &offset in offsets {
            marked.extend_from_slice(&self.xml[copied..offset]);
            marked.push(b'^');
            copied = offset;
        }
        marked.extend_from_slice(&self.xml[copied..]);
        marked
    }
}

/// Each event with its offset. They end at the first error, which is the library's to report.
pub fn events(xml: &[u8]) -> impl Iterator<Item = (usize, Event<'_>)> {
    let mut reader = Reader::from_reader(xml);
    reader.config_mut().check_end_names = false;
    std::iter::from_fn(move || {
        let offset = reader.buffer_position() as usize;
        match reader.read_event() {
            Ok(Event::Eof) | Err(_) => None,
            Ok(event) => Some((offset, event)),
        }
    })
}

/// The offsets of the raised numbers. `level` says how often an element's text is raised, given its parent's level.
pub fn powers(xml: &[u8], level: impl Fn(&BytesStart, usize) -> usize) -> Vec<usize> {
    let mut offsets = Vec::new();
    let mut open_levels: Vec<usize> = Vec::new();
    let mut last_text_level = 0;
    for (offset, event) in events(xml) {
        let current = open_levels.last().copied().unwrap_or(0);
        if let Event::Start(element) | Event::Empty(element) = &event
            && BREAKS.contains(&element.local_name().into_inner())
        {
            last_text_level = 0;
        }
        let is_number = match &event {
            Event::Start(element) => {
                open_levels.push(level(element, current));
                continue;
            }
            Event::End(_) => {
                open_levels.pop();
                continue;
            }
            Event::Text(text) if !text.is_empty() => starts_a_power(&String::from_utf8_lossy(text)),
            Event::GeneralRef(reference) => names_a_digit_or_sign(reference),
            _ => continue,
        };
        if is_number && current > last_text_level {
            offsets.push(offset);
        }
        last_text_level = current;
    }
    offsets
}

fn names_a_digit_or_sign(reference: &BytesRef) -> bool {
    match reference.resolve_char_ref() {
        Ok(Some(character)) => starts_a_power(character.encode_utf8(&mut [0; 4])),
        _ => reference.decode().is_ok_and(|name| ["minus", "ndash", "plusmn"].contains(&&*name)),
    }
}

pub fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    let found = element.attributes().flatten().find(|found| found.key.local_name().into_inner() == name.as_bytes())?;
    Some(String::from_utf8_lossy(&found.value).into_owned())
}

/// An ODT style's family and name.
type StyleKey = (String, String);

struct Style {
    parent: Option<String>,
    /// `None` if the style leaves that to its parent.
    is_raised: Option<bool>,
}

#[derive(Default)]
struct Styles(HashMap<StyleKey, Style>);

impl Styles {
    fn collect(&mut self, xml: &[u8]) {
        let mut open: Option<StyleKey> = None;
        for (_, event) in events(xml) {
            match &event {
                Event::Start(element) if element.local_name().into_inner() == b"style" => open = self.add(element),
                Event::Empty(element) if element.local_name().into_inner() == b"style" => {
                    self.add(element);
                }
                Event::End(element) if element.local_name().into_inner() == b"style" => open = None,
                Event::Start(element) | Event::Empty(element) => self.read_properties(open.as_ref(), element),
                _ => {}
            }
        }
    }

    fn add(&mut self, element: &BytesStart) -> Option<StyleKey> {
        let key = (attribute(element, "family")?, attribute(element, "name")?);
        self.0.insert(key.clone(), Style { parent: attribute(element, "parent-style-name"), is_raised: None });
        Some(key)
    }

    fn read_properties(&mut self, key: Option<&StyleKey>, element: &BytesStart) {
        let Some(key) = key else { return };
        let Some(position) = attribute(element, "text-position") else { return };
        if let Some(style) = self.0.get_mut(key) {
            style.is_raised = Some(is_above_the_line(&position));
        }
    }

    fn level(&self, element: &BytesStart, outer: usize) -> usize {
        match element.local_name().into_inner() {
            b"span" => self.is_raised("text", element).map_or(outer, usize::from),
            // A note's paragraphs stand inside the span of its raised mark, and are not raised with it.
            b"p" | b"h" => self.is_raised("paragraph", element).map_or(0, usize::from),
            _ => outer,
        }
    }

    fn is_raised(&self, family: &str, element: &BytesStart) -> Option<bool> {
        let named = |name: String| self.0.get(&(family.to_owned(), name));
        let own = named(attribute(element, "style-name")?);
        let lineage = std::iter::successors(own, |style| named(style.parent.clone()?));
        lineage.take(MAX_ANCESTORS).find_map(|style| style.is_raised)
    }
}

/// A position is `super`, `sub` or a percentage of the font's height, and may be followed by a size.
fn is_above_the_line(position: &str) -> bool {
    let height = position.split_whitespace().next().unwrap_or_default();
    height == "super" || height.trim_end_matches('%').parse::<f64>().is_ok_and(|percent| percent / 100.0 >= LEAST_RISE)
}
