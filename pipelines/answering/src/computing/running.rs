//! Runs a query. All arithmetic is decimal, so a sum is exact to the cent.

use std::collections::{BTreeMap, HashSet};

use ragwell_tables::{Amount, Date, Decimal, Kind, Table, english};

use super::filtering::in_places;
use super::query::{Filter, Grouping, Measure, Operand, Operation, Query};

/// The most items that a reply lists.
pub const MAX_LISTED: usize = 50;

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// The rows whose cells answer, one for each distinct text.
    Cells {
        column: usize,
        rows: Vec<usize>,
    },
    Number(Decimal),
    /// Groups or operands, each with its number.
    Named(Vec<Named>),
    Verdict(bool),
    Nothing,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Named {
    pub name: String,
    pub number: Option<Decimal>,
    pub rows: Vec<usize>,
}

impl Outcome {
    /// Whether it has more items than a reply lists.
    pub fn is_cut(&self) -> bool {
        matches!(self, Self::Cells { rows, .. } if rows.len() > MAX_LISTED)
            || matches!(self, Self::Named(named) if named.len() > MAX_LISTED)
    }
}

/// `None` if the query has no result, as a sum of blank cells or a division by zero has none.
pub fn run(table: &Table, query: &Query) -> Option<Outcome> {
    match query {
        Query::Cells { selection, column } => cells(table, &selection.rows, *column),
        Query::Measure { selection, measure: wanted } => measure(table, &selection.rows, *wanted).map(Outcome::Number),
        Query::Exists { selection, .. } => Some(Outcome::Verdict(!selection.rows.is_empty())),
        Query::Groups { selection, by, measure: wanted, places } => {
            let mut measured = Vec::new();
            for (name, rows) in groups(table, &selection.rows, *by) {
                let number = measure(table, &rows, *wanted);
                measured.extend(number.map(|key| (key, Named { name, number, rows })));
            }
            let count = measured.len();
            let mut kept = match places {
                Some(places) => in_places(measured, *places),
                None => measured.into_iter().map(|(_, group)| group).collect(),
            };
            let tells_apart = count > 1 && (places.is_none() || kept.len() < count);
            kept.truncate(MAX_LISTED + 1);
            (tells_apart && !kept.is_empty()).then_some(Outcome::Named(kept))
        }
        Query::Combine { operation, operands } => combine(table, *operation, operands),
        Query::Nothing { .. } => Some(Outcome::Nothing),
    }
}

/// Hidden rows answer only where no other does. One row past the limit shows that the list is cut.
fn cells(table: &Table, rows: &[usize], column: usize) -> Option<Outcome> {
    let cells = &table.columns[column];
    let shows_some = rows.iter().any(|&row| !table.is_hidden(row));
    // Two equal amounts are two amounts, unless all are equal.
    let keeps_repeats =
        matches!(cells.kind, Kind::Number { .. }) && rows.iter().any(|&row| cells.codes[row] != cells.codes[rows[0]]);
    let mut seen = HashSet::new();
    let is_new = |&row: &usize| {
        !(shows_some && table.is_hidden(row))
            && (keeps_repeats || seen.insert(cells.codes[row]))
            && cells.text(row).contains(char::is_alphanumeric)
    };
    let rows: Vec<usize> = rows.iter().copied().filter(is_new).take(MAX_LISTED + 1).collect();
    (!rows.is_empty()).then_some(Outcome::Cells { column, rows })
}

/// A report's dash is zero, and its column may mix numbers with words.
fn number_at(table: &Table, row: usize, column: usize) -> Option<Decimal> {
    let cells = &table.columns[column];
    let text = cells.text(row);
    let is_dash = text.contains(['-', '–', '—']) && english::is_placeholder(text) && cells.has_numbers();
    let in_text = || Amount::of(text).filter(|amount| cells.kind == Kind::Text && amount.is_whole_cell())?.value('.');
    cells.value(row).number.or_else(in_text).or(is_dash.then_some(Decimal::ZERO))
}

pub fn measure(table: &Table, rows: &[usize], measure: Measure) -> Option<Decimal> {
    let numbers = |column: usize| {
        let cells = &table.columns[column];
        let values = cells.values();
        rows.iter().filter_map(move |&row| values[cells.codes[row] as usize].number)
    };
    match measure {
        Measure::Cell(column) => number_at(table, *rows.first()?, column),
        Measure::Count => Some(rows.len().into()),
        Measure::Distinct(column) => {
            let cells = &table.columns[column];
            let codes: HashSet<u32> = rows.iter().map(|&row| cells.codes[row]).collect();
            let texts =
                codes.into_iter().map(|code| &cells.texts[code as usize]).filter(|text| !english::is_placeholder(text));
            Some(texts.map(|text| text.to_lowercase()).collect::<HashSet<_>>().len().into())
        }
        Measure::Sum(column) => sum(numbers(column)),
        Measure::Average(column) => sum(numbers(column))?.checked_div(numbers(column).count().into()),
        Measure::Median(column) => {
            let mut sorted: Vec<Decimal> = numbers(column).collect();
            sorted.sort_unstable();
            Some((sorted.get(sorted.len() / 2)? + sorted[(sorted.len() - 1) / 2]) / Decimal::TWO)
        }
        Measure::Range(column) => Some(numbers(column).max()? - numbers(column).min()?),
        Measure::Product(one, other) => {
            let factors =
                |&row: &usize| table.columns[one].value(row).number.zip(table.columns[other].value(row).number);
            let products: Option<Vec<Decimal>> =
                rows.iter().filter_map(factors).map(|(a, b)| a.checked_mul(b)).collect();
            sum(products?.into_iter())
        }
    }
}

