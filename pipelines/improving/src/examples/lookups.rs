//! Questions about a table. Each names a row and a column, so its answer is read off the cell and needs no reader.

use std::iter::zip;

use ragwell_answering::english::writing::{cell_questions, row_question};
use ragwell_answering::tables::Table;
use ragwell_core::Random;
use ragwell_core::text::{holds_phrase, words};
use rand::seq::IndexedRandom;

const MAX_CELL_WORDS: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub struct Lookup {
    pub question: String,
    pub answer: String,
    /// The cross-modal mark, from 0 to 10: how well the question's words single out its row.
    pub cross_modal: f64,
}

pub fn has_questions(passage: &str, row: &str) -> bool {
    !about(passage, row, 1, &mut ragwell_core::random(0, "", 0)).is_empty()
}

/// At most `count` questions about a row of a table in the passage.
pub fn about(passage: &str, row: &str, count: usize, random: &mut Random) -> Vec<Lookup> {
    all(passage, row, random).unwrap_or_default().sample(random, count).cloned().collect()
}

/// Every question about `row` that has a single answer in its table.
fn all(passage: &str, row: &str, random: &mut Random) -> Option<Vec<Lookup>> {
    let table = Table::all_in(passage).into_iter().find(|table| table.rows.contains(&row))?;
    let header = &table.layout.header;
    let rows = &table.layout.rows;
    let (_, own) = table.data_rows().find(|(line, _)| *line == row)?;
    let columns = usable_columns(header, own);
    let is_unique = |column: usize| rows.iter().filter(|row| row.get(column) == own.get(column)).count() == 1;
    let key = columns.iter().copied().find(|&column| is_unique(column))?;
    let subject =
        if own[key].contains(char::is_alphabetic) { own[key].clone() } else { format!("{} {}", header[key], own[key]) };
    let lookup = |question: String, given: usize, asked: usize| {
        let matching = table.rows.iter().filter(|row| holds_phrase(row, &own[given])).count();
        Lookup { question, answer: own[asked].clone(), cross_modal: 10.0 / matching.max(1) as f64 }
    };

    let mut lookups = Vec::new();
    for column in columns.into_iter().filter(|&column| column != key && own[column] != own[key]) {
        let wordings = cell_questions(&header[column], &subject);
        lookups.push(lookup(wordings.choose(random)?.clone(), key, column));
        if is_unique(column) {
            lookups.push(lookup(row_question(&header[key], &header[column], &own[column]), column, key));
        }
    }
    Some(lookups)
}

/// The columns that have a short name of their own, and a short cell in this row.
fn usable_columns(header: &[String], row: &[String]) -> Vec<usize> {
    let is_short = |text: &str| (1..=MAX_CELL_WORDS).contains(&words(text).len());
    let mut columns = Vec::new();
    for (column, (name, cell)) in zip(header, row).enumerate() {
        let is_named_once = header.iter().filter(|other| *other == name).count() == 1;
        if is_named_once && name.contains(char::is_alphabetic) && is_short(name) && is_short(cell) {
            columns.push(column);
        }
    }
    columns
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLEET: &str = "The fleet:\n\n| Class | Vessel | Seats |\n| --- | --- | --- |\n| A | Tern | 40 |\n\
        | A | Tern \\| II | 40 |\n| B | Skua | 90 |\n| A |  | 40 |";

    #[test]
    fn a_question_names_a_cell_that_only_its_row_has() {
        let asked = |row| {
            let mut lookups = about(FLEET, row, 9, &mut ragwell_core::random(0, "", 0));
            lookups.sort_by(|a, b| a.answer.cmp(&b.answer));
            lookups
        };
        let tern = asked("| A | Tern | 40 |");
        assert_eq!(Vec::from_iter(tern.iter().map(|one| (&*one.answer, one.cross_modal))), [("40", 5.0), ("A", 5.0)]);
        assert!(["Tern", "Seats"].iter().all(|word| tern[0].question.contains(word)));
        assert!(asked("| A | Tern \\| II | 40 |").iter().all(|one| one.question.contains("Tern | II")));
        let reversed =
            Lookup { question: "Which Class has the Seats 90?".into(), answer: "B".into(), cross_modal: 10.0 };
        assert!(asked("| B | Skua | 90 |").contains(&reversed));
        let barren = ["| Class | Vessel | Seats |", "| --- | --- | --- |", "| A |  | 40 |"];
        assert_eq!(barren.map(|row| has_questions(FLEET, row)), [false; 3]);
    }
}
