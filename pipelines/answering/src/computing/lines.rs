//! The rows and columns of a report's table, each known by its label, and how well a question names each.

use std::cmp::Reverse;
use std::rc::Rc;

use ragwell_tables::{Date, DayOrder, Kind, Role};

use super::features::{Bundle, bucket, crossed};
use super::reading::Reading;
use super::values::matching;
use crate::english::tables::synonyms::TOTAL;
use crate::english::tables::tokens::{Mask, indices, name_keys};

/// A row or a column.
pub struct Line {
    pub index: usize,
    pub name: Rc<str>,
    /// The tokens that name it or its section.
    pub mask: Mask,
    /// Those of them that not every line has.
    pub own: Mask,
    pub year: Option<u16>,
    pub is_total: bool,
    /// The heading that a row stands under, or the words besides the year in a column's name.
    pub group: String,
    /// Higher for a line that is named better.
    pub score: i32,
    details: Vec<String>,
}

impl Line {
    /// Its features in a role. `is_row` tells the axis.
    pub fn bundle(&self, reading: &Reading, is_row: bool, role: &str) -> Bundle {
        let axis = if is_row { "row" } else { "column" };
        reading.described.bundles.borrow_mut().named(&format!("line {axis} {} {role}", self.index), || {
            [crossed(&format!("{axis} {role}"), &self.details), crossed("line", &self.details)].concat()
        })
    }
}

/// The column that labels the rows. A serial number or a note's number may stand before it.
pub fn label_column(reading: &Reading) -> usize {
    let columns = &reading.table.columns;
    columns.iter().take(2).position(|column| !matches!(column.kind, Kind::Number { .. })).unwrap_or(0)
}

/// In the table's order.
pub fn rows(reading: &Reading) -> Vec<Line> {
    let table = reading.table;
    let labels = &table.columns[label_column(reading)];
    let mut lines = Vec::new();
    for row in (0..table.len()).filter(|&row| matches!(table.roles[row], Role::Data | Role::Total)) {
        let is_total = table.roles[row] == Role::Total;
        let name = Some(labels.text(row)).filter(|label| !label.is_empty() || !is_total).unwrap_or(TOTAL);
        let heading = table.heading_of(row).map_or("", |heading| table.columns[0].text(heading));
        lines.push(line(reading, row, name, heading, is_total));
    }
    compared(reading, lines)
}

pub fn columns(reading: &Reading) -> Vec<Line> {
    let columns = reading.table.columns.iter().enumerate().skip(label_column(reading) + 1);
    let mut lines: Vec<Line> = columns.map(|(index, column)| line(reading, index, &column.name, "", false)).collect();
    for line in &mut lines {
        let words = name_keys(&line.name)
            .into_iter()
            .filter(|key| key.starts_with(char::is_alphabetic) && ragwell_tables::english::month(key).is_none());
        line.group = words.collect::<Vec<_>>().join(" ");
        line.details.push(format!("{:?}", reading.columns[line.index].shape));
    }
    compared(reading, lines)
}

fn line(reading: &Reading, index: usize, name: &str, heading: &str, is_total: bool) -> Line {
    let keys = name_keys(name);
    let main_keys = name_keys(name.split(['(', ',']).next().unwrap_or_default());
    let naming = |key: &String| {
        // "FY19" is 2019.
        let short_year = reading.tokens_that(|token| {
            token.has_digits()
                && token.key.len() + key.len() == 6
                && (token.key == format!("20{key}") || *key == format!("20{}", token.key))
        });
        let matched = matching(&reading.tokens, key);
        short_year | if key.starts_with(char::is_alphabetic) { matched.any } else { matched.exact }
    };
    let union = |keys: &[String]| keys.iter().map(naming).fold(0, |all, mask| all | mask);
    let found = keys.iter().filter(|key| naming(key) != 0).count();
    let has_main = !main_keys.is_empty() && main_keys.iter().all(|key| naming(key) != 0);
    // "Q1" names the columns from January to March.
    let date = Date::parse(name, DayOrder::DayFirst).filter(|date| date.day.is_none());
    let periods = reading.periods.iter().filter(|named| date.is_some_and(|date| named.period.holds(date)));
    let mask = periods.fold(union(&keys), |mask, named| mask | named.mask);
    let heading_keys = name_keys(heading);
    let section = union(&heading_keys) & !mask;
    let content = reading.content();
    let is_next_to = |pair: &[String]| {
        indices(naming(&pair[0]))
            .any(|at| indices(content >> at >> 1).next().is_some_and(|gap| naming(&pair[1]) >> (at + 1 + gap) & 1 == 1))
    };
    let neighbours = keys.windows(2).filter(|pair| is_next_to(pair)).count();
    let year = keys.iter().filter_map(|key| key.parse().ok()).filter(|year| (1900..=2100).contains(year)).max();
    let missing = keys.len() - found;
    let details = vec![
        format!("found={} missing={}", bucket(found), bucket(missing)),
        format!("share={}", 5 * found / keys.len().max(1)),
        format!("main={has_main}"),
        format!("neighbours={} of={}", bucket(neighbours), bucket(found)),
        format!("section={} of={}", bucket(section.count_ones() as usize), heading_keys.len().min(1)),
        format!("total={is_total} found={}", found.min(2)),
        format!("year={} named={}", year.is_some(), year.is_some_and(|year: u16| naming(&year.to_string()) != 0)),
    ];
    let score = 4 * found as i32 + 2 * neighbours as i32 + 2 * section.count_ones() as i32 + 3 * i32::from(has_main)
        - missing.min(3) as i32
        + i32::from(is_total);
    Line {
        index,
        name: name.into(),
        mask: mask | section,
        own: 0,
        year,
        is_total,
        group: heading.into(),
        score,
        details,
    }
}

/// Adds how each line stands against the others.
fn compared(reading: &Reading, mut lines: Vec<Line>) -> Vec<Line> {
    let shared = if lines.len() > 1 { lines.iter().fold(Mask::MAX, |all, line| all & line.mask) } else { 0 };
    let others: Vec<(Mask, i32)> = lines.iter().map(|line| (line.mask, line.score)).collect();
    let any_is_named = others.iter().any(|(mask, _)| mask & !shared != 0);
    let latest = lines.iter().filter_map(|line| line.year).max();
    let count = lines.len();
    for (place, line) in lines.iter_mut().enumerate() {
        line.own = line.mask & !shared;
        let better = others.iter().filter(|(_, score)| *score > line.score).count();
        let is_outdone = others.iter().any(|(mask, score)| mask & line.mask == line.mask && *score > line.score);
        let twins_before = others[..place].iter().filter(|other| **other == (line.mask, line.score)).count();
        line.details.extend([
            format!("better={}", bucket(better)),
            format!("outdone={is_outdone} named={}", line.own != 0),
            format!("twins={} named={}", bucket(twins_before), line.own != 0),
            format!("named={} any={any_is_named} latest={}", line.own != 0, line.year.is_some() && line.year == latest),
            format!("named={} any={any_is_named} first={} last={}", line.own != 0, place == 0, place + 1 == count),
            format!("after={}", reading.word_before(line.own)),
        ]);
    }
    lines
}

/// The best-named lines, best first.
pub fn best(lines: &[Line], count: usize) -> Vec<&Line> {
    let mut best: Vec<&Line> = lines.iter().collect();
    best.sort_by_key(|line| Reverse(line.score));
    best.truncate(count);
    best
}
