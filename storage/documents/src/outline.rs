//! Gathers a reader's headings, paragraphs, tables and figures into sections, each titled with the headings above it.

use std::collections::HashSet;
use std::ops::Range;

use ragwell_core::marks::COMMENT;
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
    /// A reviewer's, with who made it and on what.
    Comment(String),
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// For a table's cell or a list's item.
pub fn flatten(blocks: Vec<Block>) -> String {
    let text = |block| match block {
        Block::Heading(_, text) | Block::Paragraph(text) => one_line(&text),
        Block::Table(rows) => one_line(&rows.iter().map(|row| row.join(", ")).collect::<Vec<_>>().join("; ")),
        Block::Figure(_) | Block::Comment(_) => String::new(),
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
    /// The bytes of text since the last table; `None` after a new heading, or on a new slide or sheet.
    since_table: Option<usize>,
    headings: HashSet<String>,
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
                Block::Paragraph(text) | Block::Heading(_, text) if self.goes_on_as_text(&text) => {}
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
                Block::Comment(text) => {
                    self.keep_bare_heading();
                    // Comments follow all of the text, so the last heading is not theirs.
                    let trail = std::mem::take(&mut self.trail);
                    self.add_marked(COMMENT, vec![Block::Paragraph(text)]);
                    self.trail = trail;
                }
            }
        }
    }

    /// Adds blocks in parts of their own, whose place ends with the mark.
    pub fn add_marked(&mut self, mark: &str, blocks: Vec<Block>) {
        let place = self.place.take();
        self.place = Some(place.as_ref().map_or(mark.into(), |place| format!("{place}, {mark}")));
        self.add(blocks);
        self.keep_bare_heading();
        self.place = place;
    }

    pub fn heading(&mut self, level: u8, text: &str, as_written: &str) {
        // A heading that came before is a letterhead, which may stand between two pages of one table.
        let is_repeated = !self.headings.insert(text.into());
        self.since_table = self.since_table.filter(|_| is_repeated);
        if self.trail.last().is_some_and(|(above, _)| *above >= level) {
            self.keep_bare_heading();
        }
        self.trail.retain(|(above, _)| *above < level);
        self.trail.push((level, text.into()));
        self.bare_heading = Some(as_written.into());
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

    /// A last row or two on a new page do not look like a table by themselves.
    fn goes_on_as_text(&mut self, text: &str) -> bool {
        let Some(last) = self.tables.last().filter(|last| self.may_go_on(last)) else { return false };
        let rows: Option<Vec<Row>> = text.trim().lines().map(|line| last.layout.row_from(line)).collect();
        rows.is_some_and(|rows| self.goes_on_overleaf(&rows))
    }

    fn may_go_on(&self, table: &Gathered) -> bool {
        let is_near = self.since_table.is_some_and(|bytes| bytes <= MAX_MARGIN_BYTES);
        is_near && self.page.is_some() && table.page.map(|page| page + 1) == self.page
    }

    /// Adds the rows to the table that ended the page before, under its header, if they belong to it.
    fn goes_on_overleaf(&mut self, grid: &[Row]) -> bool {
        let may_go_on = self.tables.last().is_some_and(|last| self.may_go_on(last));
        let Some(mut table) = self.tables.pop_if(|_| may_go_on) else { return false };
        let before = table.layout.rows.len();
        let goes_on = table.layout.go_on_with(grid);
        if goes_on {
            let printed = markdown::print(&[], &table.layout.header, &Vec::from_iter(&table.layout.rows[before..]));
            table.lines.extend(self.lines(&printed.text, &printed.rows));
            table.page = self.page;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_goes_on_overleaf_with_or_without_its_header_and_under_a_letterhead() {
        let grid =
            |rows: &[&str]| Block::Table(rows.iter().map(|row| row.split(',').map(String::from).collect()).collect());
        let letterhead = || Block::Heading(1, "Orme Marine".into());
        let pages = [
            vec![letterhead(), grid(&["Invoice,Client,Amount", "A1,Ana Reyes,10.50", "A2,Tom,20.00"])],
            vec![letterhead(), grid(&["Invoice,Client,Amount", "A3,Ida,30.00"]), Block::Paragraph("Page 2".into())],
            vec![grid(&["A4,Tom,40.00"])],
            vec![Block::Paragraph("A5 Ana Reyes 50.00".into())],
        ];
        let mut outline = Outline::default();
        for (number, blocks) in (1..).zip(pages) {
            outline.turn_to(number, format!("page {number}"));
            outline.add(blocks);
        }
        let document = outline.finish();
        assert_eq!(document.tables[0].table.columns[2].texts, ["10.50", "20.00", "30.00", "40.00", "50.00"]);
        assert_eq!(
            document.parts[3].section.text,
            "| Invoice | Client | Amount |\n|-|-|-|\n| A5 | Ana Reyes | 50.00 |"
        );
    }
}
