//! One table's text, sorted into notes, header and rows.

use std::collections::BTreeSet;

use crate::header::{self, Header, filled, is_date, is_figure, is_value};
use crate::{Row, english};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    /// The titles and notes above the header.
    pub notes: Vec<String>,
    /// One name for each column. All are empty if the table has no header.
    pub header: Row,
    /// Each is as long as the header.
    pub rows: Vec<Row>,
    /// For each row, its index in the grid.
    pub origins: Vec<usize>,
}

impl Layout {
    /// Takes the rows of one table, each with its index in the grid. Empty rows and columns go.
    pub fn new(rows: impl IntoIterator<Item = (usize, Row)>) -> Self {
        let (mut origins, rows): (Vec<usize>, Vec<Row>) =
            rows.into_iter().filter(|(_, row)| filled(row).next().is_some()).unzip();
        let mut rows = without_empty_columns(rows);
        rows.iter_mut().flatten().for_each(narrow_digits);
        let Header { notes, names, height } = header::find(&rows);
        origins.drain(..height);
        // A title may have stood in a column of its own.
        rows.splice(..height, [names]);
        let mut rows = without_empty_columns(rows);
        let header = rows.remove(0);
        fill_group_labels(&mut rows);
        Self { notes, header, rows, origins }
    }

    /// A line of text as one of this table's rows. Surplus words go to the first column that has cells with spaces.
    pub fn row_from(&self, line: &str) -> Option<Row> {
        let mut words: Row = line.split_whitespace().map(String::from).collect();
        let surplus = words.len().checked_sub(self.header.len())?;
        if surplus > 0 {
            let column =
                (0..self.header.len()).find(|&column| self.rows.iter().any(|row| row[column].contains(' ')))?;
            let cell = words[column..=column + surplus].join(" ");
            words.splice(column..=column + surplus, [cell]);
        }
        let last = self.rows.last()?;
        let is_alike = |(cell, above): (&String, &String)| {
            above.is_empty() || (is_figure(cell), is_date(cell)) == (is_figure(above), is_date(above))
        };
        // "Page 2" has the shape of a row of two columns.
        Some(words).filter(|words| {
            words.len() > 2
                && words.iter().zip(last).all(is_alike)
                && words.iter().any(|cell| is_figure(cell) && cell.len() > 1)
        })
    }

    /// Takes rows from the top of the next page if they go on with this table: they repeat its header, or open with
    /// data where it has data. Returns whether they do.
    pub fn go_on_with(&mut self, rows: &[Row]) -> bool {
        let (Some(last), Some(first)) = (self.rows.last(), rows.first()) else { return false };
        if rows.iter().any(|row| row.len() != self.header.len()) {
            return false;
        }
        let has_data = first.iter().zip(last).any(|(cell, above)| is_value(cell) && is_value(above));
        let is_all_text = !last.iter().chain(first).any(|cell| is_value(cell));
        let repeats_a_cell = |(column, cell): (usize, &String)| self.rows.iter().any(|row| row[column] == *cell);
        let repeats_header = *first == self.header;
        if !(repeats_header || has_data || (is_all_text && filled(first).any(repeats_a_cell))) {
            return false;
        }
        self.rows.extend_from_slice(&rows[usize::from(repeats_header)..]);
        self.origins = (0..self.rows.len()).collect();
        true
    }
}

/// East Asian keyboards type digits, and the signs among them, in full width.
fn narrow_digits(cell: &mut String) {
    const OFFSET: u32 = '０' as u32 - '0' as u32;
    if !cell.is_ascii() && cell.contains(|c| ('０'..='９').contains(&c)) {
        let narrow =
            |c: char| char::from_u32((c as u32).wrapping_sub(OFFSET)).filter(char::is_ascii_graphic).unwrap_or(c);
        *cell = cell.chars().map(narrow).collect();
    }
}

/// A pivot table writes each group's label once, beside the first of its rows.
fn fill_group_labels(rows: &mut [Row]) {
    let is_word = |cell: &String| cell.contains(char::is_alphabetic) && !english::mentions_a_total(cell);
    let is_member = |row: &Row| row.len() > 2 && row[0].is_empty() && is_word(&row[1]);
    let labels: Vec<&String> = rows.iter().filter_map(|row| row.first()).filter(|cell| !cell.is_empty()).collect();
    let are_distinct = labels.iter().collect::<BTreeSet<_>>().len() == labels.len();
    let opens_with_label =
        rows.first().is_some_and(|first| first.len() > 2 && is_word(&first[0]) && !first[0].contains(char::is_numeric));
    if opens_with_label && are_distinct && 3 * rows.iter().filter(|row| is_member(row)).count() >= rows.len() {
        for at in 1..rows.len() {
            if is_member(&rows[at]) && !english::mentions_a_total(&rows[at - 1][0]) {
                rows[at][0] = rows[at - 1][0].clone();
            }
        }
    }
}

fn without_empty_columns(rows: Vec<Row>) -> Vec<Row> {
    let used: BTreeSet<usize> = rows.iter().flat_map(|row| filled(row).map(|(column, _)| column)).collect();
    let narrowed =
        |mut row: Row| used.iter().map(|&at| row.get_mut(at).map(std::mem::take).unwrap_or_default()).collect();
    rows.into_iter().map(narrowed).collect()
}
