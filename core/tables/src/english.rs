//! The English words that say what a cell holds.

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const CURRENCY_CODES: &str =
    "USD EUR GBP CHF JPY CNY RMB CAD AUD NZD SEK NOK DKK PLN CZK INR BRL ZAR MXN SGD HKD kr Rs";

/// From 1, for a month's name or its usual short form, in any letter case.
pub fn month(word: &str) -> Option<u8> {
    let word = if word.eq_ignore_ascii_case("sept") { "sep" } else { word };
    position(word, &MONTHS, |length| length == 3)
}

/// From 1 for Monday.
pub fn weekday(word: &str) -> Option<u8> {
    position(word, &WEEKDAYS, |length| length >= 3)
}

fn position(word: &str, names: &[&str], may_be_cut_to: fn(usize) -> bool) -> Option<u8> {
    let is_it = |name: &&str| {
        let opens_it = name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        opens_it && (word.len() == name.len() || may_be_cut_to(word.len()))
    };
    names.iter().position(is_it).map(|index| index as u8 + 1)
}

pub fn month_name(month: u8) -> &'static str {
    MONTHS[usize::from(month) - 1]
}

pub fn weekday_name(weekday: u8) -> &'static str {
    WEEKDAYS[usize::from(weekday) - 1]
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

pub fn is_ordinal_ending(word: &str) -> bool {
    is_among(word, "st nd rd th")
}

pub(crate) fn is_currency_code(word: &str) -> bool {
    CURRENCY_CODES.split(' ').any(|code| code == word)
}

/// What a word after a number multiplies it by. A single letter does so only for money, since "5 m" is a length.
pub fn scale(word: &str, is_money: bool) -> Option<i64> {
    match word.to_lowercase().trim_end_matches('s') {
        "thousand" => Some(1_000),
        "million" => Some(1_000_000),
        "billion" | "bn" => Some(1_000_000_000),
        "k" if is_money => Some(1_000),
        "m" | "mn" if is_money => Some(1_000_000),
        _ => None,
    }
}

/// Whether the word after an amount makes it a credit, which counts against the others.
pub(crate) fn marks_a_credit(word: &str) -> bool {
    word == "CR"
}

/// Whether the word after an amount names a side of an account.
pub(crate) fn marks_a_side(word: &str) -> bool {
    marks_a_credit(word) || word == "DR"
}

/// A cell that stands for no value.
pub fn is_placeholder(cell: &str) -> bool {
    !cell.contains(char::is_alphanumeric) || is_among(cell, "n/a na n.a. nm null nan tbc tbd tba unknown #n/a")
}

/// Whether a row's label speaks of a total, as "North total" does.
pub(crate) fn mentions_a_total(label: &str) -> bool {
    label.split(|c: char| !c.is_alphabetic()).any(|word| is_among(word, "total totals subtotal sum overall all"))
}

fn label_words(label: &str) -> Vec<&str> {
    label.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty() && !is_among(word, "grand sub")).collect()
}

/// Whether a row's label opens as a total's does.
pub(crate) fn opens_a_total(label: &str) -> bool {
    label_words(label).first().is_some_and(|word| is_among(word, "total totals subtotal gesamt summe totaal totale"))
}

/// Whether a row's label can be nothing but a total's.
pub(crate) fn is_a_total(label: &str) -> bool {
    opens_a_total(label) && label_words(label).len() == 1
}

/// Whether a label may be that of a row under the data, though a rating may be "Average" too.
pub(crate) fn is_a_statistic(label: &str) -> bool {
    matches!(label_words(label)[..], [word] if is_among(word, "sum average mean median max maximum min minimum count"))
}

/// Whether a column's name says that its numbers are years.
pub(crate) fn names_years(name: &str) -> bool {
    let years = "year years season date founded built opened closed established born since from to until released";
    name.split(|c: char| !c.is_alphabetic()).any(|word| is_among(word, years))
}
