//! Marks the numbers that a book's elements and style sheets raise.

use std::collections::HashMap;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::Result;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::html::is_in_line;
use super::html_folder::{url_path, without_parent_steps};
use super::superscript_css::{Cascade, Rule, is_style_sheet, rules};
use super::superscript_xml::{attribute, events, powers, rewrite, without_bom};

/// A copy of the book with a `^` before each raised number.
pub fn marked(bytes: &[u8]) -> Result<Vec<u8>> {
    let sheets = style_sheets(bytes)?;
    let find = |name: &str, xml: &[u8]| {
        let cascade = chapter_cascade(name, xml, &sheets);
        powers(xml, |element, outer| outer + usize::from(is_raised_in_chapter(element, &cascade)))
    };
    // A chapter may have any name.
    rewrite(bytes, |_| true, find)
}

/// The rules of each of a book's style sheets, by its path from the archive's root.
fn style_sheets(bytes: &[u8]) -> Result<HashMap<PathBuf, Vec<Rule>>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes))?;
    let mut sheets = HashMap::new();
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let path = Path::new("/").join(entry.name());
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("css")) {
            sheets.insert(path, rules(&String::from_utf8_lossy(&without_bom(entry)?.xml)));
        }
    }
    Ok(sheets)
}

/// A chapter's own rules and those that it links to. Another chapter may use the same class for something else.
fn chapter_cascade(name: &str, xml: &[u8], sheets: &HashMap<PathBuf, Vec<Rule>>) -> Cascade {
    let chapter = Path::new("/").join(name);
    let folder = chapter.parent().unwrap_or(&chapter);
    let mut cascade = Cascade::default();
    let mut open_style: Option<Vec<u8>> = None;
    for (_, event) in events(xml) {
        match event {
            Event::Start(element) if element.local_name().into_inner() == b"body" => break,
            Event::Start(element) if element.local_name().into_inner() == b"style" => open_style = Some(Vec::new()),
            Event::Start(element) | Event::Empty(element) => {
                if let Some(sheet) = linked_sheet(&element, folder).and_then(|path| sheets.get(&path)) {
                    cascade.add(sheet);
                }
            }
            Event::Text(_) | Event::CData(_) => {
                if let Some(css) = &mut open_style {
                    css.extend_from_slice(&event);
                }
            }
            Event::End(_) => {
                if let Some(css) = open_style.take() {
                    cascade.add(&rules(&String::from_utf8_lossy(&css)));
                }
            }
            _ => {}
        }
    }
    cascade
}

fn linked_sheet(element: &BytesStart, folder: &Path) -> Option<PathBuf> {
    if !is_style_sheet(&attribute(element, "rel")?) {
        return None;
    }
    Some(without_parent_steps(&folder.join(url_path(&attribute(element, "href")?))))
}

fn is_raised_in_chapter(element: &BytesStart, cascade: &Cascade) -> bool {
    let name = String::from_utf8_lossy(element.local_name().into_inner());
    let classes = attribute(element, "class").unwrap_or_default();
    let style = attribute(element, "style").unwrap_or_default();
    is_in_line(&name) && cascade.is_raised(&name, &classes, &style)
}
