//! Tables as text: Markdown's rows between bars. This is the only code that writes or reads them.

use std::ops::Range;

use crate::Row;
use crate::header::filled;
use crate::layout::Layout;

/// Past these, a header would fill a passage, so each value is given with its column's name instead.
const MAX_COLUMNS: usize = 12;
const MAX_HEADER_CHARS: usize = 200;

/// A table's text, and where each of its rows stands in that.
pub struct Printed {
    pub text: String,
    pub rows: Vec<Range<usize>>,
}

pub fn print(notes: &[String], header: &Row, rows: &[&Row]) -> Printed {
    let mut text: String = notes.iter().map(|note| format!("{note}\n\n")).collect();
    let is_wide = header.len() > MAX_COLUMNS || header.concat().chars().count() > MAX_HEADER_CHARS;
    if is_wide {
        // Columns without a value are named nowhere else, and a first row of prose is no header at all.
        text += &filled(header).map(|(_, name)| name.as_str()).collect::<Vec<_>>().join("; ");
    } else if !header.is_empty() {
        text += &format!("{}\n{}", line(header), rule(header.len()));
    }
    let mut spans = Vec::new();
    for row in rows {
        text += if is_wide { "\n\n" } else { "\n" };
        let start = text.len();
        text += &if is_wide { named_values(header, row) } else { line(row) };
        spans.push(start..text.len());
    }
    text.truncate(text.trim_end().len());
    Printed { text, rows: spans }
}

fn line(row: &Row) -> String {
    format!("| {} |", row.iter().map(|cell| cell.replace('|', "\\|")).collect::<Vec<_>>().join(" | "))
}

fn named_values(header: &Row, row: &Row) -> String {
    let named = |(column, value): (usize, &String)| match header.get(column) {
        Some(name) if (1..=MAX_HEADER_CHARS / 2).contains(&name.chars().count()) => format!("{name}: {value}"),
        _ => value.clone(),
    };
    filled(row).map(named).collect::<Vec<_>>().join("; ")
}

fn rule(columns: usize) -> String {
    format!("|{}", "-|".repeat(columns))
}

pub fn is_rule(line: &str) -> bool {
    line.contains('|') && line.contains('-') && line.chars().all(|c| c.is_whitespace() || "|-:".contains(c))
}

pub fn cells(line: &str) -> Row {
    let line = line.trim().replace("\\|", "\0");
    let inner = line.strip_prefix('|').unwrap_or(&line);
    inner.strip_suffix('|').unwrap_or(inner).split('|').map(|cell| cell.trim().replace('\0', "|")).collect()
}

/// A table within a text.
pub struct Found<'a> {
    /// Its first line, and then each line below the rule. None has a line break.
    pub lines: Vec<&'a str>,
    /// Where each of those stands in the text.
    pub spans: Vec<Range<usize>>,
    columns: usize,
}

impl Found<'_> {
    pub fn span(&self) -> Range<usize> {
        self.spans[0].start..self.spans[self.spans.len() - 1].end
    }

    /// Its first line and a short rule, each with its line break.
    pub fn head(&self) -> String {
        format!("{}\n{}\n", self.lines[0], rule(self.columns))
    }

    /// The layout's `origins` are indices into `lines`.
    pub fn layout(&self) -> Layout {
        let plain = |cell: String| {
            let unmarked = |mark: &str| cell.strip_prefix(mark)?.strip_suffix(mark).filter(|inner| !inner.is_empty());
            ["**", "__", "*", "_", "`"].into_iter().find_map(unmarked).unwrap_or(&cell).to_string()
        };
        Layout::new(self.lines.iter().map(|line| cells(line).into_iter().map(plain).collect()).enumerate())
    }
}

/// The tables that have a row below their rule.
pub fn find(text: &str) -> Vec<Found<'_>> {
    let mut tables: Vec<Found> = Vec::new();
    let mut is_open = false;
    let mut before = 0..0;
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let span = start + line.len() - line.trim_start().len()..start + line.trim_end().len();
        start += line.len();
        match tables.last_mut() {
            Some(table) if is_open && line.contains('|') => {
                table.lines.push(&text[span.clone()]);
                table.spans.push(span.clone());
            }
            _ if is_rule(line) && text.get(before.clone()).is_some_and(|above| above.contains('|')) => {
                let columns = line.split('|').filter(|cell| cell.contains('-')).count();
                tables.push(Found { lines: vec![&text[before.clone()]], spans: vec![before], columns });
                is_open = true;
            }
            _ => is_open = false,
        }
        before = span;
    }
    tables.retain(|table| table.lines.len() > 1);
    tables
}
