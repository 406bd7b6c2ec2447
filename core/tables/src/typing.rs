//! Tells each column's kind from its cells. Where a column does not show its decimal mark or its order of day and
//! month, the table's other columns do.

use std::collections::HashSet;

use crate::amount::{Amount, clock_fields};
use crate::column::{Column, Doubt, Kind};
use crate::date::{Date, DayOrder};
use crate::english;

/// The share of a column's distinct cells that have to be of a kind.
const MAJORITY: f64 = 0.6;
/// The distinct cells that decide the kind.
const SAMPLE: usize = 2_000;
const NUMBER: Kind = Kind::Number { decimal_mark: '.' };
const DATE: Kind = Kind::Date { order: DayOrder::DayFirst };

pub fn assign_kinds(columns: &mut [Column]) {
    for column in columns.iter_mut() {
        column.kind = rough_kind(column);
    }
    let table_marks: HashSet<char> = columns.iter().flat_map(decimal_marks).collect();
    let table_orders: Vec<DayOrder> = columns.iter().flat_map(day_orders).collect();
    for column in columns {
        if column.kind == NUMBER {
            settle_decimal_mark(column, &table_marks);
        } else if column.kind == DATE {
            settle_day_order(column, &table_orders);
        }
    }
}

fn rough_kind(column: &Column) -> Kind {
    let filled = column.texts.iter().map(String::as_str).filter(|text| !english::is_placeholder(text));
    let cells: Vec<&str> = filled.take(SAMPLE).collect();
    let count = |is_it: &dyn Fn(&str) -> bool| cells.iter().filter(|cell| is_it(cell)).count() as f64;
    let needed = MAJORITY * cells.len().max(1) as f64;
    let years = count(&|cell| Amount::of(cell).is_some_and(|amount| amount.is_year()));
    let is_date = |cell: &str| Date::parse(cell, DayOrder::DayFirst).is_some();
    let is_named = english::names_years(&column.name);
    // Eight digits are a date only under a name that says so.
    let dates = count(&|cell| is_date(cell) && !is_season(cell) && (is_named || cell.parse::<u32>().is_err()));
    if dates >= needed || (dates > 0.0 && dates >= years / 2.0 && dates + years >= needed) {
        return DATE;
    }
    if count(&|cell| clock_fields(cell).is_some()) >= needed {
        // Beside "08:30:15", "09:00" is hours and minutes. Beside "1:01:02", "59:10" is minutes and seconds.
        let has_padded_hours = |cell: &str| cell.len() == 8 && cell.matches(':').count() == 2;
        return Kind::Clock { padding: u8::from(count(&has_padded_hours) > 0.0) };
    }
    let numbers = count(&|cell| Amount::of(cell).is_some());
    // Rents of 1950 and 2000 are round, where a run of years is not.
    let year =
        |cell: &str| Kind::Year.read(cell).date.and_then(|date| date.year).filter(|year| (1900..=2060).contains(year));
    let is_a_run = count(&|cell| year(cell).is_some()) == numbers
        && count(&|cell| year(cell).is_some_and(|year| year % 5 != 0)) > 2.0;
    let are_years = is_named || is_a_run;
    if years >= needed && are_years {
        return Kind::Year;
    }
    let codes = count(&|cell| Amount::of(cell).is_some_and(|amount| amount.is_padded() && cell.len() > 2));
    if numbers >= needed && 4.0 * codes <= numbers { NUMBER } else { Kind::Text }
}

/// As "2010-11", which would also read as a month.
fn is_season(cell: &str) -> bool {
    let Some((first, second)) = cell.split_once(['-', '/']) else { return false };
    first.parse::<u16>().is_ok_and(|year| second.parse() == Ok((u32::from(year) + 1) % 100))
}

fn decimal_marks(column: &Column) -> HashSet<char> {
    let texts = column.texts.iter().filter(|_| column.kind == NUMBER);
    let amounts = texts.filter_map(|text| Amount::of(text)).filter(Amount::is_whole_cell);
    amounts.filter_map(|amount| amount.decimal_mark()).collect()
}

fn day_orders(column: &Column) -> Vec<DayOrder> {
    let texts = column.texts.iter().filter(|_| column.kind == DATE);
    let mut orders: Vec<DayOrder> = texts.filter_map(|text| Date::order_of(text)).collect();
    orders.sort_by_key(|order| *order == DayOrder::DayFirst);
    orders.dedup();
    orders
}

fn settle_decimal_mark(column: &mut Column, table_marks: &HashSet<char>) {
    let own = decimal_marks(column);
    let marks = if own.is_empty() { table_marks } else { &own };
    let decimal_mark = if marks.contains(&',') && !marks.contains(&'.') { ',' } else { '.' };
    column.kind = Kind::Number { decimal_mark };
    // Beside 950, "1.200" is no decimal that a program would write.
    let has_hundreds = column.texts.iter().any(|text| text.len() == 3 && text.parse::<u16>().is_ok());
    let may_group_by_points = marks.is_empty() && has_hundreds && column.texts.iter().any(|text| text.contains('.'));
    if marks.len() > 1 || may_group_by_points {
        let unclear = column.texts.iter().find(|text| Amount::of(text).is_some_and(|amount| amount.is_ambiguous()));
        column.doubt = unclear.cloned().map(Doubt::DecimalMark);
    }
}

fn settle_day_order(column: &mut Column, table_orders: &[DayOrder]) {
    let own = day_orders(column);
    let orders = if own.is_empty() { table_orders } else { &own };
    match orders.first().filter(|first| orders.iter().all(|order| order == *first)) {
        Some(&order) => column.kind = Kind::Date { order },
        None => column.doubt = column.texts.iter().find(|text| Date::is_ambiguous(text)).cloned().map(Doubt::DayOrder),
    }
}
