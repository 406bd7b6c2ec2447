//! The reply to a question that a query answers: the value, how it was computed, and what to know about its rows.

use std::collections::HashSet;

use ragwell_tables::{Kind, Table};

use super::query::{Measure, Operation, Query, Test};
use super::running::Outcome;
use super::showing;
use crate::english::tables::{telling, units};

/// `prose` is the text around the table, which may state its scale. The cells of the column `alias` are given beside
/// those that answer.
pub fn reply(table: &Table, query: &Query, outcome: &Outcome, alias: Option<usize>, prose: &str) -> String {
    let value = match (outcome, alias) {
        (Outcome::Cells { column, rows }, Some(alias)) => showing::with_aliases(table, rows, [*column, alias]),
        _ => showing::value(table, query, outcome),
    };
    let unit =
        unit(table, query, outcome, prose).filter(|unit| !value.contains(unit.as_str()) && !value.ends_with('%'));
    let is_one_amount = !value.contains(' ') && !value.starts_with('-');
    let value = match unit {
        Some(sign) if is_one_amount && ["$", "€", "£", "¥"].contains(&sign.as_str()) => format!("{sign}{value}"),
        Some(unit) if is_one_amount && unit == "%" => format!("{value}%"),
        Some(word) if is_one_amount && word.chars().all(char::is_alphabetic) => format!("{value} {word}"),
        Some(phrase) => format!("{value} ({phrase})"),
        None => value,
    };
    let mut sentences = vec![telling::how(table, query, outcome)];
    sentences.extend(remarks(table, query, outcome));
    format!("{}.\n{}", value.trim_end_matches('.'), sentences.join(" "))
}

fn unit(table: &Table, query: &Query, outcome: &Outcome, prose: &str) -> Option<String> {
    let keeps_unit = match query {
        Query::Combine { operation, .. } => {
            matches!(
                operation,
                Operation::Difference | Operation::Gap | Operation::Sum | Operation::Average | Operation::List
            )
        }
        Query::Groups { places, .. } => places.is_none(),
        _ => matches!(outcome, Outcome::Cells { .. } | Outcome::Number(_)),
    };
    let column = query.measures().first()?.column()?;
    let is_a_number = matches!(table.columns[column].kind, Kind::Number { .. });
    units::stated(table, column, prose).filter(|_| keeps_unit && is_a_number)
}

/// The rows that the answer rests on.
pub fn rows(query: &Query, outcome: &Outcome) -> Vec<usize> {
    let mut rows: Vec<usize> = match (query, outcome) {
        (_, Outcome::Cells { rows, .. }) => rows.clone(),
        (Query::Groups { .. }, Outcome::Named(named)) => named.iter().flat_map(|group| &group.rows).copied().collect(),
        (Query::Exists { subject, .. }, Outcome::Verdict(false)) => subject.rows.clone(),
        _ => query.selections().into_iter().flat_map(|selection| &selection.rows).copied().collect(),
    };
    let mut seen = HashSet::new();
    rows.retain(|row| seen.insert(*row));
    rows
}

fn remarks(table: &Table, query: &Query, outcome: &Outcome) -> Vec<String> {
    let rows = rows(query, outcome);
    if *outcome == Outcome::Verdict(false) {
        return Vec::new();
    }
    let mut remarks = Vec::from_iter(outcome.is_cut().then(telling::cut));
    if let Query::Measure {
        measure: Measure::Sum(column) | Measure::Average(column) | Measure::Median(column), ..
    } = query
    {
        let cells = &table.columns[*column];
        let count = rows.iter().filter(|&&row| cells.value(row).number.is_none()).count();
        remarks.extend((count > 0).then(|| telling::without_numbers(count, &cells.name)));
    }
    // "March" is every March that the table has.
    for condition in &query.selections()[0].conditions {
        if matches!(condition.test, Test::During(period) if period.from.is_some_and(|date| date.year.is_none())) {
            let years = || rows.iter().filter_map(|&row| table.columns[condition.column].value(row).date?.year);
            let span = years().min().zip(years().max()).filter(|(first, last)| first < last);
            remarks.extend(span.map(|(first, last)| telling::over_years(first, last)));
        }
    }
    let hidden = rows.iter().filter(|&&row| table.is_hidden(row)).count();
    remarks.extend((hidden > 0).then(|| telling::hidden(hidden, rows.len())));
    remarks
}
