//! Finds the rows that pass a condition, or that take certain places in a ranking.

use std::cmp::Ordering;

use ragwell_tables::{Column, Date, Decimal, Role, Table, Value, english};

use super::query::{Comparison, Condition, Pick, Places, Test};

/// What orders a cell: its number, or else its date.
pub fn rank(value: Value) -> Option<(Option<Decimal>, Option<Date>)> {
    (value.number.is_some() || value.date.is_some()).then_some((value.number, value.date))
}

fn compare(one: Value, other: Value) -> Option<Ordering> {
    Some(rank(one)?.cmp(&rank(other)?))
}

/// For each row of the table, whether it is data and passes.
pub fn passing(table: &Table, condition: &Condition) -> Vec<bool> {
    let mut passes = test_rows(table, &table.columns[condition.column], &condition.test);
    for (passes, role) in passes.iter_mut().zip(&table.roles) {
        *passes &= *role == Role::Data;
    }
    passes
}

fn test_rows(table: &Table, column: &Column, test: &Test) -> Vec<bool> {
    let by_row = |holds: &dyn Fn(usize) -> bool| (0..table.len()).map(holds).collect();
    // Each distinct cell is tested once.
    let by_code = |passes: Vec<bool>| column.codes.iter().map(|&code| passes[code as usize]).collect();
    let by_value = |holds: &dyn Fn(&Value) -> bool| by_code(column.values().iter().map(holds).collect());
    match test {
        Test::Among { codes, .. } => {
            let mut passes = vec![false; column.texts.len()];
            codes.iter().for_each(|&code| passes[code as usize] = true);
            by_code(passes)
        }
        Test::Not(inner) => test_rows(table, column, inner).into_iter().map(|passes| !passes).collect(),
        Test::Either(tests) => {
            let each: Vec<Vec<bool>> = tests.iter().map(|test| test_rows(table, column, test)).collect();
            by_row(&|row| each.iter().any(|passes| passes[row]))
        }
        Test::Number(comparison, bound) => {
            by_value(&|value| value.number.is_some_and(|number| comparison.holds(number.cmp(bound))))
        }
        Test::Between(low, high) => {
            by_value(&|value| value.number.is_some_and(|number| (low..=high).contains(&&number)))
        }
        Test::During(period) => by_value(&|value| value.date.is_some_and(|date| period.holds(date))),
        Test::Blank => by_code(column.texts.iter().map(|text| english::is_placeholder(text)).collect()),
        Test::Column(comparison, other) => by_row(&|row| {
            compare(column.value(row), table.columns[*other].value(row)).is_some_and(|found| comparison.holds(found))
        }),
        Test::Row(Comparison::Equal, anchor) => {
            by_row(&|row| row != anchor.row && column.codes[row] == column.codes[anchor.row])
        }
        Test::Row(comparison, anchor) => {
            by_value(&|value| compare(*value, column.value(anchor.row)).is_some_and(|found| comparison.holds(found)))
        }
        Test::Position { anchor, is_after, is_next } => {
            let is_data = |row: &usize| table.roles[*row] == Role::Data;
            let next =
                if *is_after { (anchor.row + 1..table.len()).find(is_data) } else { (0..anchor.row).rfind(is_data) };
            by_row(&|row| {
                if *is_next { Some(row) == next } else { row != anchor.row && (row > anchor.row) == *is_after }
            })
        }
        Test::Under(heading) => {
            let length = table.roles[heading + 1..].iter().take_while(|role| **role == Role::Data).count();
            by_row(&|row| (heading + 1..=heading + length).contains(&row))
        }
        Test::Is(anchor) => by_row(&|row| row == anchor.row),
    }
}

pub fn picked(table: &Table, rows: &[usize], pick: Pick) -> Vec<usize> {
    match pick.by.map(|column| &table.columns[column]) {
        Some(column) => {
            in_places(rows.iter().filter_map(|&row| Some((rank(column.value(row))?, row))).collect(), pick.places)
        }
        None => in_places(rows.iter().map(|&row| (row, row)).collect(), pick.places),
    }
}

/// The items in these places by their keys, best first.
pub fn in_places<K: Ord + Copy, T>(mut items: Vec<(K, T)>, places: Places) -> Vec<T> {
    let order = |one: &K, other: &K| if places.is_descending { other.cmp(one) } else { one.cmp(other) };
    if places.skip >= items.len() {
        return Vec::new();
    }
    let mut keys: Vec<K> = items.iter().map(|(key, _)| *key).collect();
    let last = *keys.select_nth_unstable_by((places.skip + places.take).min(items.len()) - 1, order).1;
    let first = *keys.select_nth_unstable_by(places.skip, order).1;
    items.retain(|(key, _)| order(key, &first).is_ge() && order(key, &last).is_le());
    items.sort_by(|a, b| order(&a.0, &b.0));
    items.into_iter().map(|(_, item)| item).collect()
}
