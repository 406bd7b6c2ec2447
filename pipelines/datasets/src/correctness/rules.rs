//! One rule for each form of reference: a long answer, a yes or a no, a number, a choice, and any other phrase.

use std::collections::HashSet;

use ragwell_answering::english::words::is_yes_or_no;
use ragwell_core::{Question, Style};

use super::numbers::{as_number, numbers_in};
use super::words::{has_within, key_stems, words};

/// A reference with more words than this is a long answer.
const MAX_PHRASE_WORDS: usize = 12;
/// A reply to a long reference may be this many times as long, and may always have `LONG_REPLY_WORDS`.
const LONG_REPLY_FACTOR: usize = 3;
const LONG_REPLY_WORDS: usize = 80;
/// A sentence with more numbers of its own than this has not picked one.
const MAX_NEW_NUMBERS: usize = 3;
/// The relative error that rounding may cause.
const TOLERANCE: f64 = 0.005;
const YEARS: std::ops::RangeInclusive<f64> = 1000.0..=2100.0;
const WORDS_BEFORE_CHOICE: usize = 3;
/// A phrase must stand within this many words of the reply's start.
const OPENING_WORDS: usize = 40;

/// Whether the reply gives the answer that the reference gives.
pub fn agrees(question: &Question, reply: &str, reference: &str) -> bool {
    let asked = words(&question.question);
    let replied = words(reply);
    let expected = words(reference);
    let is_long = question.style == Style::Full || expected.len() > MAX_PHRASE_WORDS;
    // Every reply would cover a reference that has no key words, such as "No."
    if is_long && !key_stems(&expected).is_empty() {
        return covers(&asked, &replied, &expected);
    }
    if let [word] = expected.as_slice()
        && is_yes_or_no(word)
    {
        return replied.first() == Some(word);
    }
    if let Some(value) = as_number(reference) {
        return states_number(&question.question, reply, value);
    }
    // A reply that only repeats "the ferry or the bus" includes either choice, so the right one must lead.
    if has_within(&asked, asked.len(), &expected) {
        return has_within(&replied, WORDS_BEFORE_CHOICE + expected.len(), &expected);
    }
    // A list's items may come in any order.
    let opening = OPENING_WORDS.max(2 * expected.len());
    reference.split(", ").all(|item| has_within(&replied, opening, &words(item)))
}

/// Whether the reply has half of the reference's key words, without being far longer. Those of the question count
/// only if the reference has no others.
fn covers(asked: &[String], replied: &[String], expected: &[String]) -> bool {
    let all = key_stems(expected);
    let added: HashSet<String> = all.difference(&key_stems(asked)).cloned().collect();
    let wanted = if added.is_empty() { all } else { added };
    let found = wanted.intersection(&key_stems(replied)).count();
    2 * found >= wanted.len() && replied.len() <= LONG_REPLY_WORDS.max(LONG_REPLY_FACTOR * expected.len())
}

/// Whether the reply's first sentence gives the value. A number from the question counts only if it stands alone.
fn states_number(question: &str, reply: &str, value: f64) -> bool {
    let asked = numbers_in(question);
    let mut offered = numbers_in(first_sentence(reply));
    if offered.len() > 1 {
        offered.retain(|number| !asked.contains(number));
    }
    let is_year = value.fract() == 0.0 && YEARS.contains(&value);
    let margin = if is_year { 0.0 } else { TOLERANCE * value.abs() };
    offered.len() <= MAX_NEW_NUMBERS && offered.iter().any(|number| (number - value).abs() <= margin)
}

fn first_sentence(reply: &str) -> &str {
    let line = reply.trim().lines().next().unwrap_or_default();
    for (index, _) in line.match_indices(char::is_whitespace) {
        if line[..index].ends_with(['.', '!']) {
            return &line[..index];
        }
    }
    line
}
