//! The rows that an .xlsx workbook hides or filters out, which the spreadsheet library does not report.

use std::collections::{HashMap, HashSet};
use std::io::{BufReader, Cursor};

use anyhow::Result;
use quick_xml::Reader;
use quick_xml::events::Event;
use zip::ZipArchive;

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;
type Attributes = HashMap<String, String>;

/// By the sheet's name. Rows count from 0.
pub fn read(bytes: &[u8]) -> Result<HashMap<String, HashSet<u32>>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes))?;
    let mut paths = HashMap::new();
    each(&mut archive, "xl/_rels/workbook.xml.rels", b"Relationship", |mut found| {
        paths.extend(found.remove("Id").zip(found.remove("Target")));
    })?;
    let mut sheets = Vec::new();
    each(&mut archive, "xl/workbook.xml", b"sheet", |mut found| {
        sheets.extend(found.remove("name").zip(found.get("id").and_then(|id| paths.remove(id))));
    })?;
    let mut hidden: HashMap<String, HashSet<u32>> = HashMap::new();
    for (name, target) in sheets {
        let path = target.strip_prefix('/').map_or(format!("xl/{target}"), String::from);
        let rows = hidden.entry(name).or_default();
        let mut number: u32 = 0;
        each(&mut archive, &path, b"row", |found| {
            number = found.get("r").and_then(|own| own.parse().ok()).unwrap_or(number.saturating_add(1));
            let is_hidden = found.get("hidden").is_some_and(|flag| flag == "1" || flag == "true");
            rows.extend(number.checked_sub(1).filter(|_| is_hidden));
        })?;
    }
    Ok(hidden)
}

/// Calls `visit` for each element of that name in one part. A part that is not there has none.
fn each(archive: &mut Archive, path: &str, name: &[u8], mut visit: impl FnMut(Attributes)) -> Result<()> {
    let Some(index) = archive.index_for_name(path) else { return Ok(()) };
    let mut reader = Reader::from_reader(BufReader::new(archive.by_index(index)?));
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer)? {
            Event::Start(element) | Event::Empty(element) if element.local_name().as_ref() == name => {
                let mut attributes = Attributes::new();
                for attribute in element.attributes() {
                    let attribute = attribute?;
                    let value = quick_xml::escape::unescape(&String::from_utf8_lossy(&attribute.value))?.into_owned();
                    attributes.insert(String::from_utf8_lossy(attribute.key.local_name().as_ref()).into(), value);
                }
                visit(attributes);
            }
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}
