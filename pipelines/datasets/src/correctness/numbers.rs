//! The numbers in a text.

use ragwell_answering::english::scoring::{MAGNITUDES, number_of};

use super::words::{is_word_char, words};

/// The text's distinct numbers, in digits or spelled out. Digits that continue a word, as in "B12", are no number.
pub fn numbers_in(text: &str) -> Vec<f64> {
    let plain = text.replace('−', "-").replace("-$", "-");
    let mut found = Vec::new();
    let mut read_up_to = 0;
    for (index, _) in plain.char_indices() {
        if index < read_up_to || plain[..index].ends_with(|c: char| is_word_char(c) || c == '.') {
            continue;
        }
        if let Some((value, rest)) = split_number(&plain[index..]) {
            found.push(value);
            read_up_to = plain.len() - rest.len();
        }
    }
    found.extend(words(text).iter().filter_map(|word| number_of(word)));
    found.sort_by(f64::total_cmp);
    found.dedup();
    found
}

/// The value of a text that is a number and no more, such as "17", "$ 1,250" or "3.5 million". The unit is ignored.
pub fn as_number(text: &str) -> Option<f64> {
    let text = text.trim();
    let amount = text.strip_prefix('$').unwrap_or(text);
    let (value, rest) = split_number(amount.trim_start())?;
    let unit = rest.trim_start();
    if unit.is_empty() || unit == "%" || MAGNITUDES.contains(&unit) { Some(value) } else { None }
}

/// The number that the text begins with, and the text after it.
fn split_number(text: &str) -> Option<(f64, &str)> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    if !unsigned.starts_with(is_digit) {
        return None;
    }
    let mut rest = unsigned.trim_start_matches(|c: char| is_digit(c) || c == ',');
    if let Some(fraction) = rest.strip_prefix('.')
        && fraction.starts_with(is_digit)
    {
        rest = fraction.trim_start_matches(is_digit);
    }
    let written = &text[..text.len() - rest.len()];
    let value: f64 = written.replace(',', "").parse().ok()?;
    Some((value, rest))
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}
