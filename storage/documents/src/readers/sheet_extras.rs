//! What a workbook shows beside its cells, and which of its rows it hides. The spreadsheet library reports neither.

use std::collections::{HashMap, HashSet};
use std::io::BufReader;

use anyhow::Result;
use calamine::Dimensions;
use quick_xml::Reader;
use quick_xml::events::Event;
use roxmltree::Node;

use super::package::{self, Package};
use super::superscript_xml::attribute;
use super::xml::{self, Element};
use super::{damaged, open_text};
use crate::figures::Gallery;
use crate::outline::Block;

/// A sheet's rows and columns count from 0.
#[derive(Default)]
pub struct Extras {
    pub hidden_rows: HashSet<u32>,
    /// The merged cells. Those of an .xls file come from the library.
    pub merged: Vec<Dimensions>,
    /// Text boxes and pictures.
    pub drawn: Vec<Block>,
    pub comments: Vec<Comment>,
}

pub struct Comment {
    pub row: u32,
    pub column: u32,
    pub author: String,
    pub text: String,
}

/// For an .xlsx file, by the sheet's name.
pub fn of_excel(bytes: &[u8], gallery: &mut Gallery) -> Result<HashMap<String, Extras>> {
    let mut package = Package::open(bytes)?;
    let main = package.main_part()?;
    let links = package.links(&main)?;
    let mut people = HashMap::new();
    for path in package::of_kind(&links, "person") {
        for person in xml::parse(&package.xml(path)?)?.root().all("person") {
            people.extend(person.get("id").map(String::from).zip(person.get("displayName").map(String::from)));
        }
    }
    let mut sheets = HashMap::new();
    for (number, sheet) in (1..).zip(xml::parse(&package.xml(&main)?)?.root().all("sheet")) {
        let Some((name, path)) = sheet.get("name").zip(package::target(&links, sheet)) else { continue };
        let own_links = package.links(path)?;
        let mut extras = layout(path, &mut package).map_err(damaged)?;
        gallery.page = Some(number);
        for path in package::of_kind(&own_links, "drawing") {
            extras.drawn.extend(drawn(path, &mut package, gallery)?);
        }
        for path in package::of_kind(&own_links, "threadedComment") {
            for comment in xml::parse(&package.xml(path)?)?.root().all("threadedComment") {
                let author = comment.get("personId").and_then(|id| people.get(id)).map_or("", String::as_str);
                let text = comment.child("text").and_then(|text| text.text()).unwrap_or_default();
                extras.comments.extend(at_cell(comment, author, text.into()));
            }
        }
        for path in package::of_kind(&own_links, "comments") {
            extras.comments.extend(notes(xml::parse(&package.xml(path)?)?.root()));
        }
        sheets.insert(name.into(), extras);
    }
    Ok(sheets)
}

/// A sheet's hidden rows and merged cells. It may be far larger than the other parts, so it is streamed, and only once.
fn layout(path: &str, package: &mut Package) -> Result<Extras> {
    let mut extras = Extras::default();
    let Some(index) = package.archive.index_for_name(path) else { return Ok(extras) };
    let mut reader = Reader::from_reader(BufReader::new(package.archive.by_index(index)?));
    let mut buffer = Vec::new();
    let mut number: u32 = 0;
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer)? {
            Event::Start(row) | Event::Empty(row) if row.local_name().as_ref() == b"row" => {
                number = attribute(&row, "r").and_then(|own| own.parse().ok()).unwrap_or(number.saturating_add(1));
                let is_hidden = attribute(&row, "hidden").is_some_and(|flag| flag == "1" || flag == "true");
                extras.hidden_rows.extend(number.checked_sub(1).filter(|_| is_hidden));
            }
            Event::Start(cells) | Event::Empty(cells) if cells.local_name().as_ref() == b"mergeCell" => {
                extras.merged.extend(attribute(&cells, "ref").and_then(|range| region(&range.to_uppercase())));
            }
            Event::Eof => return Ok(extras),
            _ => {}
        }
    }
}

