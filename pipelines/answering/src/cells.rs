//! Whether a value stands in the row and the column that a question asks for.

use std::collections::{BTreeSet, HashMap, HashSet};

use ragwell_core::Passage;

use crate::citations::Place;
use crate::english::computing::{asks_how_many, is_a_quantity};
use crate::tables::Table;
use crate::text::{keys, share};

/// A row that fits the question less well than this, beside the best one, is another row.
const SAME_ROW: f64 = 0.75;
/// One that fits less well than this is not shown to the model.
const LIKELY_ROW: f64 = 0.5;

/// How a value's cell fits a question. Each fit is a share of the best that any row or column has.
pub struct Cell<'a> {
    pub place: Place<'a>,
    pub row_fit: f64,
    pub column_fit: f64,
    /// Whether the question's words point to any row at all.
    pub is_row_named: bool,
    /// Whether another row fits as well and has another value.
    pub is_ambiguous: bool,
    /// Whether the question counts things, and the cell does not hold their number.
    pub is_miscounted: bool,
}

impl Cell<'_> {
    /// Whether the question plainly means another row or another column.
    pub fn is_misplaced(&self) -> bool {
        self.row_fit < SAME_ROW || self.column_fit == 0.0
    }
}

struct Row<'a> {
    place: Place<'a>,
    columns: Vec<String>,
    texts: Vec<String>,
    cells: Vec<HashSet<String>>,
}

/// The best-fitting cell that `value` names, among the rows of these passages; `None` if no cell has it.
pub fn find<'a>(question: &str, value: &str, passages: &[&'a Passage]) -> Option<Cell<'a>> {
    let rows = rows_of(passages);
    let asked = keys(question);
    let said = keys(value);
    let news = &said - &asked;
    let scores = row_scores(&rows, &asked);
    let best_row = scores.iter().copied().fold(0.0, f64::max);
    let mut best: Option<Cell> = None;
    for (row, score) in rows.iter().zip(&scores) {
        // The column that picked the row is not the one that is asked for.
        let column_score = |at: usize| {
            let is_key = row.cells.get(at).is_some_and(|cell| !cell.is_empty() && cell.is_subset(&asked));
            if is_key { 0 } else { row.columns.get(at).map_or(0, |name| keys(name).intersection(&asked).count()) }
        };
        let best_column = (0..row.cells.len()).map(column_score).max().unwrap_or(0);
        for (at, cell) in row.cells.iter().enumerate() {
            let is_named = cell.is_subset(&said) || (!news.is_empty() && news.is_subset(cell));
            if cell.is_empty() || cell.is_subset(&asked) || !is_named {
                continue;
            }
            let ties = rows.iter().zip(&scores).filter(|(_, other)| (*other - score).abs() < 1e-9);
            let is_stated = column_score(at) > 0 || row.columns.get(at).is_some_and(|name| is_a_quantity(name));
            let is_ambiguous = ties
                .into_iter()
                .any(|(other, _)| other.cells.get(at).is_some_and(|value| !value.is_subset(&said) && value != cell));
            let found = Cell {
                place: row.place,
                row_fit: if best_row > 0.0 { score / best_row } else { f64::from(rows.len() == 1) },
                column_fit: if best_column > 0 { column_score(at) as f64 / best_column as f64 } else { 0.5 },
                is_miscounted: asks_how_many(question) && (is_ambiguous || !is_stated),
                is_row_named: best_row > 0.0,
                is_ambiguous,
            };
            if best.as_ref().is_none_or(|best| (found.row_fit, found.column_fit) > (best.row_fit, best.column_fit)) {
                best = Some(found);
            }
        }
    }
    best
}

/// The rows that the question's words point to, best first.
pub fn likeliest_rows<'a>(question: &str, passages: &[&'a Passage], limit: usize) -> Vec<&'a str> {
    let rows = rows_of(passages);
    let mut scored: Vec<(f64, &Row)> = row_scores(&rows, &keys(question)).into_iter().zip(&rows).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = scored.first().map_or(0.0, |(best, _)| LIKELY_ROW * best);
    scored.iter().take(limit).filter(|(score, _)| *score >= least).map(|(_, row)| row.place.quote).collect()
}

/// A row with its columns' names. Where the question names columns, only those and the cells that pick the row stay.
pub fn narrowed_row(question: &str, passage: &Passage, quote: &str) -> Option<String> {
    let row = rows_of(&[passage]).into_iter().find(|row| row.place.quote == quote)?;
    let asked = keys(question);
    let name = |at: usize| row.columns.get(at).map_or("", String::as_str);
    let is_key = |at: usize| at == 0 || !row.cells[at].is_disjoint(&asked);
    let is_asked = |at: usize| !keys(name(at)).is_disjoint(&asked);
    let names_a_column = (0..row.cells.len()).any(|at| is_asked(at) && !is_key(at) && !row.cells[at].is_empty());
    let is_kept = |&(at, cell): &(usize, &str)| !cell.is_empty() && (!names_a_column || is_key(at) || is_asked(at));
    let named =
        |(at, cell): (usize, &str)| if name(at).is_empty() { cell.into() } else { format!("{}: {cell}", name(at)) };
    Some(
        row.texts.iter().map(String::as_str).enumerate().filter(is_kept).map(named).collect::<Vec<_>>().join("; ")
            + ".",
    )
}

fn row_scores(rows: &[Row], asked: &HashSet<String>) -> Vec<f64> {
    let rarity_of = |key: &String| {
        let holders = rows.iter().filter(|row| row.cells.iter().any(|cell| cell.contains(key))).count();
        ((rows.len() + 1) as f64 / holders.max(1) as f64).ln()
    };
    let rarities: HashMap<&String, f64> = asked.iter().map(|key| (key, rarity_of(key))).collect();
    // A cell that the question names whole counts for more than one with which it shares a word.
    let cell_score = |cell: &HashSet<String>| {
        let matched: BTreeSet<&String> = cell.intersection(asked).collect();
        matched.into_iter().map(|key| rarities[key]).sum::<f64>() * share(cell, asked)
    };
    let row_score = |row: &Row| row.cells.iter().map(cell_score).sum::<f64>();
    rows.iter().map(row_score).collect()
}

fn rows_of<'a>(passages: &[&'a Passage]) -> Vec<Row<'a>> {
    let mut rows = Vec::new();
    let mut seen = HashSet::new();
    for passage in passages {
        for table in Table::all_in(&passage.text) {
            for (quote, texts) in table.data_rows().filter(|(quote, _)| seen.insert(*quote)) {
                let cells = texts.iter().map(|text| keys(text)).collect();
                rows.push(Row {
                    place: Place { passage, quote },
                    columns: table.layout.header.clone(),
                    texts: texts.clone(),
                    cells,
                });
            }
        }
    }
    rows
}
