//! Gathers a reader's headings, paragraphs, tables and figures into sections, each titled with the headings above it.

use std::ops::Range;

use ragwell_tables::{HIDDEN_MARK, Layout, Row, Table, markdown, split};

use crate::figures::Figure;
use crate::{Document, Line, Part, Picture, PrintedTable, Section};

/// A longer heading is a paragraph in disguise, and stays in the text.
pub const MAX_HEADING_CHARS: usize = 120;

/// More text than a page's header and footer between two tables makes them two.
const MAX_MARGIN_BYTES: usize = 200;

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

/// A table that may go on overleaf.
struct Gathered {
    layout: Layout,
    lines: Vec<Line>,
    hidden: Vec<usize>,
    /// The page of its last row.
    page: Option<u32>,
}

#[derive(Default)]
pub struct Outline {
    tables: Vec<Gathered>,
    /// The bytes of text since the last table; `None` after a heading, or on a new slide or sheet.
    since_table: Option<usize>,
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
        self.since_table = None;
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
                Block::Table(rows) => self.grid(rows, &|_| false),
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
        self.since_table = None;
    }

    pub fn text(&mut self, text: &str) {
        self.lines(text, &[]);
    }

    /// Adds Markdown as it is written, and notes its tables.
    pub fn markdown(&mut self, text: &str) {
        let found = markdown::find(text);
        let layouts: Vec<Layout> = found.iter().map(markdown::Found::layout).collect();
        let spans = found
            .iter()
            .zip(&layouts)
            .flat_map(|(found, layout)| layout.origins.iter().map(|&line| found.spans[line].clone()));
        let mut lines = self.lines(text, &spans.collect::<Vec<_>>()).into_iter();
        for layout in layouts {
            let lines = lines.by_ref().take(layout.rows.len()).collect();
            self.tables.push(Gathered { layout, lines, hidden: Vec::new(), page: self.page });
        }
    }

    /// Adds the tables that a grid of cells holds. `is_hidden` is asked about each of its rows.
    pub fn grid(&mut self, grid: Vec<Row>, is_hidden: &dyn Fn(usize) -> bool) {
        let grid: Vec<Row> = grid.into_iter().map(|row| row.iter().map(|cell| one_line(cell)).collect()).collect();
        if self.goes_on_overleaf(&grid) {
            return;
        }
        for layout in split(grid) {
            let (hidden, shown): (Vec<usize>, Vec<usize>) =
                (0..layout.rows.len()).partition(|&row| is_hidden(layout.origins[row]));
            let mut lines = vec![Line::default(); layout.rows.len()];
            let mut notes = &layout.notes[..];
            for (rows, mark) in [(&shown, ""), (&hidden, HIDDEN_MARK)] {
                let is_wanted = !rows.is_empty() || (mark.is_empty() && hidden.is_empty());
                if is_wanted {
                    let place = self.place.clone();
                    self.place = place.as_ref().map(|place| format!("{place}{mark}"));
                    let printed = markdown::print(
                        std::mem::take(&mut notes),
                        &layout.header,
                        &Vec::from_iter(rows.iter().map(|&row| &layout.rows[row])),
                    );
                    rows.iter()
                        .zip(self.lines(&printed.text, &printed.rows))
                        .for_each(|(&row, line)| lines[row] = line);
                    self.place = place;
                }
            }
            self.tables.push(Gathered { layout, lines, hidden, page: self.page });
            self.since_table = Some(0);
        }
    }

    /// Adds the rows to the table that ended the page before, under its header, if they belong to it.
    fn goes_on_overleaf(&mut self, grid: &[Row]) -> bool {
        let is_near = self.since_table.is_some_and(|bytes| bytes <= MAX_MARGIN_BYTES);
        let page = self.page;
        let Some(mut table) =
            self.tables.pop_if(|last| is_near && page.is_some() && last.page.map(|last| last + 1) == page)
        else {
            return false;
        };
        let before = table.layout.rows.len();
        let goes_on = table.layout.go_on_with(grid);
        if goes_on {
            let printed = markdown::print(&[], &table.layout.header, &Vec::from_iter(&table.layout.rows[before..]));
            table.lines.extend(self.lines(&printed.text, &printed.rows));
            table.page = page;
            self.since_table = Some(0);
        }
        self.tables.push(table);
        goes_on
    }

    /// Adds the text, and returns where these spans of it have come to stand.
    fn lines(&mut self, text: &str, spans: &[Range<usize>]) -> Vec<Line> {
        if text.trim().is_empty() {
            return Vec::new();
        }
        self.bare_heading = None;
        self.since_table = self.since_table.map(|bytes| bytes + text.len());
        self.append(self.trail.len(), text);
        let part = self.last_text;
        let start = self.parts[part].section.text.len() - text.len();
        spans.iter().map(|span| Line { part, span: start + span.start..start + span.end }).collect()
    }

    pub fn finish(mut self) -> Document {
        self.keep_bare_heading();
        let with_rows = self.tables.into_iter().filter(|table| !table.lines.is_empty());
        let typed = |Gathered { layout, lines, hidden, .. }| PrintedTable {
            table: Table { hidden, ..Table::new(&layout) },
            lines,
        };
        Document { parts: self.parts, gaps: Vec::new(), tables: with_rows.map(typed).collect() }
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
            Some(last) if last.place == self.place && last.page == self.page && last.section.title == title => {
                last.section.text.extend(["\n\n", text]);
            }
            _ => {
                self.last_text = self.parts.len();
                self.push(Section { title, text: text.into() }, None);
            }
        }
    }
}
