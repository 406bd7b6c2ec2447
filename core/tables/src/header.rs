//! Finds a table's real header under its titles and notes, and joins a header of several rows.

use crate::Row;
use crate::amount::Amount;
use crate::date::{Date, DayOrder};
use crate::english;

const MAX_HEADER_ROWS: usize = 4;
/// The rows from the top that show how wide a table is, and which of its columns hold numbers.
const SAMPLE: usize = 40;
const NAMING_YEARS: std::ops::RangeInclusive<i16> = 1900..=2060;
const MAX_YEARS_APART: i16 = 15;

pub struct Header {
    pub notes: Vec<String>,
    /// One for each column. All are empty if the table has no header.
    pub names: Row,
    /// The rows that the notes and the names took.
    pub height: usize,
}

pub fn filled(row: &Row) -> impl Iterator<Item = (usize, &String)> {
    row.iter().enumerate().filter(|(_, cell)| !cell.is_empty())
}

/// A number that would be no column's name, as a year or "1 year" may be.
pub fn is_figure(cell: &str) -> bool {
    let is_bare =
        |amount: &Amount| !amount.unit().after.contains(char::is_alphabetic) && !cell.ends_with(char::is_alphabetic);
    Amount::of(cell)
        .is_some_and(|amount| amount.is_whole_cell() && !amount.is_year() && !amount.is_padded() && is_bare(&amount))
}

/// Whether a row has numbers that are data. Years name columns only where several run along the row, or it has no label.
pub fn has_figures(row: &Row) -> bool {
    let year = |cell: &String| Amount::of(cell).filter(Amount::is_year).and(cell.parse::<i16>().ok());
    let years: Vec<i16> = row.iter().skip(1).filter_map(year).collect();
    let span = years.iter().max().zip(years.iter().min()).map_or(0, |(last, first)| last - first);
    let are_names = years.iter().all(|year| NAMING_YEARS.contains(year))
        && (row[0].is_empty() || (1..=MAX_YEARS_APART).contains(&span));
    row.iter().any(|cell| is_figure(cell)) || !(years.is_empty() || are_names)
}

pub fn is_value(cell: &str) -> bool {
    is_figure(cell) || is_date(cell)
}

pub fn is_date(cell: &str) -> bool {
    Date::parse(cell, DayOrder::DayFirst).is_some_and(|date| date.day.is_some() && date.year.is_some())
}

/// The rows are of one length, and none is empty.
pub fn find(rows: &[Row]) -> Header {
    let width = rows.first().map_or(0, Vec::len);
    let sample = &rows[..rows.len().min(SAMPLE)];
    let widest = sample.iter().map(|row| filled(row).count()).max().unwrap_or(0);
    let top = (0..sample.len()).take_while(|&at| is_note(&sample[at..], widest)).count();
    let mut notes: Vec<String> = rows[..top].iter().map(as_line).collect();
    let rest = &sample[top..];
    let numeric: Vec<usize> = (0..width).filter(|&column| holds_figures(rest, column)).collect();
    if rest.first().is_none_or(|first| is_data(first, &numeric)) {
        return Header { notes, names: vec![String::new(); width], height: top };
    }
    let most = MAX_HEADER_ROWS.min(rest.len() - 1);
    let height = 1 + (1..most).take_while(|&at| goes_on(&rest[at - 1], &rest[at], &numeric)).count();
    let names = joined(&rest[..height], &mut notes);
    Header { notes, names, height: top + height }
}

fn as_line(row: &Row) -> String {
    filled(row).map(|(_, cell)| cell.as_str()).collect::<Vec<_>>().join(" ")
}

/// Whether the first of these rows is a title, or a note such as "Exported: 2026-03-12".
fn is_note(rows: &[Row], widest: usize) -> bool {
    let count = filled(&rows[0]).count();
    let opens_the_row = rows[0][..count].iter().all(|cell| !cell.is_empty());
    if count == 1 {
        // A header such as ",price" has one name too, but not in the first column.
        return widest > 1 && (opens_the_row || widest > 2);
    }
    let is_followed_by_names =
        rows.get(1).is_some_and(|next| filled(next).count() >= count && !has_figures(next) && !next[0].ends_with(':'));
    if count == 2 && rows[0][0].ends_with(':') && is_figure(&rows[0][1]) && is_followed_by_names {
        return true;
    }
    let is_header = |row: &Row| filled(row).count() > count && !has_figures(row);
    let next_wider = rows[1..].iter().take(8).find(|row| filled(row).count() > count);
    let is_labelled = opens_the_row && count == 2 && (rows[0][0].ends_with(':') || is_date(&rows[0][1]));
    let is_above_header =
        next_wider.is_some_and(|row| is_header(row) && (is_labelled || !row.iter().any(|cell| is_date(cell))));
    opens_the_row && is_above_header && (is_labelled || 2 * count <= widest)
}

