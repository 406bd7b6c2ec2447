//! Tables as text: Markdown's rows between bars, whatever format they came from.

use std::ops::Range;

use crate::outline::one_line;

/// Past these, a header would fill a passage, so each value is given with its column's name instead.
const MAX_COLUMNS: usize = 12;
const MAX_HEADER_CHARS: usize = 200;
/// The most columns or rows that one merged cell covers.
const MAX_SPAN: usize = 1000;

type Row = Vec<String>;

/// A cell that may be merged with those to its right and below it.
pub struct Spanning {
    pub text: String,
    pub columns: usize,
    pub rows: usize,
}

/// A cell's text is repeated in each row that it covers, so that a row can be read alone.
pub fn spread(rows: impl IntoIterator<Item = Vec<Spanning>>) -> Vec<Row> {
    // For each column, the text from above and the rows that it still covers.
    let mut above: Vec<(String, usize)> = Vec::new();
    let place = |cells: Vec<Spanning>| {
        let mut column = 0;
        for Spanning { mut text, columns, rows } in cells {
            column += above.iter().skip(column).take_while(|(_, left)| *left > 0).count();
            let end = column + columns.clamp(1, MAX_SPAN);
            above.resize(above.len().max(end), Default::default());
            above[column..end].fill_with(|| (std::mem::take(&mut text), rows.clamp(1, MAX_SPAN)));
            column = end;
        }
        let row = above.iter().map(|(text, left)| if *left > 0 { text.clone() } else { String::new() }).collect();
        above.iter_mut().for_each(|(_, left)| *left = left.saturating_sub(1));
        while above.pop_if(|(_, left)| *left == 0).is_some() {}
        row
    };
    rows.into_iter().map(place).collect()
}

fn filled(row: &Row) -> impl Iterator<Item = (usize, &String)> {
    row.iter().enumerate().filter(|(_, cell)| !cell.is_empty())
}

/// Empty rows and columns go, titles above the header become lines, and tables on one sheet are set apart.
pub fn render(rows: Vec<Row>) -> String {
    let rows: Vec<Row> = rows.into_iter().map(|row| row.iter().map(|cell| one_line(cell)).collect()).collect();
    let mut tables: Vec<Vec<&Row>> = Vec::new();
    for group in rows.split(|row| filled(row).next().is_none()).filter(|group| !group.is_empty()) {
        match tables.last_mut() {
            Some(table) if !starts_another(table[table.len() - 1], group) => table.extend(group),
            _ => tables.push(group.iter().collect()),
        }
    }
    tables.iter().map(|table| render_one(table)).collect::<Vec<_>>().join("\n\n")
}

/// Whether the rows after a gap begin with words where the row before it had numbers.
fn starts_another(last: &Row, group: &[Row]) -> bool {
    let has_digit = |cell: &String| cell.contains(|c: char| c.is_ascii_digit());
    let is_number = |cell: &String| has_digit(cell) && !cell.contains(char::is_alphabetic);
    let Some(first) = group[..group.len() - 1].iter().find(|row| filled(row).count() > 1) else { return false };
    !first.iter().any(is_number) && filled(first).any(|(column, _)| last.get(column).is_some_and(is_number))
}

fn render_one(rows: &[&Row]) -> String {
    let widest = rows.iter().map(|row| filled(row).count()).max().unwrap_or(0);
    // A header such as ",price" has one name too, but not in the first column.
    let is_title = |row: &Row| filled(row).count() == 1 && (widest != 2 || !row[0].is_empty());
    let (titles, rows) = rows.split_at(rows.iter().take_while(|row| is_title(row)).count());
    let mut paragraphs: Vec<String> = titles.iter().map(|row| row.concat()).collect();
    let columns: std::collections::BTreeSet<usize> =
        rows.iter().flat_map(|row| filled(row)).map(|(at, _)| at).collect();
    if let Some((header, body)) = rows.split_first() {
        let is_wide = columns.len() > MAX_COLUMNS || header.concat().chars().count() > MAX_HEADER_CHARS;
        if is_wide {
            // Columns without a value are named nowhere else, and a first row of prose is no header at all.
            paragraphs.push(filled(header).map(|(_, name)| name.as_str()).collect::<Vec<_>>().join("; "));
            paragraphs.extend(body.iter().map(|row| named_values(header, row)));
        } else {
            let line = |row: &&Row| {
                let cell = |&column: &usize| row.get(column).map_or(String::new(), |cell| cell.replace('|', "\\|"));
                format!("| {} |", columns.iter().map(cell).collect::<Vec<_>>().join(" | "))
            };
            let lines = [line(header), rule(columns.len())].into_iter().chain(body.iter().map(line));
            paragraphs.push(lines.collect::<Vec<_>>().join("\n"));
        }
    }
    paragraphs.join("\n\n")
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

/// Where a table stands in a text.
pub struct Located {
    pub start: usize,
    /// Its first line and a short rule, each with its line break.
    pub header: String,
    pub rows: Range<usize>,
}

pub fn find(text: &str) -> Vec<Located> {
    let (mut tables, mut before, mut end) = (Vec::<Located>::new(), "", 0);
    for line in text.split_inclusive('\n') {
        let start = end;
        end += line.len();
        match tables.last_mut() {
            Some(table) if table.rows.end == start && line.contains('|') => table.rows.end = end,
            _ if before.contains('|') && is_rule(line) => {
                let columns = line.split('|').filter(|cell| cell.contains('-')).count();
                let header = format!("{before}{}\n", rule(columns));
                tables.push(Located { start: start - before.len(), header, rows: end..end });
            }
            _ => {}
        }
        before = line;
    }
    tables.retain(|table| !text[table.rows.clone()].trim().is_empty());
    tables
}
