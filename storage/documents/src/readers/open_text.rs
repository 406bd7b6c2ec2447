//! An .odt file: its body through the conversion library, with its headers, footers, comments, shapes and checkboxes.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use roxmltree::Node;

use super::open_formats::{self, Extras};
use super::package::Package;
use super::xml::{self, Edits, Element};
use super::{annotations, encrypted, superscript_xml};
use crate::outline::{Block, one_line};
use crate::{Document, Reading};

const DRAWING: &str = "urn:oasis:names:tc:opendocument:xmlns:drawing:1.0";
const TEXT: &str = "urn:oasis:names:tc:opendocument:xmlns:text:1.0";

pub fn read(bytes: &[u8], reading: Reading) -> Result<Document> {
    let mut package = Package::open(bytes)?;
    if xml::parse(&package.xml("META-INF/manifest.xml")?)?.root().all("encryption-data").next().is_some() {
        return Err(encrypted());
    }
    let styles = package.xml("styles.xml")?;
    let content = package.xml("content.xml")?;
    let tree = xml::parse(&content)?;
    let mut extras = Extras { margins: margins(xml::parse(&styles)?.root(), tree.root()), ..Extras::default() };
    let mut edits = Edits::default();
    for offset in superscript_xml::odt_powers(styles.as_bytes(), content.as_bytes()) {
        edits.insert(offset, "^");
    }
    let boxes: HashMap<&str, Node> =
        tree.root().all("checkbox").filter_map(|one| Some((one.get("id")?, one))).collect();
    for node in tree.descendants() {
        let is_drawn = node.tag_name().namespace() == Some(DRAWING);
        // The library reads only the drawings that are inside a paragraph.
        if is_drawn && node.parent().is_some_and(|parent| parent.name() == "text") {
            edits.insert(node.range().start, format!("<p xmlns='{TEXT}'>"));
            edits.insert(node.range().end, "</p>");
        }
        match node.name() {
            "annotation" => {
                let author = node.child("creator").and_then(|creator| creator.text()).unwrap_or_default();
                extras.comments.extend(annotations::comment(author, &anchor(node), &paragraphs(node).join(" ")));
                edits.replace(node.range(), "");
            }
            "section" if node.get("display") == Some("none") => edits.replace(node.range(), ""),
            "control" if let Some(control) = node.get("control").and_then(|id| boxes.get(id)) => {
                let state =
                    annotations::checkbox(control.get("current-state").or(control.get("state")) == Some("checked"));
                let label = quick_xml::escape::escape(control.get("label").unwrap_or_default());
                edits.replace(node.range(), format!("{state}{label} "));
            }
            "fieldmark" if node.get("type").is_some_and(|kind| kind.ends_with("FORMCHECKBOX")) => {
                let is_ticked = node
                    .all("param")
                    .any(|param| param.get("name") == Some("Checkbox_Checked") && param.get("value") == Some("true"));
                edits.replace(node.range(), annotations::checkbox(is_ticked));
            }
            "content-control" if node.get("checkbox") == Some("true") => {
                edits.replace(node.range(), annotations::checkbox(node.get("checked") == Some("true")));
            }
            "object" if is_drawn && !is_formula(node, &mut package)? => {
                extras.left_out.push("an embedded chart or object is left out; save the file as .docx or PDF");
            }
            // A shape's paragraphs would run into the sentence that it is anchored in.
            name if is_drawn && !matches!(name, "text-box" | "image") && node.child("p").is_some() => {
                edits.rewrap(node, node, [&format!("<frame xmlns='{DRAWING}'><text-box>"), "</text-box></frame>"]);
            }
            _ => {}
        }
    }
    let copy = package.copy_with(&HashMap::from([("content.xml".into(), edits.apply(&content))]))?;
    open_formats::read(&copy, anydoc::Format::Odt, Extras { package: Some(package), ..extras }, reading)
}

fn is_formula(object: Node, package: &mut Package) -> Result<bool> {
    let Some(folder) = object.get("href") else { return Ok(object.child("math").is_some()) };
    Ok(package.xml(&format!("{}/content.xml", folder.trim_start_matches("./")))?.contains("Math/MathML"))
}

fn piece<'a>(node: Node<'a, '_>) -> &'a str {
    match node.name() {
        "s" | "tab" | "line-break" | "p" => " ",
        _ if node.is_text() => node.text().unwrap_or_default(),
        _ => "",
    }
}

pub fn paragraphs(within: Node) -> Vec<String> {
    let outermost = within.descendants().filter(|node| {
        matches!(node.name(), "p" | "h")
            && node.ancestors().skip(1).take_while(|outer| *outer != within).all(|outer| outer.name() != "p")
    });
    let texts = outermost.map(|paragraph| one_line(&String::from_iter(paragraph.descendants().map(piece))));
    texts.filter(|text| !text.is_empty()).collect()
}

/// What follows a comment, up to the end of its range or its paragraph.
fn anchor(annotation: Node) -> String {
    let Some(paragraph) = annotation.within("p").or(annotation.within("h")) else { return String::new() };
    let Some(name) = annotation.get("name") else { return String::new() };
    let after = paragraph.descendants().filter(|node| node.range().start >= annotation.range().end);
    let range = after.take_while(|node| node.name() != "annotation-end" || node.get("name") != Some(name));
    range.filter(|node| node.within("annotation").is_none()).map(piece).collect()
}

/// The headers and footers of the first page style, and of those that a paragraph or another page style leads to.
fn margins(styles: Node, content: Node) -> Vec<Block> {
    let named = styles.all("style").chain(content.all("style")).filter_map(|style| style.get("master-page-name"));
    let following = styles.all("master-page").filter_map(|page| page.get("next-style-name"));
    let used: HashSet<&str> = named.chain(following).chain(["Standard"]).collect();
    let pages = styles.all("master-page").filter(|page| page.get("name").is_some_and(|name| used.contains(name)));
    let shown = pages.flat_map(|page| page.children()).filter(|margin| margin.get("display") != Some("false"));
    annotations::margins(shown.flat_map(paragraphs).collect())
}
