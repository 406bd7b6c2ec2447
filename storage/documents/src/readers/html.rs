//! What a browser would show of a page, without its menus.

use std::path::Path;

use anyhow::{Result, ensure};
use html5ever::tendril::TendrilSink;
use regex::Regex;
use scraper::{ElementRef, Html, HtmlTreeSink, Node};

use super::html_pictures::Pictures;
use super::html_styles;
use super::superscript::starts_a_power;
use super::superscript_css::Cascade;
use crate::figures::find_captions;
use crate::outline::{Block, Outline, flatten, one_line};
use crate::tables::{Spanning, spread};
use crate::{Document, Reading};

const MAX_DEPTH: usize = 1000;
const PARSED_AT_ONCE: usize = 16 << 10;
const UNSEEN: [&str; 10] =
    ["head", "script", "style", "template", "noscript", "nav", "svg", "iframe", "select", "annotation"];
const IN_LINE: &str = "a abbr b bdi bdo big cite code data del dfn em font i img ins kbd label mark math mi mn mo mrow \
    nobr o:p q ruby s samp small span strike strong sub sup time tt u var wbr";

pub fn read(html: &str, folder: Option<&Path>, reading: Reading) -> Result<Document> {
    let mut pictures = Pictures::new(folder, reading);
    let blocks = blocks(html, &mut pictures)?;
    Ok(Document { gaps: pictures.gallery.gaps, ..Outline::of(blocks) })
}

pub fn blocks(html: &str, pictures: &mut Pictures) -> Result<Vec<Block>> {
    // XHTML may close these at once, which in HTML would leave them open to the end of the file.
    let html = Regex::new(r"(?i)<(script|title|style|textarea|iframe)\b[^<>]*/>")?.replace_all(html, "");
    let parsed = parse(&html)?;
    let cascade = html_styles::cascade(parsed.root_element(), pictures.folder.as_mut());
    let mut page =
        Page { pictures, cascade, level: 0, blocks: Vec::new(), open: Open::default(), caption: String::new() };
    let mut blocks = page.inside(parsed.root_element(), 0)?;
    find_captions(&mut blocks);
    Ok(blocks)
}

/// The parser's time grows with the square of the depth, so that is checked as it goes.
fn parse(mut html: &str) -> Result<Html> {
    let mut parser = html5ever::parse_document(HtmlTreeSink::new(Html::new_document()), Default::default());
    while !html.is_empty() {
        let piece;
        (piece, html) = html.split_at(html.floor_char_boundary(PARSED_AT_ONCE));
        parser.process(piece.into());
        let page = parser.tokenizer.sink.sink.0.borrow();
        // The root element is at depth 0, under the document.
        check_depth(page.tree.nodes().next_back().map_or(0, |newest| newest.ancestors().skip(2).count()))?;
    }
    Ok(parser.finish())
}

fn check_depth(depth: usize) -> Result<()> {
    ensure!(depth <= MAX_DEPTH, "its elements nest deeper than the limit of {MAX_DEPTH}; save it as PDF");
    Ok(())
}

/// Whether an element of this name stands within a line of text.
pub fn is_in_line(name: &str) -> bool {
    IN_LINE.split(' ').any(|known| known == name)
}

fn verbatim(element: ElementRef) -> String {
    let piece = |node: &Node| match node {
        Node::Text(text) => text.to_string(),
        Node::Element(element) if element.name() == "br" => "\n".into(),
        _ => String::new(),
    };
    element.descendants().map(|node| piece(node.value())).collect()
}

struct Page<'a, 'b> {
    pictures: &'a mut Pictures<'b>,
    cascade: Cascade,
    /// How many raised elements are open.
    level: usize,
    blocks: Vec<Block>,
    open: Open,
    /// Of the `figure` element that is being read.
    caption: String,
}

/// The paragraph that is being read.
#[derive(Default)]
struct Open {
    lines: Vec<String>,
    line: String,
    /// How often the text at the end of `line` is raised.
    level: usize,
    /// What it starts with, in a list.
    marker: String,
}

impl Page<'_, '_> {
    /// An element's blocks, apart from the page's.
    fn inside(&mut self, element: ElementRef, depth: usize) -> Result<Vec<Block>> {
        let (outer, open) = (std::mem::take(&mut self.blocks), std::mem::take(&mut self.open));
        self.children(element, depth)?;
        self.end_paragraph();
        self.open = open;
        Ok(std::mem::replace(&mut self.blocks, outer))
    }

    /// An element as one line. Its figures go to the page.
    fn flat(&mut self, element: ElementRef, depth: usize) -> Result<String> {
        let mut blocks = self.inside(element, depth)?;
        self.blocks.extend(blocks.extract_if(.., |block| matches!(block, Block::Figure(_))));
        Ok(flatten(blocks))
    }

    fn figure(&mut self, figure: ElementRef, depth: usize) -> Result<()> {
        let caption = figure.child_elements().find(|child| child.value().name() == "figcaption");
        // Of its own text alone, since reading it as blocks twice would double the time with each figure inside it.
        let caption = caption.map(|caption| one_line(&String::from_iter(caption.text())));
        let outer = caption.map(|caption| std::mem::replace(&mut self.caption, caption));
        self.children(figure, depth)?;
        if let Some(outer) = outer {
            self.caption = outer;
        }
        Ok(())
    }

