//! Finds what in a table keeps a query's result from being trusted.

use std::collections::BTreeSet;

use ragwell_tables::{Amount, Doubt, Table};

use super::query::{Grouping, Measure, Query, Test};
use crate::english::tables::synonyms::names_a_currency;
use crate::english::tables::tokens::name_keys;

pub enum Ambiguity {
    /// A column's name, and why its cells may be misread.
    Cells(String, Doubt),
    /// A column's name, and two units or currencies that its numbers are in.
    Units(String, [String; 2]),
}

/// Whether a test looks at what a cell means, beyond its year.
fn reads_values(test: &Test) -> bool {
    match test {
        Test::Not(inner) => reads_values(inner),
        Test::Either(tests) => tests.iter().any(reads_values),
        Test::During(period) => {
            period.weekdays.is_some() || period.from.or(period.to).is_some_and(|date| date.month.is_some())
        }
        Test::Number(..) | Test::Between(..) | Test::Column(..) | Test::Row(..) => true,
        Test::Among { .. } | Test::Blank | Test::Position { .. } | Test::Under(_) | Test::Is(_) => false,
    }
}

pub fn find(table: &Table, query: &Query) -> Option<Ambiguity> {
    let doubt = |column: usize| {
        let column = &table.columns[column];
        Some(Ambiguity::Cells(column.name.clone(), column.doubt.clone()?))
    };
    for selection in query.selections() {
        let tested = selection.conditions.iter().filter(|condition| reads_values(&condition.test));
        let ranked = selection.pick.and_then(|pick| pick.by);
        let all_rows = || (0..table.len()).collect::<Vec<_>>();
        let mixed = || mixed_units(table, ranked.filter(|_| selection.conditions.is_empty())?, &all_rows());
        if let Some(found) = tested.map(|condition| condition.column).chain(ranked).find_map(doubt).or_else(mixed) {
            return Some(found);
        }
    }
    if let Query::Groups { by: Grouping::Month(column), .. } = query
        && let Some(found) = doubt(*column)
    {
        return Some(found);
    }
    if matches!(query, Query::Cells { .. }) {
        return None;
    }
    let mut measured = query.selections().into_iter().zip(query.measures());
    measured.find_map(|(selection, measure)| {
        let column = measure.column()?;
        let cells = &table.columns[column];
        let is_unclear =
            |&row: &usize| cells.has_dates() || Amount::of(cells.text(row)).is_some_and(|amount| amount.is_ambiguous());
        let unclear = doubt(column).filter(|_| selection.rows.iter().any(is_unclear));
        let is_grouped_by_currency =
            matches!(query, Query::Groups { by, places: None, .. } if is_currency(table, by.column()));
        unclear.or_else(|| {
            mixed_units(table, column, &selection.rows)
                .filter(|_| !is_grouped_by_currency && !matches!(measure, Measure::Cell(_)))
        })
    })
}

fn is_currency(table: &Table, column: usize) -> bool {
    names_a_currency(&name_keys(&table.columns[column].name))
}

fn mixed_units(table: &Table, column: usize, rows: &[usize]) -> Option<Ambiguity> {
    let cells = &table.columns[column];
    let spelled = cells.units(rows.iter().copied()).into_iter().map(|unit| format!("{}{}", unit.before, unit.after));
    // "1 day" and "2 days" have one unit.
    let mut units: BTreeSet<String> = spelled.map(|unit| unit.trim().trim_end_matches('s').into()).collect();
    let is_money = cells.values().iter().any(|value| value.number.is_some_and(|number| number.scale() > 0))
        || crate::english::tables::synonyms::names_money(&name_keys(&cells.name));
    if let Some(currencies) = (0..table.columns.len()).find(|&other| is_money && is_currency(table, other)) {
        let codes = rows.iter().map(|&row| table.columns[currencies].text(row)).filter(|code| !code.is_empty());
        units = Some(units).filter(|units| units.len() > 1).unwrap_or_else(|| codes.map(str::to_uppercase).collect());
    }
    Some(Ambiguity::Units(cells.name.clone(), [units.pop_first()?, units.pop_first()?]))
}
