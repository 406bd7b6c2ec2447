//! Collects the queries that a question may mean, each run and with its features.

use ragwell_tables::Kind;

use super::features::{Bundle, bucket};
use super::query::{Operation, Query, Test};
use super::reading::Reading;
use super::running::{Outcome, run};
use crate::english::tables::tokens::{Mask, indices, name_keys};

/// The most queries that are run on one table.
const MAX_CANDIDATES: usize = 6_000;

pub struct Candidate {
    pub query: Query,
    pub outcome: Outcome,
    pub bundles: Vec<Bundle>,
}

pub struct Candidates<'a> {
    pub reading: &'a Reading<'a>,
    pub all: Vec<Candidate>,
}

impl Candidates<'_> {
    /// `form` names the query's sort for the ranker, and `used` are the tokens that it accounts for.
    pub fn add(&mut self, form: &str, query: Query, used: Mask, mut bundles: Vec<Bundle>) {
        let reading = self.reading;
        if reading.binding & !used != 0 || self.all.len() >= MAX_CANDIDATES {
            return;
        }
        let Some(outcome) = run(reading.table, &query) else { return };
        let unused: Vec<Bundle> = indices(!used).filter_map(|at| *reading.described.unused.get(at)?).collect();
        bundles.push(reading.plain(&format!("unused={}", bucket(unused.len()))));
        bundles.extend(unused);
        if reading.described.suspects & !used != 0 {
            let tests = query.selections()[0].conditions.iter().filter(|one| !matches!(one.test, Test::Is(_))).count();
            bundles.push(reading.plain(&format!("suspect {} conditions={}", reading.described.setting, tests.min(2))));
            bundles.push(reading.plain(&format!("suspect {form}")));
        }
        bundles.push(reading.described.common);
        bundles.push(reading.by_words(form));
        bundles.push(reading.by_outline(&format!("{form} gives {}", self.sort_of(&query, &outcome))));
        if let Some(text) = self.single_text(&query, &outcome) {
            let keys = name_keys(text);
            let is_asked =
                !keys.is_empty() && keys.iter().all(|key| reading.tokens.iter().any(|token| token.key == *key));
            bundles.push(reading.by_outline(&format!("repeats the question={is_asked}")));
        }
        self.all.push(Candidate { query, outcome, bundles });
    }

    fn sort_of(&self, query: &Query, outcome: &Outcome) -> String {
        match (query, outcome) {
            (_, Outcome::Cells { rows, column }) => {
                let are_numbers = matches!(self.reading.table.columns[*column].kind, Kind::Number { .. });
                format!("{} of {} numbers={are_numbers}", bucket(rows.len()), query.selections()[0].rows.len().min(2))
            }
            (_, Outcome::Named(named)) => bucket(named.len()).to_string(),
            (Query::Measure { selection, .. }, _) => format!("from {}", selection.rows.len().min(3)),
            (_, Outcome::Number(number)) if number.is_zero() => "zero".into(),
            (_, Outcome::Number(number)) if number.is_sign_negative() => "negative".into(),
            (Query::Combine { operation: Operation::Share, .. }, Outcome::Number(number)) if *number > 100.into() => {
                "over all".into()
            }
            (_, Outcome::Verdict(holds)) => holds.to_string(),
            _ => String::new(),
        }
    }

    fn single_text<'a>(&'a self, query: &Query, outcome: &'a Outcome) -> Option<&'a str> {
        match outcome {
            Outcome::Cells { column, rows } if rows.len() == 1 => {
                Some(self.reading.table.columns[*column].text(rows[0]))
            }
            Outcome::Named(named) if named.len() == 1 && matches!(query, Query::Groups { .. }) => Some(&named[0].name),
            _ => None,
        }
    }
}
