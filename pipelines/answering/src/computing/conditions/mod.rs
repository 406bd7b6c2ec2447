//! The conditions that a question's words may stand for.

mod cells;
mod derived;
mod linked;
mod named;
mod numbers;

use self::cells::on_cells;
use self::derived::{against_a_row, negated, unions};
pub use self::linked::Linked;
use self::named::{between_columns, on_named_columns};
use self::numbers::{on_dates, on_numbers};
use super::reading::Reading;

/// The values that other rows may be held against.
const MAX_ANCHORS: usize = 3;

pub fn conditions(reading: &Reading) -> Vec<Linked> {
    let mut all = on_cells(reading);
    all.extend(on_numbers(reading));
    all.extend(on_dates(reading));
    let values: Vec<Linked> = all.iter().filter(|linked| linked.is_a_value() && linked.count > 0).cloned().collect();
    all.extend(unions(reading, &values));
    all.extend(values.iter().filter_map(|value| negated(reading, value)));
    all.extend(values.iter().take(MAX_ANCHORS).flat_map(|anchor| against_a_row(reading, anchor)));
    all.extend(on_named_columns(reading));
    all.extend(between_columns(reading));
    all
}
