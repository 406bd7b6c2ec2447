//! Tables in a passage, and the rows of a long one that bear on a question.

use std::collections::HashMap;
use std::iter::zip;
use std::path::Path;

use ragwell_tables::{Layout, Row, markdown};

use crate::text::{is_row, stems};

/// A row counts for this share of its neighbour, since a question often asks what came before or after.
const NEIGHBOUR: f64 = 0.5;

pub fn has_rows(text: &str) -> bool {
    text.lines().any(is_row)
}

/// What a table is called: its file's name, and the headings above it.
pub fn name_of(source: &str, headings: &str) -> String {
    let file = Path::new(source).file_stem().unwrap_or_default().to_string_lossy();
    format!("{} {headings}", file.replace('_', " "))
}

/// The lines of a text that are no part of a table.
pub fn prose_of(text: &str, table: &ragwell_tables::Table) -> String {
    let names = || table.columns.iter().map(|column| column.name.as_str()).filter(|name| !name.is_empty());
    // A wide table's rows are spelled out with their columns' names.
    let is_spelled = |line: &str| {
        names().any(|name| line.contains(&format!("; {name}: ")) || line.starts_with(&format!("{name}; ")))
    };
    let is_prose = |line: &&str| !is_row(line) && !is_spelled(line) && !table.notes.iter().any(|note| note == line);
    text.lines().filter(is_prose).collect::<Vec<_>>().join("\n")
}

/// Each row of the text's tables, and how it reads with each cell after its column's name.
pub fn spelled_rows(text: &str) -> HashMap<&str, String> {
    let mut spelled = HashMap::new();
    for table in Table::all_in(text) {
        let named =
            |(name, cell): (&String, &String)| if name.is_empty() { cell.clone() } else { format!("{name}: {cell}") };
        for (line, cells) in table.data_rows() {
            let filled = zip(&table.layout.header, cells).filter(|(_, cell)| !cell.is_empty());
            spelled.insert(line, filled.map(named).collect::<Vec<_>>().join("; ") + ".");
        }
    }
    spelled
}

/// A table as a passage shows it.
pub struct Table<'a> {
    /// The header, and the rule under it.
    pub head: &'a str,
    /// The lines below the rule.
    pub rows: Vec<&'a str>,
    pub layout: Layout,
    lines: Vec<&'a str>,
}

impl<'a> Table<'a> {
    pub fn all_in(text: &'a str) -> Vec<Self> {
        let table = |found: markdown::Found<'a>| Self {
            head: text[found.spans[0].start..found.spans[1].start].trim_end(),
            rows: found.lines[1..].into(),
            layout: found.layout(),
            lines: found.lines,
        };
        markdown::find(text).into_iter().map(table).collect()
    }

    /// The table that is all of `text`, if there is one.
    pub fn whole(text: &'a str) -> Option<Self> {
        Self::all_in(text).pop().filter(|table| table.rows.len() + 2 == text.trim().lines().count())
    }

    /// Each row below the header, as its line and its cells.
    pub fn data_rows(&self) -> impl Iterator<Item = (&'a str, &Row)> {
        self.layout.origins.iter().map(|&line| self.lines[line]).zip(&self.layout.rows)
    }

    /// The rows in two lists, in their order: those with the question's rarest words, as far as their `size`
    /// fits into `room`, and the others.
    pub fn parted(&self, question: &str, mut room: usize, size: impl Fn(&str) -> usize) -> [Vec<&'a str>; 2] {
        let rows: Vec<_> = self.rows.iter().map(|row| stems(row)).collect();
        let mut asked = Vec::from_iter(stems(question));
        // Sums in another order could break a tie another way.
        asked.sort();
        let mut scores = vec![0.0; rows.len()];
        for word in &asked {
            let holders = Vec::from_iter((0..rows.len()).filter(|&row| rows[row].contains(word)));
            let rarity = ((rows.len() as f64 + 1.0) / (holders.len() as f64 + 0.5)).ln();
            holders.into_iter().for_each(|row| scores[row] += rarity);
        }
        let downwards = (1..rows.len()).map(|row| (row - 1, row));
        let upwards = (1..rows.len()).rev().map(|row| (row, row - 1));
        for (from, to) in downwards.chain(upwards) {
            scores[to] = f64::max(scores[to], NEIGHBOUR * scores[from]);
        }
        let mut are_kept = vec![false; rows.len()];
        let mut order = Vec::from_iter(0..rows.len());
        order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        for row in order {
            let Some(left) = room.checked_sub(size(self.rows[row])) else { break };
            room = left;
            are_kept[row] = true;
        }
        let part = |kept| zip(&self.rows, &are_kept).filter(|(_, is)| **is == kept).map(|(row, _)| *row).collect();
        [true, false].map(part)
    }

    /// These rows under its header.
    pub fn with_rows(&self, rows: &[&str]) -> String {
        [&[self.head], rows].concat().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rows_that_a_question_names_are_kept_with_their_neighbours_and_none_is_lost() {
        let rows: String = (1990..2020).map(|year| format!("\n| {year} | Tern |")).collect();
        let text = format!("| Year | Vessel |\n| --- | --- |{rows}\n");
        let table = Table::whole(&text).unwrap();
        let [kept, rest] = table.parted("Did Tern sail in 1990 and in 2010?", 5, |_| 1);
        let years = Vec::from_iter(kept.iter().map(|row| &row[2..6]));
        assert_eq!((years, rest.len()), (vec!["1990", "1991", "2009", "2010", "2011"], 25));
        assert!(table.with_rows(&rest).starts_with("| Year | Vessel |\n| --- | --- |\n| 1992 |"));
        assert!(Table::whole(&format!("The fleet:\n{text}")).is_none());
    }
}
