//! Tables, whatever format they came from: grid of cells → [`Layout`] → typed [`Table`].

pub mod english;
pub mod markdown;

mod amount;
mod column;
mod date;
mod header;
mod layout;
mod places;
mod splitting;
mod table;
mod totals;
mod typing;

pub use amount::{Amount, Unit};
pub use column::{Column, Doubt, Kind, Value};
pub use date::{Date, DayOrder};
pub use header::is_figure;
pub use layout::Layout;
pub use places::{PlacedTable, RowPlace, place_rows};
pub use rust_decimal::{Decimal, RoundingStrategy};
pub use splitting::split;
pub use table::{Role, Table};

/// Ends the place of a passage that is from a hidden sheet or from hidden rows, as in "sheet Rates, hidden".
pub const HIDDEN_MARK: &str = ", hidden";

/// The cells of one row, as they are shown.
pub type Row = Vec<String>;
