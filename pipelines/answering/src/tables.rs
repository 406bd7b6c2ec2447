//! Tables in a passage, and the rows of a long one that bear on a question.

use std::collections::HashMap;
use std::iter::zip;

use ragwell_core::text::words;

use crate::text::stems;

/// A row counts for this share of its neighbour, since a question often asks what came before or after.
const NEIGHBOUR: f64 = 0.5;

pub fn is_row(line: &str) -> bool {
    line.starts_with('|')
}

pub fn has_rows(text: &str) -> bool {
    text.lines().any(is_row)
}

pub fn cells(row: &str) -> Vec<&str> {
    let inner = row.trim().strip_prefix('|').unwrap_or(row);
    inner.strip_suffix('|').unwrap_or(inner).split('|').map(str::trim).collect()
}

/// Each row of the text's tables, and how it reads with each cell after its column's name.
pub fn spelled_rows(text: &str) -> HashMap<&str, String> {
    let mut spelled = HashMap::new();
    for table in Table::all_in(text) {
        let columns = table.columns();
        let named = |(index, cell): (usize, &str)| match columns.get(index).filter(|name| !name.is_empty()) {
            Some(name) => format!("{name}: {cell}"),
            None => cell.to_string(),
        };
        for &row in table.data_rows() {
            let filled = cells(row).into_iter().enumerate().filter(|(_, cell)| !cell.is_empty());
            spelled.insert(row, filled.map(named).collect::<Vec<_>>().join("; ") + ".");
        }
    }
    spelled
}

pub struct Table<'a> {
    /// The header, and the rule under it.
    pub head: [&'a str; 2],
    pub rows: Vec<&'a str>,
}

impl<'a> Table<'a> {
    pub fn all_in(text: &'a str) -> Vec<Self> {
        let table = |lines: &[&'a str]| match lines {
            [header, rule, rows @ ..] if words(rule).is_empty() => {
                Some(Self { head: [header, rule], rows: rows.into() })
            }
            _ => None,
        };
        Vec::from_iter(text.lines().map(str::trim)).split(|line| !is_row(line)).filter_map(table).collect()
    }

    /// The table that is all of `text`, if there is one.
    pub fn whole(text: &'a str) -> Option<Self> {
        Self::all_in(text).pop().filter(|table| table.rows.len() + 2 == text.trim().lines().count())
    }

    /// Each column's name, from all of the header's rows.
    pub fn columns(&self) -> Vec<String> {
        let mut names: Vec<String> = cells(self.head[0]).into_iter().map(String::from).collect();
        for row in &self.rows[..self.rows.len() - self.data_rows().len()] {
            zip(&mut names, cells(row)).for_each(|(name, more)| *name = format!("{name} {more}").trim().into());
        }
        names
    }

    /// The rows after the header. Under a header without a first cell, rows without one go on with it.
    pub fn data_rows(&self) -> &[&'a str] {
        let lacks_first_cell = |row: &str| cells(row)[0].is_empty();
        let continued = self.rows.iter().take_while(|row| lacks_first_cell(self.head[0]) && lacks_first_cell(row));
        &self.rows[continued.count()..]
    }

    /// Two tables with its header and its order: the rows with the question's rarest words, as far as their `size`
    /// fits into `room`, and the others.
    pub fn parted(&self, question: &str, mut room: usize, size: impl Fn(&str) -> usize) -> [Self; 2] {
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
        [true, false].map(|kept| Self { head: self.head, rows: part(kept) })
    }

    pub fn text(&self) -> String {
        [&self.head[..], &self.rows].concat().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rows_that_a_question_names_are_kept_with_their_neighbours_and_none_is_lost() {
        let rows: String = (1990..2020).map(|year| format!("\n| {year} | Tern |")).collect();
        let text = format!("| Year | Vessel |\n| --- | --- |{rows}\n");
        let [kept, rest] = Table::whole(&text).unwrap().parted("Did Tern sail in 1990 and in 2010?", 5, |_| 1);
        let years = Vec::from_iter(kept.rows.iter().map(|row| &row[2..6]));
        assert_eq!((years, rest.rows.len()), (vec!["1990", "1991", "2009", "2010", "2011"], 25));
        assert!(rest.text().starts_with("| Year | Vessel |\n| --- | --- |\n| 1992 |"));
        assert!(Table::whole(&format!("The fleet:\n{text}")).is_none());
    }
}
