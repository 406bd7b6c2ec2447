//! Dates as cells write them. Any part may be missing, as in "March 2026" or "5 June".

use serde::{Deserialize, Serialize};

use crate::amount::clock_fields;
use crate::english;

/// A longer cell is a text that has a date in it.
const MAX_DATE_BYTES: usize = 48;

/// Dates compare in the order of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date {
    pub year: Option<i16>,
    pub month: Option<u8>,
    pub day: Option<u8>,
    /// Since midnight.
    pub minutes: u16,
}

/// How "03/04/2026" is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DayOrder {
    DayFirst,
    MonthFirst,
}

impl Date {
    /// `usual` applies where the cell itself does not tell.
    pub fn parse(cell: &str, usual: DayOrder) -> Option<Self> {
        if cell.len() > MAX_DATE_BYTES {
            return None;
        }
        let (date, minutes) = without_time(cell);
        let date = in_digits(date, Self::order_of(cell).unwrap_or(usual)).or_else(|| with_month_name(date))?;
        let is_valid = date.month.is_none_or(|month| (1..=12).contains(&month))
            && date.day.is_none_or(|day| (1..=31).contains(&day));
        is_valid.then_some(Self { minutes, ..date })
    }

    /// The order that a date in digits must have. Points between the numbers mean that the day comes first.
    pub fn order_of(cell: &str) -> Option<DayOrder> {
        let date = without_time(cell).0;
        match numbers(date)?[..] {
            [first, _, _] if first.len() > 2 => None,
            [_, second, _] if second.parse::<u8>().ok()? > 12 => Some(DayOrder::MonthFirst),
            [first, _, _] if first.parse::<u8>().ok()? > 12 || date.contains('.') => Some(DayOrder::DayFirst),
            _ => None,
        }
    }

    /// Whether the two orders give two dates.
    pub fn is_ambiguous(cell: &str) -> bool {
        Self::parse(cell, DayOrder::DayFirst) != Self::parse(cell, DayOrder::MonthFirst)
    }

    fn civil(self) -> Option<jiff::civil::Date> {
        jiff::civil::Date::new(self.year?, self.month? as i8, self.day? as i8).ok()
    }

    /// From 1 for Monday.
    pub fn weekday(self) -> Option<u8> {
        Some(self.civil()?.weekday().to_monday_one_offset() as u8)
    }

    pub fn days_since(self, earlier: Self) -> Option<i32> {
        // Two dates without years are taken to lie in one.
        let civil = |date: Self| Self { year: date.year.or(Some(2001)), ..date }.civil();
        Some(civil(self)?.since(civil(earlier)?).ok()?.get_days())
    }

    pub fn plus_days(self, days: i32) -> Option<Self> {
        let date = self.civil()?.checked_add(jiff::Span::new().try_days(days).ok()?).ok()?;
        Some(Self { year: Some(date.year()), month: Some(date.month() as u8), day: Some(date.day() as u8), minutes: 0 })
    }
}

impl std::fmt::Display for Date {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let day = self.day.map(|day| day.to_string());
        let month = self.month.map(|month| english::month_name(month).to_string());
        let year = self.year.map(|year| year.to_string());
        write!(out, "{}", [day, month, year].into_iter().flatten().collect::<Vec<_>>().join(" "))
    }
}

fn without_time(cell: &str) -> (&str, u16) {
    let Some(colon) = cell.find(':') else { return (cell, 0) };
    let date = cell[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    let fields = clock_fields(&cell[date.len()..]).unwrap_or_default();
    let field = |at: usize| fields.get(at).and_then(|field| u8::try_from(*field).ok()).map_or(0, u16::from);
    (date.trim_end_matches([' ', 'T', ',']), 60 * field(0) + field(1))
}

fn numbers(date: &str) -> Option<Vec<&str>> {
    let date = match date.split_once(' ') {
        Some((day, rest)) if english::weekday(day.trim_end_matches(',')).is_some() => rest,
        _ => date,
    };
    let separator = date.chars().find(|c| !c.is_ascii_digit()).filter(|c| "-/.".contains(*c))?;
    let numbers: Vec<&str> = date.split(separator).map(str::trim).collect();
    let is_number = |text: &&str| (1..=4).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
    numbers.iter().all(is_number).then_some(numbers)
}

fn full_year(digits: &str) -> Option<i16> {
    let year: i16 = digits.parse().ok()?;
    match digits.len() {
        2 => Some(year + if year < 70 { 2000 } else { 1900 }),
        4 => Some(year).filter(|year| (1000..=2200).contains(year)),
        _ => None,
    }
}

fn in_digits(date: &str, order: DayOrder) -> Option<Date> {
    if date.len() == 8 && date.bytes().all(|byte| byte.is_ascii_digit()) {
        return in_digits(&format!("{}-{}-{}", &date[..4], &date[4..6], &date[6..]), order);
    }
    let (year, month, day) = match numbers(date)?[..] {
        [year, month, day] if year.len() == 4 => (year, month, Some(day)),
        [day, month, year] if order == DayOrder::DayFirst => (year, month, Some(day)),
        [month, day, year] => (year, month, Some(day)),
        [year, month] | [month, year] if year.len() == 4 && month.len() == 2 && !date.contains('.') => {
            (year, month, None)
        }
        _ => return None,
    };
    let day = day.map(str::parse).transpose().ok()?;
    Some(Date { year: Some(full_year(year)?), month: Some(month.parse().ok()?), day, minutes: 0 })
}

/// Of a range such as "5–8 June 1990", the first day is taken.
fn with_month_name(text: &str) -> Option<Date> {
    let mut date = Date::default();
    let is_hyphenated = !text.contains(' ') && text.contains(['-', '/']);
    let runs = text.as_bytes().chunk_by(|a, b| {
        (a.is_ascii_digit() && b.is_ascii_digit()) || (a.is_ascii_alphabetic() && b.is_ascii_alphabetic())
    });
    let words = runs.filter_map(|run| str::from_utf8(run).ok()).filter(|run| run.contains(char::is_alphanumeric));
    for word in words {
        if let Some(month) = english::month(word) {
            date.month = date.month.or(Some(month));
        } else if word.starts_with(char::is_alphabetic) {
            let belongs = english::weekday(word).is_some() || english::is_ordinal_ending(word) || word == "of";
            if !belongs && (date.month.is_none() || date.year.is_none()) {
                return None;
            }
        } else if word.len() == 4 || (is_hyphenated && date.month.is_some()) {
            date.year = date.year.or(full_year(word));
        } else if date.year.is_none() {
            date.day = date.day.or(word.parse().ok());
        }
    }
    date.month.map(|_| date)
}
