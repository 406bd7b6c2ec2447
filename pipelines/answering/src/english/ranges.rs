//! Applies a sentence's range or limit to the value in a question, since small models cannot compare numbers.

use std::sync::LazyLock;

use ragwell_core::text::words;
use regex::{Captures, Regex};

use super::words::is_among;
use crate::text::keys;

const VALUE: &str = r"\d{1,2}(?::\d\d)? ?[ap]m\b|\d{1,2}:\d\d|[$€£]?\d[\d,]*(?:\.\d+)?";

/// A time of day in minutes, or an amount with its currency or the word after it.
#[derive(PartialEq)]
enum Unit {
    Clock,
    Other(String),
}

fn value_of(text: &str, unit: Option<&str>) -> Option<(f64, Unit)> {
    let text = text.to_lowercase();
    let digits = text.trim_end_matches(['a', 'p', 'm', ' ']);
    if digits.contains(':') || digits.len() < text.len() {
        let (hours, minutes) = digits.split_once(':').unwrap_or((digits, "0"));
        let hours: f64 = hours.parse().ok()?;
        let hours =
            if digits.len() < text.len() { hours % 12.0 + 12.0 * f64::from(text.ends_with("pm")) } else { hours };
        return Some((60.0 * hours + minutes.parse::<f64>().ok()?, Unit::Clock));
    }
    let number = text.trim_start_matches(['$', '€', '£']);
    let currency = &text[..text.len() - number.len()];
    let unit = if currency.is_empty() { keys(unit?).into_iter().next()? } else { currency.into() };
    Some((number.replace(',', "").parse().ok()?, Unit::Other(unit)))
}

/// For "Is it open at 19:00?", "It is open from 08:00 to 21:00." becomes "It is open at 19:00.". A value that lies
/// outside is said to. Any other sentence is returned as it is.
pub fn applied(question: &str, sentence: &str) -> String {
    static ASKED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"(?i)({VALUE})(?: (\p{{L}}+))?")).expect("it is a valid pattern"));
    static BOUNDS: LazyLock<Regex> = LazyLock::new(|| {
        let range = format!(r"(?:from|between) (?<low>{VALUE}) (?:to|and|until) (?<high>{VALUE})");
        let most = format!(r"(?:up to|at most|no more than|a maximum of) (?<most>{VALUE})");
        let least = format!(r"(?:at least|a minimum of) (?<least>{VALUE})");
        Regex::new(&format!(r"(?i)\b(?:{range}|{most}|{least})(?<tail> (?<unit>\p{{L}}+))?"))
            .expect("it is a valid pattern")
    });
    let asked: Vec<Captures> = ASKED.captures_iter(question).collect();
    // A question with a range of its own is about the range.
    if BOUNDS.is_match(question) {
        return sentence.into();
    }
    // That up to 14 days are allowed does not make the limit 3 days.
    let asks_what_is_allowed = words(question).iter().any(|word| is_among(word, "can may allowed enough"));
    let apply = |found: &Captures| -> Option<String> {
        let unit = found.name("unit").map(|unit| unit.as_str());
        let bound = |names: [&str; 2]| names.iter().find_map(|name| value_of(found.name(name)?.as_str(), unit));
        let low = bound(["low", "least"]);
        let high = bound(["high", "most"]);
        let (_, own_unit) = low.as_ref().or(high.as_ref())?;
        let (written, value) = asked.iter().find_map(|asked| {
            let (value, unit) = value_of(&asked[1], asked.get(2).map(|unit| unit.as_str()))?;
            (unit == *own_unit).then(|| (asked[1].to_string(), value))
        })?;
        let is_above = low.as_ref().is_none_or(|(low, _)| value >= *low);
        let is_below = high.as_ref().is_none_or(|(high, _)| value <= *high);
        let passes_midnight = low.as_ref().zip(high.as_ref()).is_some_and(|(low, high)| low.0 > high.0);
        // "From 50 to 40" is a change, and "9:00 to 5:30" may end in the afternoon.
        let is_plain_clock = found
            .name("high")
            .is_some_and(|high| high.as_str().starts_with('0') || high.as_str().to_lowercase().ends_with('m'));
        if (passes_midnight && !is_plain_clock) || (*own_unit != Unit::Clock && !asks_what_is_allowed) {
            return None;
        }
        let is_inside = if passes_midnight { is_above || is_below } else { is_above && is_below };
        let tail = found.name("tail").map_or("", |tail| tail.as_str());
        let stated = &found[0][..found[0].len() - tail.len()];
        let at = if *own_unit == Unit::Clock { "at " } else { "" };
        Some(if is_inside {
            format!("{at}{written}{tail}")
        } else {
            format!("only {stated}, and not {at}{written}{tail}")
        })
    };
    BOUNDS.replace_all(sentence, |found: &Captures| apply(found).unwrap_or_else(|| found[0].into())).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_placed_inside_or_outside_a_range_of_its_own_unit() {
        let hours = "It is open from 08:00 to 21:00 daily.";
        assert_eq!(applied("Is bay 4 open at 7 pm?", hours), "It is open at 7 pm daily.");
        assert_eq!(
            applied("Is it open at 21:30?", hours),
            "It is open only from 08:00 to 21:00, and not at 21:30 daily."
        );
        assert_eq!(applied("Is it shut at 01:00?", "It is shut between 22:00 and 06:00."), "It is shut at 01:00.");
        let limit = "Boats may stay for up to 14 days.";
        assert_eq!(applied("May I stay 1 day?", limit), "Boats may stay for 1 days.");
        for (question, sentence) in [
            ("May I stay 3 weeks?", limit),
            ("Is the limit 3 days?", limit),
            ("Is it open at 22:00?", "It is open from 9:00 to 5:30."),
        ] {
            assert_eq!(applied(question, sentence), sentence);
        }
    }
}
