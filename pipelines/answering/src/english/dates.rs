//! Dates as documents write them.

use std::cmp::Ordering;
use std::sync::LazyLock;

use ragwell_core::text::words;
use regex::Regex;

use super::words::is_among;

const MONTHS: &str = "january february march april may june july august september october november december";
const DAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";

/// Dates compare in the order of time. One without a month or a day comes before those that have them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date {
    pub year: u32,
    pub month: Option<u32>,
    pub day: Option<u32>,
}

impl Date {
    /// `None` if the two may be the same day.
    pub fn surely_cmp(self, other: Self) -> Option<Ordering> {
        let fields = |date: Self| [Some(date.year), date.month, date.day];
        let both = fields(self).into_iter().zip(fields(other)).map_while(|(own, other)| own.zip(other));
        both.map(|(own, other)| own.cmp(&other)).find(|ordering| ordering.is_ne())
    }
}

pub fn is_month_or_day(word: &str) -> bool {
    is_among(word, MONTHS) || is_among(word.trim_end_matches('s'), DAYS)
}

/// The numbers that may be years of a working document, and are no sums of money.
pub fn years_in(question: &str) -> Vec<u32> {
    let unpriced = question.split_whitespace().filter(|word| !word.contains(['$', '€', '£']));
    unpriced.filter_map(first_date).map(|date| date.year).filter(|year| *year >= 1990).collect()
}

pub fn asks_about_a_year(question: &str) -> bool {
    words(question).iter().any(|word| word == "year")
}

/// From 1, for a month's name or its first three letters.
pub fn month_number(word: &str) -> Option<u32> {
    let word = word.to_lowercase();
    let is_it = |month: &str| month == word || month[..3] == word;
    MONTHS.split(' ').position(is_it).map(|index| index as u32 + 1)
}

/// The month that a question names. "May" counts only beside a number or after "in", since it is also a verb.
pub fn month_in(question: &str) -> Option<u32> {
    let words = words(question);
    let is_a_month = |at: usize| {
        words[at] != "may"
            || (at > 0 && is_among(&words[at - 1], "in of from for"))
            || words.get(at + 1).is_some_and(|next| next.parse::<u32>().is_ok())
    };
    (0..words.len())
        .filter(|&at| words[at].len() > 3 || words[at] == "may")
        .filter(|&at| is_a_month(at))
        .find_map(|at| month_number(&words[at]))
}

/// The text's first date that has a year. In "03/04/2026" only the year is sure.
pub fn first_date(text: &str) -> Option<Date> {
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        let month = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
        let day = r"\d{1,2}";
        let before = format!(
            r"(?:(?<d1>{day})(?:st|nd|rd|th)?[ _-](?:of )?)?(?<name>{month})\.?[ _-](?:(?<d2>{day})(?:st|nd|rd|th)?,? )?"
        );
        let after = r"[-_.](?<month>0[1-9]|1[0-2])(?:[-_.](?<d3>[0-3]\d))?";
        Regex::new(&format!(r"(?i)(?:^|[^\p{{L}}\d])(?:{before}|fy)?(?<year>1\d{{3}}|20\d\d)(?:{after})?(?:$|\D)"))
            .expect("it is a valid pattern")
    });
    let found = DATE.captures(text)?;
    let number = |group: &str| found.name(group).and_then(|digits| digits.as_str().parse().ok());
    let named = found.name("name").and_then(|name| month_number(name.as_str().get(..3)?));
    Some(Date {
        year: number("year")?,
        month: named.or(number("month")),
        day: number("d1").or(number("d2")).or(number("d3")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_spellings_give_one_date() {
        let expected = Date { year: 2026, month: Some(3), day: Some(5) };
        for text in
            ["on 5 March 2026.", "March 5th, 2026", "Date: 2026-03-05T11:00:00Z", "minutes_2026_03_05", "5-Mar-2026"]
        {
            assert_eq!(first_date(text), Some(expected), "{text}");
        }
        assert_eq!(first_date("03/05/2026"), Some(Date { year: 2026, month: None, day: None }));
        assert_eq!(first_date("part 120260 or x2026"), None);
        assert_eq!([month_in("May I see it?"), month_in("What was due in May?")], [None, Some(5)]);
    }
}
