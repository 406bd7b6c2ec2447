//! Tells data from totals and headings, so that a sum counts nothing twice.

use rust_decimal::Decimal;

use crate::column::{Column, Kind};
use crate::english;
use crate::layout::Layout;
use crate::table::Role;

/// The sums of the data rows in one column.
#[derive(Clone, Copy, Default)]
struct Sums {
    all: Decimal,
    since_total: Decimal,
    since_heading: Decimal,
}

impl Sums {
    /// Reports round each row, so a total may be off by a unit in its last place.
    fn include(&self, number: Decimal) -> bool {
        let slack = if number.mantissa().abs() >= 200 { Decimal::new(1, number.scale()) } else { Decimal::ZERO };
        let sums = [self.all, self.since_total, self.since_heading];
        !number.is_zero() && sums.iter().any(|sum| (*sum - number).abs() <= slack)
    }
}

pub fn roles(layout: &Layout, columns: &[Column]) -> Vec<Role> {
    let is_summed = |column: &Column| matches!(column.kind, Kind::Number { .. });
    let summed: Vec<&Column> = columns.iter().filter(|column| is_summed(column)).collect();
    let mut sums = vec![Sums::default(); summed.len()];
    let mut roles = Vec::new();
    for (index, row) in layout.rows.iter().enumerate() {
        let numbers = || summed.iter().map(|column| column.value(index).number);
        let is_label = |(cell, column): &(&String, &Column)| {
            !cell.is_empty()
                && (!is_summed(column) || column.value(index).number.is_none())
                && !english::is_placeholder(cell)
        };
        let labels: Vec<&String> = row.iter().zip(columns).filter(is_label).map(|(cell, _)| cell).collect();
        let adds_up = || numbers().zip(&sums).any(|(number, sums)| number.is_some_and(|number| sums.include(number)));
        let is_lone = row.iter().filter(|cell| !cell.is_empty()).count() == 1 && !row[0].is_empty();
        let has_text_columns = summed.len() < columns.len();
        let is_last = index + 1 == layout.rows.len();
        let role = match labels[..] {
            _ if *row == layout.header => Role::Header,
            [label] if is_lone && (columns.len() > 2 || (columns.len() == 2 && label.ends_with(':'))) => Role::Heading,
            [] if has_text_columns && index > 1 && adds_up() => Role::Total,
            [label, ..] if english::is_a_total(label) && (is_last || labels.len() == 1) => Role::Total,
            // "Total Fitness Ltd" is a customer, unless its numbers add up.
            _ if labels.iter().any(|label| english::mentions_a_total(label)) && index > 0 && adds_up() => Role::Total,
            _ => Role::Data,
        };
        for (number, sums) in numbers().zip(&mut sums) {
            let number = number.unwrap_or_default();
            match role {
                Role::Data => {
                    sums.all += number;
                    sums.since_total += number;
                    sums.since_heading += number;
                }
                Role::Total => sums.since_total = Decimal::ZERO,
                Role::Heading => sums.since_heading = Decimal::ZERO,
                Role::Header => {}
            }
        }
        roles.push(role);
    }
    roles
}
