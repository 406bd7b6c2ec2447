//! A .pptx file: each slide with its notes, its footer and its comments.

use std::collections::{HashMap, HashSet};

use anydoc::model;
use anyhow::Result;
use quick_xml::escape::escape;
use roxmltree::Node;

use super::annotations;
use super::converted::{self, Converter};
use super::package::{self, Link, Package};
use super::superscript::{LEAST_RISE, starts_a_power};
use super::xml::{self, Edits, Element, element};
use crate::figures::{Gallery, find_captions_on_a_slide};
use crate::outline::{Block, Outline};
use crate::{Document, Reading};

/// The conversion library runs the slides together, so each is given a first paragraph of this private character.
const NEW_SLIDE: &str = "\u{f8fe}";
const DRAWING: &str = "http://schemas.openxmlformats.org/drawingml/2006/main";

pub fn read(bytes: &[u8], reading: Reading) -> Result<Document> {
    let mut package = Package::open(bytes)?;
    let main = package.main_part()?;
    let links = package.links(&main)?;
    let authors = authors(&links, &mut package)?;
    let presentation = package.xml(&main)?;
    let mut changed = HashMap::new();
    let mut endings = Vec::new();
    let mut known_footers = HashSet::new();
    for path in xml::parse(&presentation)?.root().all("sldId").filter_map(|slide| package::target(&links, slide)) {
        let text = package.xml(path)?;
        let slide = xml::parse(&text)?;
        let Some(first_shape) = slide.root().all("spTree").find_map(|shapes| shapes.first_element_child()) else {
            continue;
        };
        let mut edits = carets(slide.root());
        let opening =
            format!("<txBody><p xmlns='{DRAWING}'><pPr><buNone/></pPr><r><t>{NEW_SLIDE}</t></r></p></txBody>");
        edits.insert(first_shape.range().start, element("sp", first_shape, &opening));
        changed.insert(path.to_owned(), edits.apply(&text));

        let own_links = package.links(path)?;
        for path in package::of_kind(&own_links, "notesSlide") {
            let text = package.xml(path)?;
            changed.insert(path.to_owned(), carets(xml::parse(&text)?.root()).apply(&text));
        }
        let footers = slide.root().all("ph").filter(|holder| holder.get("type") == Some("ftr"));
        let lines = footers.filter_map(|holder| holder.within("sp")).flat_map(xml::paragraphs);
        let mut ending = annotations::margins(lines.filter(|line| known_footers.insert(line.clone())).collect());
        ending.extend(comments(&own_links, &authors, &mut package)?);
        endings.push(ending);
    }

    let parsed = converted::parse(&package.copy_with(&changed)?, anydoc::Format::Pptx)?;
    let mut converter = Converter::new(&parsed, Some(package), Gallery::new(reading));
    let mut outline = Outline::default();
    let is_opening = |block: &model::Block| matches!(block, model::Block::Paragraph(text) if model::inlines_to_plain_text(text) == NEW_SLIDE);
    for ((number, shapes), ending) in (1..).zip(parsed.blocks.split(is_opening).skip(1)).zip(endings) {
        outline.start(number, format!("slide {number}"));
        converter.gallery.page = Some(number);
        let mut content = converter.blocks(shapes)?;
        // A title may lie on top of the other shapes, and so come last.
        content.sort_by_key(|block| !matches!(block, Block::Heading(..)));
        find_captions_on_a_slide(&mut content);
        outline.add(content);
        outline.add(ending);
    }
    Ok(Document { gaps: converter.gallery.gaps, ..outline.finish() })
}

/// Puts a `^` before each raised number.
fn carets(part: Node) -> Edits {
    let is_raised = |run: Node| {
        let rise = run.child("rPr").and_then(|properties| properties.get("baseline")).unwrap_or("0");
        // In thousandths of a per cent, or in per cent with its sign.
        let whole = if rise.ends_with('%') { 1e2 } else { 1e5 };
        rise.trim_end_matches('%').parse::<f64>().is_ok_and(|rise| rise / whole >= LEAST_RISE)
    };
    let mut edits = Edits::default();
    for run in part.all("r").filter(|run| is_raised(*run) && !run.prev_sibling_element().is_some_and(is_raised)) {
        if let Some(piece) = run.child("t")
            && let Some(text) = piece.text().filter(|text| starts_a_power(text))
        {
            edits.replace(piece.range(), element("t", piece, &format!("^{}", escape(text))));
        }
    }
    edits
}

/// By their ids. Comments have an older and a newer form, each with its own authors.
fn authors(links: &[Link], package: &mut Package) -> Result<HashMap<String, String>> {
    let mut authors = HashMap::new();
    for path in package::of_kind(links, "commentAuthors").chain(package::of_kind(links, "authors")) {
        for author in xml::parse(&package.xml(path)?)?.root_element().children() {
            authors.extend(author.get("id").map(String::from).zip(author.get("name").map(String::from)));
        }
    }
    Ok(authors)
}

fn comments(links: &[Link], authors: &HashMap<String, String>, package: &mut Package) -> Result<Vec<Block>> {
    let mut comments = Vec::new();
    for path in package::of_kind(links, "comments") {
        for comment in
            xml::parse(&package.xml(path)?)?.descendants().filter(|node| matches!(node.name(), "cm" | "reply"))
        {
            let author = comment.get("authorId").and_then(|id| authors.get(id)).map_or("", String::as_str);
            let text = match comment.child("txBody") {
                Some(body) => xml::paragraphs(body).join(" "),
                None => comment.child("text").and_then(|text| text.text()).unwrap_or_default().into(),
            };
            comments.extend(annotations::comment(author, "", &text));
        }
    }
    Ok(comments)
}
