//! Cuts Markdown at its headings.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::Document;
use crate::outline::{MAX_HEADING_CHARS, Outline};

struct Heading {
    level: HeadingLevel,
    text: String,
    span: Range<usize>,
}

/// The text under each heading is verbatim.
pub fn read(markdown: &str) -> Document {
    let (mut outline, mut done) = (Outline::default(), 0);
    for Heading { level, text, span } in headings(markdown) {
        outline.markdown(&markdown[done..span.start]);
        done = span.end;
        outline.heading(level as u8, &text, &markdown[span]);
    }
    outline.markdown(&markdown[done..]);
    outline.finish()
}

fn headings(markdown: &str) -> Vec<Heading> {
    let (mut headings, mut open) = (Vec::new(), None);
    for (event, span) in Parser::new_ext(markdown, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::Heading { level, .. }), _) => open = Some(Heading { level, text: String::new(), span }),
            (Event::Text(text) | Event::Code(text), Some(heading)) => heading.text += &text,
            (Event::SoftBreak, Some(heading)) => heading.text.push(' '),
            (Event::End(TagEnd::Heading(_)), _) => {
                headings.extend(
                    open.take().filter(|heading| (1..=MAX_HEADING_CHARS).contains(&heading.text.chars().count())),
                );
            }
            _ => {}
        }
    }
    headings
}
