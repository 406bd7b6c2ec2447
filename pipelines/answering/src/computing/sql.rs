//! A query in SQL, which is the spelling that the generator knows. It is never given to a database.

use ragwell_tables::{Date, Table};

use super::query::{Comparison, Grouping, Measure, Operation, Period, Places, Query, Selection, Test};

const SAMPLE_ROWS: usize = 2;
const SAMPLE_CHARS: usize = 24;

fn name(table: &Table, column: usize) -> String {
    let words: Vec<&str> =
        table.columns[column].name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { format!("column_{}", column + 1) } else { words.join("_") }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// The table's columns, each with a few of its cells.
pub fn schema(table: &Table) -> String {
    let column = |(index, column): (usize, &ragwell_tables::Column)| {
        let sample = |text: &String| quoted(&text.chars().take(SAMPLE_CHARS).collect::<String>());
        let samples: Vec<String> =
            column.texts.iter().filter(|text| !text.is_empty()).take(SAMPLE_ROWS).map(sample).collect();
        format!("  {}, -- {}\n", name(table, index), samples.join(", "))
    };
    format!("CREATE TABLE t (\n{});", table.columns.iter().enumerate().map(column).collect::<String>())
}

/// `None` for a query that SQL has no plain spelling for.
pub fn of(table: &Table, query: &Query) -> Option<String> {
    let from = |selection: &Selection| rows(table, selection);
    Some(match query {
        Query::Cells { selection, column } => format!("SELECT {}{}", name(table, *column), from(selection)?),
        Query::Measure { selection, measure: wanted } => {
            format!("SELECT {}{}", measure(table, *wanted), from(selection)?)
        }
        Query::Groups { selection, by, measure: wanted, places } => {
            let key = match *by {
                Grouping::Text(column) => name(table, column),
                Grouping::Month(column) => format!("MONTH({})", name(table, column)),
                Grouping::Year(column) => format!("YEAR({})", name(table, column)),
            };
            let measure = measure(table, *wanted);
            match places {
                Some(places) => format!("SELECT {key}{} GROUP BY {key}{}", from(selection)?, order(&measure, *places)),
                None => format!("SELECT {key}, {measure}{} GROUP BY {key}", from(selection)?),
            }
        }
        Query::Combine { operation: Operation::Gap, operands } => {
            let inner = |at: usize| {
                Some(format!("(SELECT {}{})", measure(table, operands[at].measure), from(&operands[at].selection)?))
            };
            format!("SELECT {} - {}", inner(0)?, inner(1)?)
        }
        Query::Combine { .. } | Query::Exists { .. } | Query::Nothing { .. } => return None,
    })
}

fn measure(table: &Table, measure: Measure) -> String {
    let name = |column| name(table, column);
    match measure {
        Measure::Cell(column) => name(column),
        Measure::Count => "COUNT(*)".into(),
        Measure::Distinct(column) => format!("COUNT(DISTINCT {})", name(column)),
        Measure::Sum(column) => format!("SUM({})", name(column)),
        Measure::Average(column) => format!("AVG({})", name(column)),
        Measure::Median(column) => format!("MEDIAN({})", name(column)),
        Measure::Range(column) => format!("MAX({0}) - MIN({0})", name(column)),
        Measure::Product(one, other) => format!("SUM({} * {})", name(one), name(other)),
    }
}

fn order(key: &str, places: Places) -> String {
    let offset = if places.skip > 0 { format!(" OFFSET {}", places.skip) } else { String::new() };
    format!(" ORDER BY {key} {} LIMIT {}{offset}", if places.is_descending { "DESC" } else { "ASC" }, places.take)
}

fn rows(table: &Table, selection: &Selection) -> Option<String> {
    let each =
        selection.conditions.iter().map(|condition| test(table, &name(table, condition.column), &condition.test));
    let tests: Vec<String> = each.collect::<Option<_>>()?;
    let filter = if tests.is_empty() { String::new() } else { format!(" WHERE {}", tests.join(" AND ")) };
    let order =
        selection.pick.map(|pick| order(&pick.by.map_or("rowid".into(), |column| name(table, column)), pick.places));
    Some(format!(" FROM t{filter}{}", order.unwrap_or_default()))
}

fn sign(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Less => "<",
        Comparison::AtMost => "<=",
        Comparison::Equal => "=",
        Comparison::AtLeast => ">=",
        Comparison::Greater => ">",
    }
}

fn test(table: &Table, column: &str, wanted: &Test) -> Option<String> {
    Some(match wanted {
        Test::Among { names, is_whole: true, .. } => format!("{column} = {}", quoted(names.first()?)),
        Test::Among { names, .. } => format!("{column} LIKE {}", quoted(&format!("%{}%", names.first()?))),
        Test::Not(inner) => match &**inner {
            Test::Among { names, .. } => format!("{column} != {}", quoted(names.first()?)),
            Test::Blank => format!("{column} IS NOT NULL"),
            other => format!("NOT {}", test(table, column, other)?),
        },
        Test::Either(tests) => {
            tests.iter().map(|one| test(table, column, one)).collect::<Option<Vec<_>>>()?.join(" OR ")
        }
        Test::Number(comparison, number) => format!("{column} {} {number}", sign(*comparison)),
        Test::Between(low, high) => format!("{column} BETWEEN {low} AND {high}"),
        Test::During(period) => during(column, period)?,
        Test::Blank => format!("{column} IS NULL"),
        Test::Column(comparison, other) => format!("{column} {} {}", sign(*comparison), name(table, *other)),
        Test::Row(..) | Test::Position { .. } | Test::Under(_) | Test::Is(_) => return None,
    })
}

fn during(column: &str, period: &Period) -> Option<String> {
    let date = |date: Date| quoted(&date.to_string());
    let or_equal = if period.is_strict { "" } else { "=" };
    Some(match (period.from, period.to) {
        (Some(from), Some(to)) if from == to => format!("{column} = {}", date(from)),
        (Some(from), Some(to)) => format!("{column} BETWEEN {} AND {}", date(from), date(to)),
        (Some(from), None) => format!("{column} >{or_equal} {}", date(from)),
        (None, to) => format!("{column} <{or_equal} {}", date(to?)),
    })
}