    fn children(&mut self, element: ElementRef, depth: usize) -> Result<()> {
        check_depth(depth)?;
        let mut number = (element.value().name() == "ol").then(|| numeric(element, "start"));
        for child in element.children() {
            match (child.value(), ElementRef::wrap(child)) {
                (Node::Text(text), _) => self.text(text),
                (_, Some(child)) if !is_unseen(child) => {
                    if child.value().name() == "li" {
                        self.end_paragraph();
                        self.open.marker = number.map_or("- ".into(), |number| format!("{number}. "));
                        number = number.map(|number| number.saturating_add(1));
                    }
                    self.element(child, depth + 1)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn text(&mut self, text: &str) {
        if self.level > self.open.level && starts_a_power(text) {
            self.open.line.push('^');
        }
        self.open.line += text;
        self.open.level = self.level;
    }

    fn in_line(&mut self, element: ElementRef, depth: usize) -> Result<()> {
        let classes = element.attr("class").unwrap_or_default();
        let style = element.attr("style").unwrap_or_default();
        let outer = self.level;
        self.level += usize::from(self.cascade.is_raised(element.value().name(), classes, style));
        self.children(element, depth)?;
        self.level = outer;
        Ok(())
    }

    fn element(&mut self, element: ElementRef, depth: usize) -> Result<()> {
        let name = element.value().name();
        match name {
            "br" => self.end_line(),
            "img" => {
                self.open.line.extend([" ", element.attr("alt").unwrap_or_default(), " "]);
                self.blocks.extend(self.pictures.figure(element, &self.caption)?);
            }
            _ if is_in_line(name) => self.in_line(element, depth)?,
            _ => {
                self.end_paragraph();
                match name.as_bytes() {
                    [b'h', level @ b'1'..=b'6'] => {
                        let text = self.flat(element, depth)?;
                        self.blocks.push(Block::Heading(level - b'0', text));
                    }
                    b"pre" => self.blocks.push(Block::Paragraph(verbatim(element))),
                    b"figure" => self.figure(element, depth)?,
                    b"blockquote" if is_quoted_mail(element) => self.quoted_mail(element, depth)?,
                    b"table" if holds_data(element) => self.table(element, depth)?,
                    _ => self.children(element, depth)?,
                }
                self.end_paragraph();
                if name == "li" {
                    self.open.marker.clear();
                }
            }
        }
        Ok(())
    }

    /// Marks each line as plain mail does.
    fn quoted_mail(&mut self, quote: ElementRef, depth: usize) -> Result<()> {
        for block in self.inside(quote, depth)? {
            self.blocks.push(match block {
                Block::Paragraph(text) if text.starts_with("> ") => Block::Paragraph(text),
                Block::Paragraph(text) => Block::Paragraph(format!("> {}", text.replace('\n', "\n> "))),
                Block::Figure(figure) => Block::Figure(figure),
                other => Block::Paragraph(format!("> {}", flatten(vec![other]))),
            });
        }
        Ok(())
    }

    fn table(&mut self, table: ElementRef, depth: usize) -> Result<()> {
        let mut rows = Vec::new();
        // The parser puts every row into a group.
        for group in table.child_elements().filter(|group| !is_unseen(*group)) {
            if group.value().name() == "caption" {
                let caption = self.inside(group, depth + 1)?;
                self.blocks.extend(caption);
                continue;
            }
            for row in group.child_elements().filter(|row| row.value().name() == "tr") {
                let cells = row.child_elements().filter(|cell| matches!(cell.value().name(), "td" | "th"));
                let cell = |cell: ElementRef| {
                    let (columns, rows) = (numeric(cell, "colspan"), numeric(cell, "rowspan"));
                    Ok(Spanning { text: self.flat(cell, depth + 1)?, columns, rows })
                };
                rows.push(cells.map(cell).collect::<Result<_>>()?);
            }
        }
        self.blocks.push(Block::Table(spread(rows)));
        Ok(())
    }

    fn end_line(&mut self) {
        self.open.lines.push(std::mem::take(&mut self.open.line));
        self.open.level = 0;
    }

    fn end_paragraph(&mut self) {
        self.end_line();
        let lines: Vec<_> =
            self.open.lines.drain(..).map(|line| one_line(&line)).filter(|line| !line.is_empty()).collect();
        if !lines.is_empty() {
            self.blocks.push(Block::Paragraph(std::mem::take(&mut self.open.marker) + &lines.join("\n")));
        }
    }
}

fn numeric(element: ElementRef, attribute: &str) -> usize {
    element.attr(attribute).and_then(|value| value.trim().parse().ok()).unwrap_or(1)
}

fn is_quoted_mail(quote: ElementRef) -> bool {
    quote.attr("type") == Some("cite") || quote.attr("class").is_some_and(|classes| classes.contains("gmail_quote"))
}

fn is_unseen(element: ElementRef) -> bool {
    UNSEEN.contains(&element.value().name()) || element.attr("role") == Some("navigation")
}

/// Older pages and most mail use tables to lay the page out.
fn holds_data(table: ElementRef) -> bool {
    let lays_out = |inner: ElementRef| matches!(inner.value().name(), "table" | "h1" | "h2" | "h3");
    table.attr("role") != Some("presentation") && !table.descendent_elements().skip(1).any(lays_out)
}
