//! What can be asked of one table. A query only reads, and names nothing but that table's columns and rows.

use std::cmp::Ordering;
use std::rc::Rc;

use ragwell_tables::{Date, Decimal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Less,
    AtMost,
    Equal,
    AtLeast,
    Greater,
}

impl Comparison {
    pub fn holds(self, ordering: Ordering) -> bool {
        match self {
            Self::Less => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Equal => ordering.is_eq(),
            Self::AtLeast => ordering.is_ge(),
            Self::Greater => ordering.is_gt(),
        }
    }
}

/// A bound says only as much as it has: "March" is March of any year.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Period {
    pub from: Option<Date>,
    pub to: Option<Date>,
    /// Whether the bounds themselves are outside.
    pub is_strict: bool,
    /// The first and the last, from 1 for Monday.
    pub weekdays: Option<(u8, u8)>,
}

impl Period {
    pub fn of(date: Date) -> Self {
        Self { from: Some(date), to: Some(date), ..Self::default() }
    }

    pub fn months(year: Option<i16>, first: i16, count: i16) -> Self {
        let date = |month: i16| Some(Date { year, month: Some(month as u8), ..Date::default() });
        Self { from: date(first), to: date(first + count - 1), ..Self::default() }
    }

    pub fn holds(&self, date: Date) -> bool {
        let is_within = |bound: Option<Date>, side: Ordering| {
            bound.is_none_or(|bound| {
                compare(date, bound).is_some_and(|found| found == side || (found.is_eq() && !self.is_strict))
            })
        };
        let is_on_its_day =
            self.weekdays.is_none_or(|(first, last)| date.weekday().is_some_and(|day| (first..=last).contains(&day)));
        let is_after = is_within(self.from, Ordering::Greater);
        let is_before = is_within(self.to, Ordering::Less);
        // As "from November to February" does.
        let wraps = self.from.zip(self.to).is_some_and(|(from, to)| from.year.is_none() && from.month > to.month);
        is_on_its_day && if wraps { is_after || is_before } else { is_after && is_before }
    }
}

/// `None` if the date says too little. A table that leaves the year out is taken to be about the bound's.
fn compare(date: Date, bound: Date) -> Option<Ordering> {
    if date.year.is_none() && bound.month.is_none() {
        return None;
    }
    let mut ordering = date.year.zip(bound.year).map_or(Ordering::Equal, |(own, other)| own.cmp(&other));
    for (own, other) in [(date.month, bound.month), (date.day, bound.day)] {
        if let (Ordering::Equal, Some(other)) = (ordering, other) {
            ordering = own?.cmp(&other);
        }
    }
    Some(ordering)
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// The cell is one of the column's `texts`, by their indices. `names` are those texts, or words that they contain.
    Among {
        codes: Vec<u32>,
        names: Vec<String>,
        is_whole: bool,
    },
    Not(Box<Test>),
    Either(Vec<Test>),
    Number(Comparison, Decimal),
    Between(Decimal, Decimal),
    During(Period),
    Blank,
    /// Against the same row's cell in another column.
    Column(Comparison, usize),
    /// Against another row's cell in the same column.
    Row(Comparison, Anchor),
    /// The row stands before or after another, and perhaps next to it.
    Position {
        anchor: Anchor,
        is_after: bool,
        is_next: bool,
    },
    /// The row stands under the heading in this row.
    Under(usize),
    Is(Anchor),
}

/// One row, and what it is called.
#[derive(Clone, Debug, PartialEq)]
pub struct Anchor {
    pub row: usize,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub column: usize,
    pub test: Test,
}

/// Which places of a ranking are kept. Ties with the last of them are kept too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Places {
    pub is_descending: bool,
    pub skip: usize,
    pub take: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pick {
    /// `None` is the table's own order.
    pub by: Option<usize>,
    pub places: Places,
}

/// Some of a table's rows, and how they were found.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub conditions: Vec<Rc<Condition>>,
    pub pick: Option<Pick>,
    pub rows: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    /// The first row's value.
    Cell(usize),
    Count,
    Distinct(usize),
    Sum(usize),
    Average(usize),
    Median(usize),
    /// The highest value less the lowest.
    Range(usize),
    /// The sum of one column times another.
    Product(usize, usize),
}

impl Measure {
    /// The column whose unit the result has.
    pub fn column(self) -> Option<usize> {
        match self {
            Self::Count | Self::Distinct(_) => None,
            Self::Cell(column) | Self::Sum(column) | Self::Average(column) => Some(column),
            Self::Median(column) | Self::Range(column) | Self::Product(_, column) => Some(column),
        }
    }
}

/// One number from some rows.
#[derive(Clone, Debug)]
pub struct Operand {
    pub selection: Rc<Selection>,
    pub measure: Measure,
    /// What tells it from the other operands.
    pub name: Rc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    /// The first less the second.
    Difference,
    /// The difference without its sign.
    Gap,
    /// From the second to the first.
    PercentChange,
    /// The first as a percentage of the second.
    Share,
    Ratio,
    Sum,
    Average,
    /// Each value.
    List,
    /// Whether the first compares so with the second.
    Compare(Comparison),
    /// The names of the operands that pass.
    Which(Filter),
    /// Their number.
    HowMany(Filter),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Filter {
    All,
    Highest,
    Lowest,
    Number(Comparison, Decimal),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grouping {
    Text(usize),
    Month(usize),
    Year(usize),
}

impl Grouping {
    pub fn column(self) -> usize {
        let (Self::Text(column) | Self::Month(column) | Self::Year(column)) = self;
        column
    }
}

#[derive(Clone, Debug)]
pub enum Query {
    Cells {
        selection: Rc<Selection>,
        column: usize,
    },
    Measure {
        selection: Rc<Selection>,
        measure: Measure,
    },
    /// Whether any of the `subject`'s rows is selected.
    Exists {
        selection: Rc<Selection>,
        subject: Rc<Selection>,
    },
    /// The groups in these places by their measure, or else every group with it.
    Groups {
        selection: Rc<Selection>,
        by: Grouping,
        measure: Measure,
        places: Option<Places>,
    },
    Combine {
        operation: Operation,
        operands: Vec<Operand>,
    },
    /// No row passes the conditions.
    Nothing {
        selection: Rc<Selection>,
    },
}

impl Query {
    pub fn selections(&self) -> Vec<&Selection> {
        match self {
            Self::Cells { selection, .. } | Self::Measure { selection, .. } | Self::Groups { selection, .. } => {
                vec![selection]
            }
            Self::Exists { selection, .. } | Self::Nothing { selection } => vec![selection],
            Self::Combine { operands, .. } => operands.iter().map(|operand| &*operand.selection).collect(),
        }
    }

    pub fn measures(&self) -> Vec<Measure> {
        match self {
            Self::Measure { measure, .. } | Self::Groups { measure, .. } => vec![*measure],
            Self::Combine { operands, .. } => operands.iter().map(|operand| operand.measure).collect(),
            Self::Cells { column, .. } => vec![Measure::Cell(*column)],
            Self::Exists { .. } | Self::Nothing { .. } => Vec::new(),
        }
    }
}
