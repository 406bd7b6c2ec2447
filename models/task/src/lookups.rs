//! Questions about a table. Each names a row and a column, so its answer is read off the cell and needs no reader.

use std::iter::zip;

use rand::seq::IndexedRandom;

use crate::Random;
use crate::tables::Table;
use crate::text::{holds_phrase, words};

const MAX_CELL_WORDS: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub struct Lookup {
    pub question: String,
    pub answer: String,
    /// The cross-modal mark, from 0 to 10: how well the question's words single out its row.
    pub cross_modal: f64,
}

fn cells(row: &str) -> Vec<String> {
    let inner = row.trim().trim_start_matches('|').trim_end_matches('|').replace("\\|", "\0");
    inner.split('|').map(|cell| cell.trim().replace('\0', "|")).collect()
}

/// Every question about `row` that has a single answer in its table.
fn all(passage: &str, row: &str, random: &mut Random) -> Option<Vec<Lookup>> {
    let Table { head: [header, _], rows } =
        Table::all_in(passage).into_iter().find(|table| table.rows.contains(&row))?;
    let (header, own, table) = (cells(header), cells(row), Vec::from_iter(rows.iter().map(|row| cells(row))));
    let is_usable = |(name, cell): (&String, &String)| {
        name.contains(char::is_alphabetic)
            && [name, cell].iter().all(|one| (1..=MAX_CELL_WORDS).contains(&words(one).len()))
    };
    let is_named_once = |column: usize| header.iter().filter(|name| **name == header[column]).count() == 1;
    let usable = zip(&header, &own).map(is_usable).enumerate();
    let usable = Vec::from_iter(usable.filter_map(|(column, is)| (is && is_named_once(column)).then_some(column)));
    let is_single = |column: &usize| table.iter().filter(|row| row.get(*column) == own.get(*column)).count() == 1;
    let key = usable.iter().copied().find(is_single)?;
    let lookup = |question, given: usize, asked: usize| {
        let matching = rows.iter().filter(|row| holds_phrase(row, &own[given])).count();
        Lookup { question, answer: own[asked].clone(), cross_modal: 10.0 / matching.max(1) as f64 }
    };
    let subject =
        if own[key].contains(char::is_alphabetic) { own[key].clone() } else { format!("{} {}", header[key], own[key]) };
    let mut lookups = Vec::new();
    for column in usable.into_iter().filter(|&column| column != key && own[column] != own[key]) {
        let (name, value) = (&header[column], &own[column]);
        let wordings = [
            format!("What is the {name} of {subject}?"),
            format!("What {name} does {subject} have?"),
            format!("For {subject}, what is the {name}?"),
        ];
        lookups.push(lookup(wordings.choose(random)?.clone(), key, column));
        lookups.extend(
            is_single(&column).then(|| lookup(format!("Which {} has the {name} {value}?", header[key]), column, key)),
        );
    }
    Some(lookups)
}

pub fn has_questions(passage: &str, row: &str) -> bool {
    !about(passage, row, 1, &mut crate::random(0, "", 0)).is_empty()
}

/// At most `count`.
pub fn about(passage: &str, row: &str, count: usize, random: &mut Random) -> Vec<Lookup> {
    all(passage, row, random).unwrap_or_default().sample(random, count).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLEET: &str = "The fleet:\n\n| Class | Vessel | Seats |\n| --- | --- | --- |\n| A | Tern | 40 |\n\
        | A | Tern \\| II | 40 |\n| B | Skua | 90 |\n| A |  | 40 |";

    #[test]
    fn a_question_names_a_cell_that_only_its_row_has() {
        let asked = |row| {
            let mut lookups = about(FLEET, row, 9, &mut crate::random(0, "", 0));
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