fn sum(mut numbers: impl Iterator<Item = Decimal>) -> Option<Decimal> {
    let first = numbers.next()?;
    numbers.try_fold(first, Decimal::checked_add)
}

/// In the order of their first rows. Texts that differ only in letter case are one group.
fn groups(table: &Table, rows: &[usize], by: Grouping) -> Vec<(String, Vec<usize>)> {
    let cells = &table.columns[by.column()];
    let mut by_code: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
    for &row in rows {
        by_code.entry(cells.codes[row]).or_default().push(row);
    }
    let mut by_name: BTreeMap<String, (String, Vec<usize>)> = BTreeMap::new();
    for rows in by_code.into_values() {
        let date = cells.value(rows[0]).date.unwrap_or_default();
        let name = match by {
            Grouping::Text(_) => cells.text(rows[0]).into(),
            Grouping::Month(_) => {
                Date { year: date.month.and(date.year), month: date.month, ..Date::default() }.to_string()
            }
            Grouping::Year(_) => Date { year: date.year, ..Date::default() }.to_string(),
        };
        if !english::is_placeholder(&name) {
            by_name.entry(name.to_lowercase()).or_insert((name, Vec::new())).1.extend(rows);
        }
    }
    let mut groups: Vec<_> = by_name.into_values().collect();
    groups.sort_by_key(|(_, rows)| rows[0]);
    groups
}

/// The dates of two cells, if both hold one and no number.
pub fn dates_of(table: &Table, operands: &[Operand]) -> Option<(Date, Date)> {
    let date = |operand: &Operand| match operand.measure {
        Measure::Cell(column) => {
            Some(table.columns[column].value(*operand.selection.rows.first()?))
                .filter(|value| value.number.is_none())?
                .date
        }
        _ => None,
    };
    date(operands.first()?).zip(date(operands.get(1)?))
}

fn combine(table: &Table, operation: Operation, operands: &[Operand]) -> Option<Outcome> {
    if let Some((one, other)) = dates_of(table, operands) {
        return match operation {
            Operation::Gap => Some(Outcome::Number(one.days_since(other)?.abs().into())),
            Operation::Compare(comparison) => Some(Outcome::Verdict(comparison.holds(one.cmp(&other)))),
            _ => None,
        };
    }
    let each: Vec<Option<Decimal>> =
        operands.iter().map(|one| measure(table, &one.selection.rows, one.measure)).collect();
    let named = |filter: Filter| {
        let known = || each.iter().flatten();
        let passes = |number: &Option<Decimal>| match filter {
            Filter::All => true,
            Filter::Highest => number.as_ref() == known().max(),
            Filter::Lowest => number.as_ref() == known().min(),
            Filter::Number(comparison, bound) => number.is_some_and(|number| comparison.holds(number.cmp(&bound))),
        };
        let kept = operands.iter().zip(&each).filter(|(_, number)| passes(number));
        kept.map(|(one, &number)| Named { name: one.name.to_string(), number, rows: one.selection.rows.clone() })
            .collect::<Vec<_>>()
    };
    let numbers = || each.iter().copied().collect::<Option<Vec<Decimal>>>();
    let pair = || each.first().copied()?.zip(each.get(1).copied()?);
    let percent = |part: Decimal, whole| part.checked_mul(Decimal::ONE_HUNDRED)?.checked_div(whole);
    let number = match operation {
        Operation::Difference => pair().and_then(|(one, other)| one.checked_sub(other))?,
        Operation::Gap => pair().and_then(|(one, other)| one.checked_sub(other))?.abs(),
        Operation::PercentChange => pair().and_then(|(new, old)| percent(new.checked_sub(old)?, old))?,
        Operation::Share => pair().and_then(|(part, whole)| percent(part, whole))?,
        Operation::Ratio => pair().and_then(|(one, other)| one.checked_div(other))?,
        Operation::Sum => sum(numbers()?.into_iter())?,
        Operation::Average => sum(numbers()?.into_iter())? / Decimal::from(each.len()),
        Operation::Compare(comparison) => {
            return pair().map(|(one, other)| Outcome::Verdict(comparison.holds(one.cmp(&other))));
        }
        Operation::List => return numbers().map(|_| Outcome::Named(named(Filter::All))),
        Operation::Which(filter) => {
            let kept = named(filter);
            let is_sound = !kept.is_empty()
                && kept.iter().all(|one| !one.name.is_empty() && (filter == Filter::All || one.number.is_some()));
            return is_sound.then_some(Outcome::Named(kept));
        }
        Operation::HowMany(filter) => named(filter).len().into(),
    };
    Some(Outcome::Number(number))
}
