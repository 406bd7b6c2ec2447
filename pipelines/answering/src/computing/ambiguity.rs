//! Finds what in a table keeps a query's result from being trusted.

use std::collections::BTreeSet;

use ragwell_tables::{Amount, Doubt, Role, Table};

use super::filtering::passing;
use super::query::{Grouping, Measure, Operation, Query, Test};
use crate::english::tables::synonyms::{names_a_currency, names_money};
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
        for column in tested.map(|condition| condition.column).chain(selection.pick.and_then(|pick| pick.by)) {
            let others = selection.conditions.iter().filter(|condition| condition.column != column);
            let passes: Vec<Vec<bool>> = others.map(|condition| passing(table, condition)).collect();
            let compared: Vec<usize> = (0..table.len())
                .filter(|&row| table.roles[row] == Role::Data && passes.iter().all(|passes| passes[row]))
                .collect();
            if let Some(found) = doubt(column).or_else(|| mixed_units(table, column, &compared)) {
                return Some(found);
            }
        }
    }
    if let Query::Groups { by: Grouping::Month(column), .. } = query
        && let Some(found) = doubt(*column)
    {
        return Some(found);
    }
    if matches!(query, Query::Cells { .. } | Query::Combine { operation: Operation::List, .. }) {
        return None;
    }
    let rows: Vec<usize> = query.selections().into_iter().flat_map(|selection| &selection.rows).copied().collect();
    let is_by_currency = matches!(query, Query::Groups { by, places: None, .. } if is_currency(table, by.column()));
    // A report's column has a unit for each row, such as a margin beside its revenue.
    let is_by_label = query
        .selections()
        .iter()
        .flat_map(|selection| &selection.conditions)
        .any(|one| matches!(one.test, Test::Is(_)));
    query.measures().into_iter().filter_map(Measure::column).find_map(|column| {
        let cells = &table.columns[column];
        let is_unclear =
            |&row: &usize| cells.has_dates() || Amount::of(cells.text(row)).is_some_and(|amount| amount.is_ambiguous());
        let unclear = doubt(column).filter(|_| rows.iter().any(is_unclear));
        let has_codes = (0..table.columns.len()).any(|other| is_currency(table, other));
        unclear.or_else(|| mixed_units(table, column, &rows).filter(|_| !is_by_currency && (!is_by_label || has_codes)))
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
        || names_money(&name_keys(&cells.name));
    if let Some(currencies) = (0..table.columns.len()).find(|&other| is_money && is_currency(table, other)) {
        let codes = rows.iter().map(|&row| table.columns[currencies].text(row)).filter(|code| !code.is_empty());
        units = Some(units).filter(|units| units.len() > 1).unwrap_or_else(|| codes.map(str::to_uppercase).collect());
    }
    Some(Ambiguity::Units(cells.name.clone(), [units.pop_first()?, units.pop_first()?]))
}
