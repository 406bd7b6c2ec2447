//! A .docx file: its body through the conversion library, with its headers, footers and comments.

use std::collections::HashMap;

use anyhow::Result;
use roxmltree::Node;

use super::annotations;
use super::open_formats::{self, Extras};
use super::package::{self, Link, Package};
use super::word_lists::Lists;
use super::word_runs;
use super::word_styles::{self, Styles, is_on};
use super::xml::{self, Element};
use crate::outline::Block;
use crate::{Document, Reading};

/// The most bytes of commented text that are gathered.
const ANCHOR_BYTES: usize = 500;

pub fn read(bytes: &[u8], reading: Reading) -> Result<Document> {
    let mut package = Package::open(bytes)?;
    let main = package.main_part()?;
    let links = package.links(&main)?;
    let mut linked = |kind| package.xml(package::of_kind(&links, kind).next().unwrap_or_default());
    let style_part = linked("styles")?;
    let numbering = linked("numbering")?;
    let comments = linked("comments")?;
    let style_tree = xml::parse(&style_part)?;
    let styles = Styles::of(style_tree.root());
    let numbering = xml::parse(&numbering)?;
    let mut lists = Lists::new(numbering.root(), &styles);

    let mut extras = Extras::default();
    let mut anchors = HashMap::new();
    // The labels are written into the text, so the library gets no lists.
    let mut changed =
        HashMap::from_iter(package::of_kind(&links, "numbering").map(|path| (path.into(), "<none/>".into())));
    let used_styles = word_styles::without_presets(style_tree.root()).apply(&style_part);
    changed.extend(package::of_kind(&links, "styles").next().map(|path| (path.into(), used_styles)));
    let notes = package::of_kind(&links, "footnotes").chain(package::of_kind(&links, "endnotes"));
    for path in std::iter::once(main.as_str()).chain(notes) {
        let text = package.xml(path)?;
        let tree = xml::parse(&text)?;
        let edits = word_runs::show_as_word_does(tree.root(), &styles, &mut lists);
        gather_anchors(tree.root(), &mut anchors);
        if path == main {
            extras.margins = margins(tree.root(), &links, &mut package)?;
        }
        if tree.root().all("altChunk").next().is_some() {
            extras.left_out.push("text that was merged in from another file is left out; save it again in Word");
        }
        changed.insert(path.to_owned(), edits.apply(&text));
    }
    for comment in xml::parse(&comments)?.root().all("comment") {
        let anchor = comment.get("id").and_then(|id| anchors.get(id)).map_or("", String::as_str);
        let author = comment.get("author").unwrap_or_default();
        extras.comments.extend(annotations::comment(author, anchor, &xml::paragraphs(comment).join(" ")));
    }
    let copy = package.copy_with(&changed)?;
    open_formats::read(&copy, anydoc::Format::Docx, Extras { package: Some(package), ..extras }, reading)
}

/// Adds the text that each comment is about, by the comment's id.
fn gather_anchors(part: Node, anchors: &mut HashMap<String, String>) {
    let mut open: HashMap<&str, String> = HashMap::new();
    for node in part.descendants() {
        match (node.name(), node.get("id")) {
            ("commentRangeStart", Some(id)) => drop(open.insert(id, String::new())),
            ("commentRangeEnd", Some(id)) => anchors.extend(open.remove(id).map(|text| (id.into(), text))),
            ("t" | "p", _) if !open.is_empty() => {
                open.values_mut().for_each(|anchor| *anchor += node.text().unwrap_or(" "));
                anchors
                    .extend(open.extract_if(|_, text| text.len() > ANCHOR_BYTES).map(|(id, text)| (id.into(), text)));
            }
            _ => {}
        }
    }
}

/// The headers and footers that some page shows, with any watermark.
fn margins(body: Node, links: &[Link], package: &mut Package) -> Result<Vec<Block>> {
    let settings = package.xml(package::of_kind(links, "settings").next().unwrap_or_default())?;
    let has_even_pages = is_on(xml::parse(&settings)?.root_element().child("evenAndOddHeaders"));
    let is_shown = |reference: &Node| match reference.get("type") {
        Some("first") => is_on(reference.parent().and_then(|section| section.child("titlePg"))),
        Some("even") => has_even_pages,
        _ => true,
    };
    let mut lines = Vec::new();
    for reference in body.all("headerReference").chain(body.all("footerReference")).filter(is_shown) {
        let text = package.xml(package::target(links, reference).unwrap_or_default())?;
        let tree = xml::parse(&text)?;
        lines.extend(tree.root().all("textpath").filter_map(|mark| mark.get("string")).map(String::from));
        lines.extend(xml::paragraphs(tree.root()));
    }
    Ok(annotations::margins(lines))
}
