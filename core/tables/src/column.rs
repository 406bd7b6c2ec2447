//! One column of a table: each distinct text once, and what it means.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::amount::{Amount, Unit, clock_fields};
use crate::date::{Date, DayOrder};

/// How a column's cells are read. Stores hold these names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Text,
    Number {
        decimal_mark: char,
    },
    Year,
    Date {
        order: DayOrder,
    },
    /// Times or durations. The number is in the last field's unit, and a cell of two fields has `padding` more, of zero.
    Clock {
        padding: u8,
    },
}

/// Why a column's cells may be misread. Stores hold these names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// Nothing tells whether this cell's mark is a decimal one, or groups thousands.
    DecimalMark(String),
    /// Nothing tells whether this cell has its day or its month first.
    DayOrder(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Value {
    pub number: Option<Decimal>,
    pub date: Option<Date>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
    pub doubt: Option<Doubt>,
    /// The distinct cells, in the order of their first rows.
    pub texts: Vec<String>,
    /// For each row, the index of its cell in `texts`.
    pub codes: Vec<u32>,
    #[serde(skip)]
    values: OnceLock<Vec<Value>>,
}

impl PartialEq for Column {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, self.kind, &self.texts, &self.codes) == (&other.name, other.kind, &other.texts, &other.codes)
    }
}

impl Column {
    /// A column of text.
    pub fn new<'a>(name: &str, cells: impl IntoIterator<Item = &'a str>) -> Self {
        let mut column = Self { name: name.into(), ..Self::default() };
        let mut known: HashMap<&str, u32> = HashMap::new();
        for cell in cells {
            let code = *known.entry(cell).or_insert_with(|| {
                column.texts.push(cell.into());
                column.texts.len() as u32 - 1
            });
            column.codes.push(code);
        }
        column
    }

    pub fn from_parts(name: String, kind: Kind, doubt: Option<Doubt>, texts: Vec<String>, codes: Vec<u32>) -> Self {
        Self { name, kind, doubt, texts, codes, values: OnceLock::new() }
    }

    pub fn text(&self, row: usize) -> &str {
        &self.texts[self.codes[row] as usize]
    }

    /// What each of `texts` means.
    pub fn values(&self) -> &[Value] {
        self.values.get_or_init(|| self.texts.iter().map(|text| self.kind.read(text)).collect())
    }

    pub fn value(&self, row: usize) -> Value {
        self.values()[self.codes[row] as usize]
    }

    pub fn has_numbers(&self) -> bool {
        matches!(self.kind, Kind::Number { .. } | Kind::Year | Kind::Clock { .. })
    }

    pub fn has_dates(&self) -> bool {
        matches!(self.kind, Kind::Date { .. } | Kind::Year)
    }

    /// The units that these rows' numbers have. A bare number has none, and is taken to be in its neighbours'.
    pub fn units(&self, rows: impl IntoIterator<Item = usize>) -> BTreeSet<Unit> {
        if !matches!(self.kind, Kind::Number { .. }) {
            return BTreeSet::new();
        }
        let units = rows
            .into_iter()
            .filter_map(|row| Amount::of(self.text(row)))
            .filter(Amount::is_whole_cell)
            .map(|amount| amount.unit());
        units.filter(|unit| *unit != Unit::default()).collect()
    }
}

impl Kind {
    pub fn read(self, cell: &str) -> Value {
        match self {
            Self::Text => Value::default(),
            Self::Number { decimal_mark } => {
                Value { number: Amount::of(cell).and_then(|amount| amount.value(decimal_mark)), date: None }
            }
            Self::Year => {
                let year = year_of(cell);
                Value { number: year.map(Decimal::from), date: year.map(|_| Date { year, ..Date::default() }) }
            }
            Self::Date { order } => {
                let bare_year = || year_of(cell).map(|year| Date { year: Some(year), ..Date::default() });
                Value { number: None, date: Date::parse(cell, order).or_else(bare_year) }
            }
            Self::Clock { padding } => {
                let number = clock_fields(cell).map(|mut fields| {
                    fields.extend((fields.len() == 2 && padding > 0).then_some(Decimal::ZERO));
                    fields.iter().fold(Decimal::ZERO, |sum, field| sum * Decimal::from(60) + field)
                });
                Value { number: number.or_else(|| Amount::of(cell)?.value('.')), date: None }
            }
        }
    }
}

fn year_of(cell: &str) -> Option<i16> {
    Amount::of(cell).filter(Amount::is_year)?.value('.')?.try_into().ok()
}
