//! Gathers a reader's headings, paragraphs, tables and figures into sections, each titled with the headings above it.

use crate::figures::Figure;
use crate::{Document, Part, Picture, Section, tables};

/// A longer heading is a paragraph in disguise, and stays in the text.
pub const MAX_HEADING_CHARS: usize = 120;

pub enum Block {
    /// With its level, from 1.
    Heading(u8, String),
    Paragraph(String),
    Table(Vec<Vec<String>>),
    Figure(Figure),
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// For a table's cell or a list's item.
pub fn flatten(blocks: Vec<Block>) -> String {
    let text = |block| match block {
        Block::Heading(_, text) | Block::Paragraph(text) => one_line(&text),
        Block::Table(rows) => one_line(&rows.iter().map(|row| row.join(", ")).collect::<Vec<_>>().join("; ")),
        Block::Figure(_) => String::new(),
    };
    blocks.into_iter().map(text).filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" ")
}

#[derive(Default)]
pub struct Outline {
    parts: Vec<Part>,
    /// The last part that is no figure. Its text goes on past those.
    last_text: usize,
    page: Option<u32>,
    place: Option<String>,
    trail: Vec<(u8, String)>,
    /// The last heading as it was written, while nothing stands under it.
    bare_heading: Option<String>,
}

impl Outline {
    pub fn of(blocks: Vec<Block>) -> Document {
        let mut outline = Self::default();
        outline.add(blocks);
        outline.finish()
    }

    /// The headings so far go on onto this page.
    pub fn turn_to(&mut self, page: u32, place: String) {
        self.keep_bare_heading();
        (self.page, self.place) = (Some(page), Some(place));
    }

    /// For a slide or a sheet, which stands by itself.
    pub fn start(&mut self, page: u32, place: String) {
        self.turn_to(page, place);
        self.trail.clear();
    }

    pub fn add(&mut self, blocks: impl IntoIterator<Item = Block>) {
        for block in blocks {
            match block {
                Block::Heading(level, text) => match one_line(&text) {
                    text if (1..=MAX_HEADING_CHARS).contains(&text.chars().count()) => {
                        self.heading(level, &text, &text)
                    }
                    text => self.text(&text),
                },
                Block::Paragraph(text) => self.text(text.trim_matches('\n').trim_end()),
                Block::Table(rows) => self.text(&tables::render(rows)),
                Block::Figure(figure) => {
                    let section = Section { title: self.title(self.trail.len()), text: figure.text() };
                    self.push(section, Some(figure.picture));
                }
            }
        }
    }

    pub fn heading(&mut self, level: u8, text: &str, as_written: &str) {
        if self.trail.last().is_some_and(|(above, _)| *above >= level) {
            self.keep_bare_heading();
        }
        self.trail.retain(|(above, _)| *above < level);
        self.trail.push((level, text.into()));
        self.bare_heading = Some(as_written.into());
    }

    pub fn text(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.bare_heading = None;
            self.append(self.trail.len(), text);
        }
    }

    pub fn finish(mut self) -> Document {
        self.keep_bare_heading();
        Document { parts: self.parts, gaps: Vec::new() }
    }

    /// It is the title of no text, and would otherwise be lost.
    fn keep_bare_heading(&mut self) {
        if let Some(heading) = self.bare_heading.take() {
            self.append(self.trail.len() - 1, &heading);
        }
    }

    fn title(&self, headings: usize) -> String {
        self.trail[..headings].iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join(" > ")
    }

    fn push(&mut self, section: Section, picture: Option<Picture>) {
        self.parts.push(Part { page: self.page, place: self.place.clone(), section, picture });
    }

    fn append(&mut self, headings: usize, text: &str) {
        let title = self.title(headings);
        match self.parts.get_mut(self.last_text).filter(|last| last.picture.is_none()) {
            Some(last) if last.page == self.page && last.section.title == title => {
                last.section.text.extend(["\n\n", text]);
            }
            _ => {
                self.last_text = self.parts.len();
                self.push(Section { title, text: text.into() }, None);
            }
        }
    }
}
