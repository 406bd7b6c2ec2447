//! A query's result as text, with its unit.

use ragwell_tables::{Amount, Column, Decimal, Kind, Table, Unit};

use super::query::{Filter, Measure, Operation, Query};
use super::running::{MAX_LISTED, Named, Outcome, dates_of};
use crate::english::remarks::{NO, YES};
use crate::english::tables::units::{DAYS, YEARS};

/// The rows whose numbers show a column's unit.
const UNIT_SAMPLE: usize = 200;

/// The items of an answer, without units, in a form in which two queries' answers can be compared.
pub fn gist(table: &Table, query: &Query, outcome: &Outcome) -> Vec<String> {
    let plain = |number: Decimal| rounded(number).normalize().to_string();
    match outcome {
        Outcome::Cells { column, rows } => {
            let cells = &table.columns[*column];
            let item = |&row: &usize| match Amount::of(cells.text(row))
                .filter(Amount::is_whole_cell)
                .and(cells.value(row).number)
            {
                Some(number) => number.normalize().to_string(),
                None => cells.text(row).into(),
            };
            rows.iter().map(item).collect()
        }
        Outcome::Number(number) => vec![plain(*number)],
        Outcome::Named(named) if shows_numbers(query) => named.iter().filter_map(|one| one.number.map(plain)).collect(),
        Outcome::Named(named) => named.iter().map(|one| one.name.clone()).collect(),
        Outcome::Verdict(holds) => vec![if *holds { YES } else { NO }.into()],
        Outcome::Nothing => Vec::new(),
    }
}

fn shows_numbers(query: &Query) -> bool {
    matches!(query, Query::Groups { places: None, .. } | Query::Combine { operation: Operation::List, .. })
}

/// The answer itself, without a full stop.
pub fn value(table: &Table, query: &Query, outcome: &Outcome) -> String {
    match outcome {
        Outcome::Cells { column, rows } => {
            listed(rows.iter().take(MAX_LISTED).map(|&row| cell(&table.columns[*column], row)).collect())
        }
        Outcome::Number(number) => result(table, query, *number),
        Outcome::Named(named) if shows_numbers(query) => with_numbers(table, query, named),
        Outcome::Named(named) => listed(named.iter().take(MAX_LISTED).map(|one| one.name.clone()).collect()),
        Outcome::Verdict(holds) => if *holds { YES } else { NO }.trim_end_matches('.').into(),
        Outcome::Nothing => String::new(),
    }
}

pub fn with_aliases(table: &Table, rows: &[usize], columns: [usize; 2]) -> String {
    let item = |&row: &usize| match columns.map(|column| table.columns[column].text(row)) {
        [own, ""] => own.into(),
        [own, alias] => format!("{own} ({alias})"),
    };
    listed(rows.iter().take(MAX_LISTED).map(item).collect())
}

fn listed(items: Vec<String>) -> String {
    items.join(if items.iter().any(|item| item.contains(", ")) { "; " } else { ", " })
}

pub fn with_numbers(table: &Table, query: &Query, named: &[Named]) -> String {
    let measures = query.measures();
    let is_filtered =
        matches!(query, Query::Combine { operation: Operation::Which(filter), .. } if *filter != Filter::All);
    let item = |(at, one): (usize, &Named)| {
        let measure = measures[if is_filtered { 0 } else { at.min(measures.len() - 1) }];
        Some(format!("{}: {}", one.name, measured(table, measure, &one.rows, one.number?)))
    };
    named.iter().take(MAX_LISTED).enumerate().filter_map(item).collect::<Vec<_>>().join("; ")
}

/// A cell as it is written, but for a number in brackets or in another country's spelling.
pub fn cell(column: &Column, row: usize) -> String {
    let text = column.text(row);
    let amount = Amount::of(text).filter(Amount::is_whole_cell);
    match (column.kind, amount, column.value(row).number) {
        (Kind::Number { decimal_mark }, Some(amount), Some(number))
            if decimal_mark == ',' || number.is_sign_negative() =>
        {
            with_unit(number, &amount.unit())
        }
        _ => text.into(),
    }
}

fn result(table: &Table, query: &Query, number: Decimal) -> String {
    let rows = &query.selections()[0].rows;
    match query {
        Query::Combine { operation: Operation::PercentChange | Operation::Share, .. } => {
            format!("{}%", grouped(rounded(number)))
        }
        Query::Combine { operation: Operation::Ratio | Operation::HowMany(_), .. } => grouped(rounded(number)),
        Query::Combine { operands, .. } if dates_of(table, operands).is_some() => format!("{number} {DAYS}"),
        Query::Combine { operation: Operation::Gap | Operation::Difference, operands }
            if is_in_years(table, operands[0].measure) =>
        {
            format!("{number} {YEARS}")
        }
        _ => measured(table, query.measures()[0], rows, number),
    }
}

fn is_in_years(table: &Table, measure: Measure) -> bool {
    measure.column().is_some_and(|column| table.columns[column].kind == Kind::Year)
}

/// A measure's number in its column's unit.
pub fn measured(table: &Table, measure: Measure, rows: &[usize], number: Decimal) -> String {
    let Some(column) = measure.column().map(|column| &table.columns[column]) else { return grouped(number) };
    let sample = || rows.iter().copied().take(UNIT_SAMPLE);
    match column.kind {
        Kind::Year => rounded(number).to_string(),
        Kind::Clock { padding } => {
            let fields = sample().map(|row| column.text(row).matches(':').count() + 1).max().unwrap_or(2);
            clock(number, if padding > 0 { 3 } else { fields })
        }
        _ => {
            let is_exact = !matches!(measure, Measure::Average(_)) && number.scale() <= 6;
            with_unit(
                if is_exact { number } else { rounded(number) },
                &column.units(sample()).pop_first().unwrap_or_default(),
            )
        }
    }
}

fn rounded(number: Decimal) -> Decimal {
    let is_small = number.abs() < Decimal::new(5, 2) && number.scale() > 2;
    let away = ragwell_tables::RoundingStrategy::MidpointAwayFromZero;
    if is_small { number.round_sf(2).unwrap_or(number) } else { number.round_dp_with_strategy(2, away) }
}

fn with_unit(number: Decimal, unit: &Unit) -> String {
    let sign = if number.is_sign_negative() && !number.is_zero() { "-" } else { "" };
    format!("{sign}{}{}{}", unit.before, grouped(number.abs()), unit.after)
}

pub fn grouped(number: Decimal) -> String {
    let mut text = number.to_string();
    let first_digit = usize::from(text.starts_with('-'));
    let mut at = text.find('.').unwrap_or(text.len());
    while at > first_digit + 3 {
        at -= 3;
        text.insert(at, ',');
    }
    text
}

fn clock(number: Decimal, fields: usize) -> String {
    let sixty = Decimal::from(60);
    let mut left = rounded(number).abs();
    let mut parts = Vec::new();
    for _ in 1..fields {
        let field = left % sixty;
        parts.push(format!("{}{field}", if field < Decimal::TEN { "0" } else { "" }));
        left = (left / sixty).trunc();
    }
    parts.push(format!("{}{left}", if number.is_sign_negative() { "-" } else { "" }));
    parts.reverse();
    parts.join(":")
}
