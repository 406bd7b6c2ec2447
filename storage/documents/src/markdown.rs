//! Cuts Markdown at its headings.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::Section;

/// A longer heading is a paragraph in disguise, and stays in the text.
const MAX_HEADING_CHARS: usize = 120;

struct Heading {
    level: HeadingLevel,
    text: String,
    span: Range<usize>,
}

/// Each section is titled with the headings above it. Its text is verbatim.
pub fn sections(markdown: &str) -> Vec<Section> {
    let headings = headings(markdown);
    let start_of = |index: usize| headings.get(index).map_or(markdown.len(), |heading| heading.span.start);
    let mut sections = vec![Section { title: String::new(), text: markdown[..start_of(0)].into() }];
    let mut trail: Vec<&Heading> = Vec::new();
    for (index, heading) in headings.iter().enumerate() {
        trail.retain(|above| above.level < heading.level);
        let body = &markdown[heading.span.end..start_of(index + 1)];
        let has_subsections = headings.get(index + 1).is_some_and(|next| next.level > heading.level);
        // A heading with nothing under it would otherwise be lost.
        let stands_alone = body.trim().is_empty() && !has_subsections;
        if !stands_alone {
            trail.push(heading);
        }
        let title = trail.iter().map(|heading| heading.text.as_str()).collect::<Vec<_>>().join(" > ");
        sections.push(Section {
            title,
            text: if stands_alone { markdown[heading.span.clone()].into() } else { body.into() },
        });
    }
    sections.retain(|section| !section.text.trim().is_empty());
    sections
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
