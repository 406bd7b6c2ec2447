//! The wording of questions whose answers have to be worked out from a table's rows.

use ragwell_core::text::words;

use super::scoring::{MAGNITUDES, number_of};
use super::words::is_among;
use crate::text::keys;

const ARITHMETIC: &str = "total sum altogether combined average mean median difference change increase decrease \
    proportion ratio percentage";
const RANKING: &str = "most least highest lowest largest smallest biggest greatest fewest longest shortest best worst \
    oldest youngest newest earliest latest cheapest dearest tallest fastest slowest top bottom maximum minimum more less \
    fewer higher lower larger smaller greater longer shorter better first last next previous before after above below \
    same only other besides consecutive exceed";
/// After "first", "last" or "next", these name a column and no order of rows.
const FIELDS: &str = "name aid class floor service review inspection renewal delivery payment due check appointment";
const QUANTITIES: &str = "qty quantity stock count amount number total units no";

/// The question's words that call for arithmetic or for putting rows in order.
pub fn operations(question: &str) -> Vec<String> {
    let words = words(question);
    let names_a_field = |at: usize| {
        is_among(&words[at], "first last next") && words.get(at + 1).is_some_and(|next| is_among(next, FIELDS))
    };
    let is_operation =
        |&at: &usize| (is_among(&words[at], ARITHMETIC) || is_among(&words[at], RANKING)) && !names_a_field(at);
    (0..words.len()).filter(is_operation).map(|at| words[at].clone()).collect()
}

pub fn is_arithmetic(operation: &str) -> bool {
    is_among(operation, ARITHMETIC)
}

/// Whether the answer is a number of things, which a table may state or may leave to be counted.
pub fn asks_how_many(question: &str) -> bool {
    let words = words(question);
    let is_it = |pair: &[String]| pair == ["how", "many"] || pair == ["number", "of"];
    let names_an_identifier = words.windows(2).any(|pair| pair[1] == "number" && !is_among(&pair[0], "the total"));
    words.windows(2).any(is_it) && !names_an_identifier
}

pub fn is_a_quantity(column: &str) -> bool {
    !keys(column).is_disjoint(&keys(QUANTITIES))
}

/// Whether the answer is a length, a height or a distance.
pub fn asks_for_a_measure(question: &str) -> bool {
    words(question).windows(2).any(|pair| pair[0] == "how" && is_among(&pair[1], "long far tall high wide deep heavy"))
}

/// Whether the answer has to hold a number, or a word for one or for a time.
pub fn asks_for_a_number(question: &str) -> bool {
    let words = words(question);
    let is_it = |pair: &[String]| {
        (pair[0] == "how" && is_among(&pair[1], "many much old"))
            || (is_among(&pair[0], "what which") && is_among(&pair[1], "year date percentage"))
    };
    words.windows(2).any(is_it) || asks_for_a_measure(question) || words.first().is_some_and(|first| first == "when")
}

/// The text's first amount, and the word after it without its plural.
pub fn amount_in(text: &str) -> Option<(f64, Option<String>)> {
    let words = words(text);
    let value_of =
        |word: &String| word.replace(',', "").parse().ok().filter(|value: &f64| value.is_finite()).or(number_of(word));
    let at = words.iter().position(|word| value_of(word).is_some())?;
    let magnitude = words.get(at + 1).and_then(|next| MAGNITUDES.iter().position(|magnitude| magnitude == next));
    let factor = magnitude.map_or(1.0, |index| 1000f64.powi(index as i32 + 1));
    let unit = words.get(at + 1 + usize::from(magnitude.is_some())).map(|unit| unit.trim_end_matches('s').to_string());
    Some((value_of(&words[at])? * factor, unit))
}
