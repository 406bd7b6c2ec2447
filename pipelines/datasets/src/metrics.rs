//! Scores for an answer against its references, with SQuAD's normalisation.

use std::collections::HashMap;
use std::hash::Hash;

use ragwell_core::text::canonical;
use serde::{Deserialize, Serialize};

use crate::estimate::Measures;

/// SQuAD's scorer ignores these words. They are part of the metric's definition, whatever the text's language.
const ARTICLES: [&str; 3] = ["a", "an", "the"];

/// Means over a set of questions, from 0 to 100.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Scores {
    /// The number of questions.
    pub count: usize,
    /// Token F1, best over the references.
    pub f1: f64,
    /// The share of replies that equal a reference.
    pub exact_match: f64,
    /// The share of replies that include a reference.
    pub contains: f64,
    /// The share of replies that are refusals.
    pub refusal_rate: f64,
}

/// One reply's scores, from 0 to 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub f1: f64,
    pub exact_match: f64,
    pub contains: f64,
    pub refused: bool,
    pub answerable: bool,
}

impl Outcome {
    /// With no references, the only right reply is a refusal.
    pub fn score(reply: &str, refused: bool, references: &[String]) -> Self {
        let answerable = !references.is_empty();
        if refused || !answerable {
            let right = f64::from(refused && !answerable);
            return Self { f1: right, exact_match: right, contains: right, refused, answerable };
        }
        let best = |metric: fn(&str, &str) -> f64| references.iter().map(|r| metric(reply, r)).fold(0.0, f64::max);
        Self { f1: best(f1), exact_match: best(exact_match), contains: best(contains), refused, answerable }
    }

    /// The scores from 0 to 100, under the names of the fields of [`Scores`].
    pub fn measures(&self) -> Measures {
        let f1_of_its_kind = if self.answerable { "f1_answerable" } else { "f1_unanswerable" };
        let values = [
            ("f1", self.f1),
            (f1_of_its_kind, self.f1),
            ("exact_match", self.exact_match),
            ("contains", self.contains),
            ("refusal_rate", f64::from(self.refused)),
        ];
        values.into_iter().map(|(name, value)| (name.into(), 100.0 * value)).collect()
    }
}

/// The outcomes' means. With no outcomes, every score is 0.
pub fn summarise(outcomes: &[Outcome]) -> Scores {
    let percent = |value: fn(&Outcome) -> f64| {
        100.0 * outcomes.iter().map(value).fold(0.0, |a, b| a + b) / outcomes.len().max(1) as f64
    };
    Scores {
        count: outcomes.len(),
        f1: percent(|outcome| outcome.f1),
        exact_match: percent(|outcome| outcome.exact_match),
        contains: percent(|outcome| outcome.contains),
        refusal_rate: percent(|outcome| f64::from(outcome.refused)),
    }
}

/// The text's words in lower case, without ASCII punctuation and English articles.
fn normalise(text: &str) -> Vec<String> {
    let plain: String = canonical(text).to_lowercase().chars().filter(|c| !c.is_ascii_punctuation()).collect();
    // SQuAD finds articles at any word boundary, which includes marks such as an en dash.
    let mut kept = String::new();
    for piece in plain.split_inclusive(|c: char| !c.is_alphanumeric()) {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
        if ARTICLES.contains(&word) {
            kept.push(' ');
            kept.push_str(&piece[word.len()..]);
        } else {
            kept.push_str(piece);
        }
    }
    kept.split_whitespace().map(String::from).collect()
}

/// SQuAD's token F1, from 0 to 1.
pub fn f1(reply: &str, reference: &str) -> f64 {
    let reply = normalise(reply);
    let reference = normalise(reference);
    if reply.is_empty() || reference.is_empty() {
        return f64::from(reply == reference);
    }
    overlap(&reply, &reference)
}

/// The F-measure of the items that both have, counted with their repeats.
pub(crate) fn overlap<T: Eq + Hash>(reply: &[T], reference: &[T]) -> f64 {
    let mut unmatched: HashMap<&T, usize> = HashMap::new();
    for item in reference {
        *unmatched.entry(item).or_default() += 1;
    }
    let mut shared = 0;
    for item in reply {
        if let Some(left) = unmatched.get_mut(item).filter(|left| **left > 0) {
            *left -= 1;
            shared += 1;
        }
    }
    2.0 * f64::from(shared) / (reply.len() + reference.len()).max(1) as f64
}

/// ChartQA's accuracy: a number may be 5 % off, and any other answer must be the same but for its case.
pub fn relaxed_accuracy(reply: &str, reference: &str) -> f64 {
    if let Some(found) = number(reply)
        && let Some(wanted) = number(reference)
        && wanted != 0.0
    {
        return f64::from((found - wanted).abs() / wanted.abs() <= 0.05);
    }
    f64::from(reply.to_lowercase() == reference.to_lowercase())
}

/// The number that the text is. A percentage is read as a fraction.
fn number(text: &str) -> Option<f64> {
    if text.ends_with('%') {
        let percent: f64 = text.trim_end_matches('%').trim().parse().ok()?;
        return Some(percent / 100.0);
    }
    text.trim().parse().ok()
}

pub fn exact_match(reply: &str, reference: &str) -> f64 {
    f64::from(normalise(reply) == normalise(reference))
}

fn contains(reply: &str, reference: &str) -> f64 {
    let reply = normalise(reply);
    let reference = normalise(reference);
    if reference.is_empty() {
        return f64::from(reply.is_empty());
    }
    f64::from(reply.windows(reference.len()).any(|window| window == reference))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn worked_values() {
        assert_eq!(f1("the Battle of Hastings", "Hastings"), 0.5);
        assert_eq!(f1("red red blue", "red green"), 0.4);
        assert_eq!(exact_match("The U.S.!", "us"), 1.0);
        assert_eq!(contains("It closes at 17:40.", "17:40"), 1.0);
        assert_eq!(contains("a network", "two"), 0.0);
    }

    #[test]
    fn a_refusal_is_right_only_without_references() {
        let references = ["documents".to_string()];
        assert_eq!(Outcome::score("The documents do not say.", true, &references).contains, 0.0);
        assert_eq!(Outcome::score("The documents do not say.", true, &[]).f1, 1.0);
        assert_eq!(Outcome::score("Paris", false, &[]).f1, 0.0);
    }
}