fn drawn(path: &str, package: &mut Package, gallery: &mut Gallery) -> Result<Vec<Block>> {
    let text = package.xml(path)?;
    let tree = xml::parse(&text)?;
    let mut blocks =
        Vec::from_iter(tree.root().all("txBody").map(|body| Block::Paragraph(xml::paragraphs(body).join("\n"))));
    for link in package.links(path)? {
        match link.kind.as_str() {
            "image" => blocks.extend(gallery.file(&package.bytes(&link.path)?, "", "")?),
            "diagramData" => {
                blocks.push(Block::Paragraph(xml::paragraphs(xml::parse(&package.xml(&link.path)?)?.root()).join("\n")))
            }
            "chart" => gallery.leave_out("a chart is left out, but not the cells that it shows"),
            _ => {}
        }
    }
    Ok(blocks)
}

/// The older kind of comment. One whose author starts with `tc=` only repeats a threaded comment for older programs.
fn notes(part: Node) -> Vec<Comment> {
    let authors = Vec::from_iter(part.all("author").map(|author| author.text().unwrap_or_default()));
    let note = |note: Node| {
        let author = note.get("authorId").and_then(|id| authors.get(id.parse::<usize>().ok()?)).unwrap_or(&"");
        let text = xml::paragraphs(note).join(" ");
        let text = text.strip_prefix(&format!("{author}:")).unwrap_or(&text);
        at_cell(note, author, text.into()).filter(|_| !author.starts_with("tc="))
    };
    part.all("comment").filter_map(note).collect()
}

fn at_cell(comment: Node, author: &str, text: String) -> Option<Comment> {
    let (row, column) = position(comment.get("ref")?.split(':').next()?)?;
    Some(Comment { row, column, author: author.into(), text })
}

/// From a range such as `B2:B5`.
fn region(range: &str) -> Option<Dimensions> {
    let (first, last) = range.split_once(':')?;
    Some(Dimensions::new(position(first)?, position(last)?))
}

/// The row and the column of a cell such as `B2`.
fn position(cell: &str) -> Option<(u32, u32)> {
    let (letters, digits) =
        cell.split_at(cell.find(|c: char| !c.is_ascii_uppercase()).filter(|at| (1..=3).contains(at))?);
    let column = letters.bytes().fold(0, |column, letter| 26 * column + u32::from(letter - b'A') + 1);
    Some((digits.parse::<u32>().ok()?.checked_sub(1)?, column - 1))
}

/// For an .ods file, by the sheet's name.
pub fn of_open_document(bytes: &[u8]) -> Result<HashMap<String, Extras>> {
    let content = Package::open(bytes)?.xml("content.xml")?;
    let mut sheets = HashMap::new();
    // Most files have none of these, and a tree of all their cells would take much memory.
    if !["annotation>", "visibility=", "<draw:", "rows-spanned"].iter().any(|sign| content.contains(sign)) {
        return Ok(sheets);
    }
    let repeats = |node: Node, name| node.get(name).and_then(|count| count.parse().ok()).unwrap_or(1_u32);
    for sheet in xml::parse(&content)?.root().all("table") {
        let mut extras = Extras::default();
        let mut row: u32 = 0;
        for cells in sheet.all("table-row") {
            let next = row.saturating_add(repeats(cells, "number-rows-repeated"));
            if matches!(cells.get("visibility"), Some("collapse" | "filter")) && cells.all("p").next().is_some() {
                extras.hidden_rows.extend(row..next.min(1 << 20));
            }
            let mut column: u32 = 0;
            for cell in cells.children().filter(Node::is_element) {
                if let Some(note) = cell.child("annotation") {
                    let author = note.child("creator").and_then(|creator| creator.text()).unwrap_or_default().into();
                    extras.comments.push(Comment { row, column, author, text: open_text::paragraphs(note).join(" ") });
                }
                let last_row = row.saturating_add(repeats(cell, "number-rows-spanned").saturating_sub(1));
                extras.merged.extend((last_row > row).then(|| Dimensions::new((row, column), (last_row, column))));
                column = column.saturating_add(repeats(cell, "number-columns-repeated"));
            }
            row = next;
        }
        let boxes = sheet.all("text-box").chain(sheet.all("custom-shape"));
        extras.drawn.extend(boxes.map(|shape| Block::Paragraph(open_text::paragraphs(shape).join("\n"))));
        sheets.insert(sheet.get("name").unwrap_or_default().into(), extras);
    }
    Ok(sheets)
}
