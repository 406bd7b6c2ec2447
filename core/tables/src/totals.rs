//! Tells data from totals and headings, so that a sum counts nothing twice.

use rust_decimal::Decimal;

use crate::column::{Column, Kind};
use crate::english;
use crate::layout::Layout;
use crate::table::Role;

/// The sum of some data rows in one column, and their number.
#[derive(Clone, Copy, Default)]
struct Run {
    sum: Decimal,
    rows: usize,
}

impl Run {
    /// Reports round each row, so a total may be off by a unit in its last place.
    fn gives(&self, number: Decimal, least_rows: usize) -> bool {
        let slack = if number.mantissa().abs() >= 200 { Decimal::new(1, number.scale()) } else { Decimal::ZERO };
        self.rows >= least_rows && !number.is_zero() && (self.sum - number).abs() <= slack
    }
}

/// Indices into a column's runs.
const ALL: usize = 0;
const SINCE_TOTAL: usize = 1;
const SINCE_HEADING: usize = 2;

pub fn roles(layout: &Layout, columns: &[Column]) -> Vec<Role> {
    let is_summed = |column: &Column| matches!(column.kind, Kind::Number { .. });
    let summed: Vec<&Column> = columns.iter().filter(|column| is_summed(column)).collect();
    let has_text_columns = summed.len() < columns.len();
    let mut runs = vec![[Run::default(); 3]; summed.len()];
    let mut roles = Vec::new();
    for (index, row) in layout.rows.iter().enumerate() {
        let numbers = || summed.iter().map(|column| column.value(index).number);
        let is_label = |(cell, column): &(&String, &Column)| {
            !english::is_placeholder(cell) && (!is_summed(column) || column.value(index).number.is_none())
        };
        let labels: Vec<&String> = row.iter().zip(columns).filter(is_label).map(|(cell, _)| cell).collect();
        // A column of prices or rates has an average in its totals row, so half of the columns are enough.
        let adds_up = |least_rows: usize| {
            let matches = |(number, runs): &(Option<Decimal>, &[Run; 3])| {
                number.is_some_and(|number| runs.iter().any(|run| run.gives(number, least_rows)))
            };
            let count = numbers().zip(&runs).filter(matches).count();
            count > 0 && 2 * count >= numbers().flatten().count()
        };
        let is_lone = row.iter().filter(|cell| !cell.is_empty()).count() == 1 && !row[0].is_empty();
        let is_last = index + 1 == layout.rows.len();
        let is_alone = labels.len() == 1;
        let role = match labels[..] {
            _ if *row == layout.header => Role::Header,
            [label] if is_lone && (columns.len() > 2 || (columns.len() == 2 && label.ends_with(':'))) => Role::Heading,
            [] if has_text_columns && adds_up(2) => Role::Total,
            [label, ..] if english::is_a_total(label) && (is_last || is_alone) => Role::Total,
            [label] if english::opens_a_total(label) && is_last && index > 1 => Role::Total,
            [label]
                if english::is_a_statistic(label) && (is_last || roles.last() == Some(&Role::Total)) && index > 2 =>
            {
                Role::Total
            }
            // "Total Fitness Ltd" is a customer, unless its numbers add up. A group of one row has a total too.
            [label] if label.to_lowercase().ends_with(" total") && adds_up(1) => Role::Total,
            _ if labels.iter().any(|label| english::mentions_a_total(label)) && adds_up(2) => Role::Total,
            _ => Role::Data,
        };
        for (number, runs) in numbers().zip(&mut runs) {
            match role {
                Role::Data => {
                    for at in [ALL, SINCE_TOTAL, SINCE_HEADING] {
                        runs[at] = Run { sum: runs[at].sum + number.unwrap_or_default(), rows: runs[at].rows + 1 };
                    }
                }
                Role::Total => runs[SINCE_TOTAL] = Run::default(),
                Role::Heading => runs[SINCE_HEADING] = Run::default(),
                Role::Header => {}
            }
        }
        roles.push(role);
    }
    for row in leading_totals(layout, &summed, &roles).unwrap_or_default() {
        roles[row] = Role::Total;
    }
    roles
}

/// The totals that stand above their rows, if all of the data is made of such groups. One group may add up by chance,
/// so its label has to speak of a total.
fn leading_totals(layout: &Layout, summed: &[&Column], roles: &[Role]) -> Option<Vec<usize>> {
    let column = summed.last()?;
    let mut data = (0..roles.len()).filter(|&row| roles[row] == Role::Data);
    let mut totals = Vec::new();
    while let Some(total) = data.next() {
        let wanted = column.value(total).number?;
        let mut run = Run::default();
        while run.rows < 2 || run.sum != wanted {
            run = Run { sum: run.sum + column.value(data.next()?).number?, rows: run.rows + 1 };
        }
        totals.push(total);
    }
    let is_named = |row: &usize| layout.rows[*row].iter().any(|cell| english::mentions_a_total(cell));
    (totals.len() > 1 || totals.iter().all(is_named)).then_some(totals)
}
