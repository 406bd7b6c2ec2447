//! Whether two questions ask the same thing in other words, so that one's correction answers the other.

use std::collections::HashSet;

use anyhow::Result;
use ragwell_core::Call;
use ragwell_core::text::words;

use crate::english::follow_up::leans_back;
use crate::english::kind::{self, Kind};
use crate::english::names::names;
use crate::english::statement;
use crate::english::wording::{asking_part, sort_asked};
use crate::english::words::{is_directional, is_negated};
use crate::parts::Judge;
use crate::text::{has_digit, keys, share};

/// Each question, with the correction as its answer, must entail the other at least this surely.
const ENTAILED: f64 = 0.8;

/// A quick test by the words alone. The two have the same names, numbers and negation, ask for the same sort of thing,
/// and share most of their words.
pub fn may_be_the_same(one: &str, other: &str) -> bool {
    let [own, others] = [one, other].map(subject_keys);
    if share(&own, &others).min(share(&others, &own)) < 0.5 || leans_back(one) || leans_back(other) {
        return false;
    }
    let details = |text: &str, own: &HashSet<String>| -> HashSet<String> {
        own.iter().filter(|key| has_digit(key)).cloned().chain(keys(&names(text).join(" "))).collect()
    };
    let symbols = |text: &str| -> String { text.chars().filter(|c| "+#%$€£".contains(*c)).collect() };
    details(one, &own).is_subset(&others)
        && details(other, &others).is_subset(&own)
        && symbols(one) == symbols(other)
        && is_negated(one) == is_negated(other)
        && (kind::of(one) == Kind::YesOrNo) == (kind::of(other) == Kind::YesOrNo)
        && sort_asked(one).0 == sort_asked(other).0
}

fn subject_keys(question: &str) -> HashSet<String> {
    let asking = kind::subject(asking_part(question));
    &keys(asking) - &keys(&sort_asked(asking).1)
}

/// For two questions that [`may_be_the_same`]. Without an entailment model, their words must come in the same order.
pub(crate) fn is_the_same(one: &str, other: &str, answer: &str, judge: &dyn Judge, call: &Call) -> Result<bool> {
    let in_order = |question: &str| {
        let subject = subject_keys(question);
        let mut counting = words(kind::subject(asking_part(question)));
        counting.retain(|word| is_directional(word) || !keys(word).is_disjoint(&subject));
        counting.iter().map(|word| word.trim_end_matches('s').to_string()).collect::<Vec<_>>()
    };
    let is_verdict = kind::of(one) == Kind::YesOrNo;
    // "May staff park?" and "Must staff park?" have the same content words.
    if !is_verdict && in_order(one) == in_order(other) {
        return Ok(true);
    }
    // A long answer would make the two statements alike whatever was asked.
    let answer = if words(answer).len() <= 5 { answer } else { "that" };
    let [first, second] = [one, other].map(|question| {
        if is_verdict { statement::of_yes(question) } else { statement::with_answer(question, answer) }
    });
    let inferences = judge.infer(vec![(first.clone(), second.clone()), (second, first)], call)?;
    Ok(inferences.is_some_and(|both| both.iter().all(|inference| inference.entails >= ENTAILED)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_name_number_or_question_word_is_another_question() {
        let corrected = "When does bay 4 close?";
        for same in ["What time does bay 4 close?", "Please tell me when bay 4 closes", "When is bay 4 shut?"] {
            assert!(may_be_the_same(corrected, same), "{same}");
        }
        for other in [
            "When does bay 5 close?",
            "Why does bay 4 close?",
            "Does bay 4 close?",
            "When does bay 4 not close?",
            "When does bay 4 close in Leith?",
        ] {
            assert!(!may_be_the_same(corrected, other), "{other}");
        }
    }
}
