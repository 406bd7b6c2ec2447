//! Finds things in an XML part by their local names, and edits its text in place.

use std::ops::Range;

use anyhow::{Result, ensure};
use quick_xml::escape::escape;
use quick_xml::events::Event;
use roxmltree::{Document, Node};

use super::damaged;
use super::superscript_xml::events;
use crate::outline::one_line;

/// The conversion library's limit. The parser here recurses, and has none of its own.
const MAX_DEPTH: usize = 256;

pub fn parse(text: &str) -> Result<Document<'_>> {
    let mut depth: usize = 0;
    for (_, event) in events(text.as_bytes()) {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
        ensure!(depth <= MAX_DEPTH, "its elements nest deeper than the limit of {MAX_DEPTH}; save it as PDF");
    }
    Document::parse(text).map_err(damaged)
}

pub trait Element<'a, 'input: 'a>: Copy {
    fn name(self) -> &'input str;
    fn child(self, name: &str) -> Option<Node<'a, 'input>>;
    /// The elements of this name at any depth, itself included.
    fn all(self, name: &'static str) -> impl Iterator<Item = Node<'a, 'input>>;
    fn within(self, name: &str) -> Option<Node<'a, 'input>>;
    /// An attribute in any namespace.
    fn get(self, name: &str) -> Option<&'a str>;
}

impl<'a, 'input: 'a> Element<'a, 'input> for Node<'a, 'input> {
    fn name(self) -> &'input str {
        self.tag_name().name()
    }

    fn child(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.name() == name)
    }

    fn all(self, name: &'static str) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |node| node.name() == name)
    }

    fn within(self, name: &str) -> Option<Self> {
        self.ancestors().skip(1).find(|node| node.name() == name)
    }

    fn get(self, name: &str) -> Option<&'a str> {
        self.attributes().find(|found| found.name() == name).map(|found| found.value())
    }
}

/// The text of each paragraph in a part of a Word, PowerPoint or Excel file.
pub fn paragraphs(within: Node) -> Vec<String> {
    let mut paragraphs = vec![String::new()];
    // A fallback repeats its text box for older programs.
    for node in within.descendants().filter(|node| node.within("Fallback").is_none()) {
        let piece = match node.name() {
            "t" if node.parent().is_some_and(|run| run.all("vanish").any(|on| on.get("val").is_none())) => continue,
            "t" => node.text().unwrap_or_default(),
            "tab" | "ptab" | "br" => " ",
            "noBreakHyphen" => "-",
            "p" => {
                paragraphs.push(String::new());
                continue;
            }
            _ => continue,
        };
        paragraphs.last_mut().into_iter().for_each(|last| *last += piece);
    }
    paragraphs.iter().map(|text| one_line(text)).filter(|text| !text.is_empty()).collect()
}

/// An element of the same namespace as `beside`.
pub fn element(name: &str, beside: Node, content: &str) -> String {
    format!("<{name} xmlns=\"{}\">{content}</{name}>", escape(beside.tag_name().namespace().unwrap_or_default()))
}

/// An edit inside text that an earlier one replaces is dropped.
#[derive(Default)]
pub struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    pub fn replace(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.0.push((range, text.into()));
    }

    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    /// Replaces `outer` by what `inner` holds, between `before` and `after`.
    pub fn rewrap(&mut self, outer: Node, inner: Node, [before, after]: [&str; 2]) {
        let Some((first, last)) = inner.first_element_child().zip(inner.last_element_child()) else { return };
        self.replace(outer.range().start..first.range().start, before);
        self.replace(last.range().end..outer.range().end, after);
    }

    pub fn apply(mut self, text: &str) -> String {
        self.0.sort_by_key(|(range, _)| (range.start, !range.is_empty()));
        let mut edited = String::with_capacity(text.len());
        let mut copied = 0;
        for (range, new) in &self.0 {
            if range.start >= copied {
                edited.extend([&text[copied..range.start], new]);
                copied = range.end;
            }
        }
        edited + &text[copied..]
    }
}