fn holds_figures(rows: &[Row], column: usize) -> bool {
    let cells = rows.iter().skip(1).map(|row| &row[column]).filter(|cell| !english::is_placeholder(cell));
    let (figures, others): (Vec<_>, Vec<_>) = cells.partition(|cell| is_figure(cell));
    !figures.is_empty() && 2 * figures.len() >= others.len()
}

/// Small whole numbers may be the names of rounds, weeks or sizes.
fn is_data(row: &Row, numeric: &[usize]) -> bool {
    let is_name = |cell: &str| !is_figure(cell) || (numeric.len() > 2 && cell.len() <= 2);
    !numeric.is_empty() && !numeric.iter().any(|&column| is_name(&row[column]))
}

/// Whether `row` belongs to the header that `above` is in.
fn goes_on(above: &Row, row: &Row, numeric: &[usize]) -> bool {
    let names_numbers = numeric
        .iter()
        .any(|&column| !english::is_placeholder(&row[column]) || row[column].contains(['%', '$', '£', '€']));
    let has_gaps = above[1..].iter().any(String::is_empty) || above.windows(2).any(|pair| pair[0] == pair[1]);
    let is_full = filled(row).count() > filled(above).count()
        && !row.iter().any(|cell| is_date(cell) || Amount::of(cell).is_some());
    let starts_blank = row[0].is_empty() || above[0].is_empty() || row[0] == above[0];
    !has_figures(row)
        && ((names_numbers && (has_gaps || starts_blank))
            || (numeric.is_empty() && is_full && 2 * filled(above).count() <= row.len() + 1))
}

/// A name that stands over all columns says nothing about one of them, and becomes a note.
fn joined(rows: &[Row], notes: &mut Vec<String>) -> Row {
    let mut names = vec![String::new(); rows[0].len()];
    for (index, row) in rows.iter().enumerate() {
        let is_last = index + 1 == rows.len();
        let mut cells = row.clone();
        let is_alone = filled(row).filter(|(column, _)| *column > 0).count() == 1 && row.len() > 2;
        let is_remark = index > 0 && row[0].is_empty() && row.iter().any(|cell| cell.starts_with('('));
        if is_alone && (is_remark || (!is_last && !repeats(&rows[index + 1]))) {
            notes.push(as_line(row));
            continue;
        }
        if !is_last && row.len() > 1 {
            spread(&mut cells[1..], &rows[index + 1][1..]);
        }
        for (name, cell) in names.iter_mut().zip(cells).filter(|(name, cell)| !name.ends_with(cell.as_str())) {
            *name = format!("{name} {cell}").trim().into();
        }
    }
    names
}

fn repeats(row: &Row) -> bool {
    filled(row).any(|(column, cell)| row[..column].contains(cell))
}

/// Gives each name to all the columns that it spans. It stands at their start, or anywhere within equal groups.
fn spread(cells: &mut [String], below: &[String]) {
    let is_filled = |cell: &&String| !cell.is_empty();
    let count = cells.iter().filter(is_filled).count();
    // Names side by side are the upper halves of names that were wrapped.
    if count > 2 && cells.windows(count).any(|run| run.iter().all(|cell| !cell.is_empty())) {
        return;
    }
    let first = below.iter().position(|cell| !cell.is_empty()).unwrap_or(0);
    let size = (cells.len() - first) / count.max(1);
    let is_grouped = size > 1
        && size * count == cells.len() - first
        && cells[first..].chunks(size).all(|group| group.iter().filter(is_filled).count() == 1);
    if is_grouped {
        for group in cells[first..].chunks_mut(size) {
            let name = group.concat();
            group.fill(name);
        }
    }
    for column in 1..cells.len() {
        if cells[column].is_empty() && !below[column].is_empty() {
            cells[column] = cells[column - 1].clone();
        }
    }
}
