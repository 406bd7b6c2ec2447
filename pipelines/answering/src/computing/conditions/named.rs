//! Conditions that name no value, only columns.

use ragwell_tables::Kind;

use super::linked::Linked;
use crate::computing::columns::{Naming, Shape};
use crate::computing::features::bucket;
use crate::computing::filtering::passing;
use crate::computing::query::{Comparison, Condition, Test};
use crate::computing::reading::Reading;
use crate::english::tables::cues::{self, Cue};
use crate::english::tables::synonyms;
use crate::english::tables::tokens::{indices, key};

/// A column with more distinct cells holds no status.
const MAX_STATUSES: usize = 14;

/// Conditions that a column's name alone gives: "paid", "unpaid", "no medals", "without an email".
pub fn on_named_columns(reading: &Reading) -> Vec<Linked> {
    let mut found = Vec::new();
    let none = cues::none(&reading.tokens).unwrap_or(0)
        | if reading.head.is_yes_or_no { 0 } else { reading.cued(&[Cue::Blank]) };
    for (column, profile) in reading.columns.iter().enumerate() {
        let cells = &reading.table.columns[column];
        let denying = reading
            .tokens_that(|token| synonyms::denied(&token.text).is_some_and(|word| profile.keys.contains(&key(word))));
        let denial = if denying != 0 {
            denying
        } else if none != 0 && profile.mask != 0 {
            none | profile.mask
        } else {
            0
        };
        let mut tests = Vec::new();
        if profile.shape == Shape::Flag {
            let flagged = |wanted: bool| {
                let codes: Vec<u32> = (0..)
                    .zip(&cells.texts)
                    .filter(|(_, text)| synonyms::flag(text) == Some(wanted))
                    .map(|(code, _)| code)
                    .collect();
                let names = codes.iter().take(1).map(|&code| cells.texts[code as usize].clone()).collect();
                Test::Among { codes, names, is_whole: true }
            };
            tests.extend([("yes", flagged(true), profile.mask), ("no", Test::Not(flagged(true).into()), denial)]);
        } else if passing(reading.table, &Condition { column, test: Test::Blank }).contains(&true) {
            tests.extend([("filled", Test::Not(Test::Blank.into()), profile.mask), ("blank", Test::Blank, denial)]);
        }
        if cells.values().iter().any(|value| value.number.is_some_and(|number| number.is_zero())) {
            let against_zero = |comparison| Test::Number(comparison, 0.into());
            tests.extend([
                ("some", against_zero(Comparison::Greater), profile.mask),
                ("zero", against_zero(Comparison::Equal), denial),
            ]);
        }
        // "Unpaid" is any status but "Paid".
        for at in (0..reading.tokens.len()).filter(|_| cells.kind == Kind::Text && cells.texts.len() <= MAX_STATUSES) {
            let Some(denied) = synonyms::denied(&reading.tokens[at].text) else { continue };
            if let Some(code) = cells.texts.iter().position(|text| text.eq_ignore_ascii_case(denied)) {
                let test =
                    Test::Among { codes: vec![code as u32], names: vec![cells.texts[code].clone()], is_whole: true };
                tests.push(("un", Test::Not(test.into()), 1 << at));
            }
        }
        for (sort, test, mask) in tests.into_iter().filter(|(_, _, mask)| *mask != 0) {
            let mut linked = reading.link(sort, column, test, mask, vec![format!("{:?}", profile.naming)]);
            linked.bundles.push(reading.by_outline(&format!("if {sort} at all")));
            found.push(linked);
        }
    }
    found
}

/// "Over budget", or "stock below its reorder level".
pub fn between_columns(reading: &Reading) -> Vec<Linked> {
    let words = reading.tokens_that(cues::holds_columns_together);
    let columns = if words == 0 { Vec::new() } else { reading.ordered_columns() };
    let mut found = Vec::new();
    for &limit in &columns {
        let profile = &reading.columns[limit];
        let is_limit = synonyms::names_a_limit(&profile.keys);
        for &column in columns.iter().filter(|&&column| column != limit) {
            let own = &reading.columns[column];
            let are_alike = reading.table.columns[column].has_dates() == reading.table.columns[limit].has_dates();
            let are_named = own.naming > Naming::Synonym && profile.naming > Naming::Synonym && own.mask < profile.mask;
            if !are_alike || !(is_limit || are_named) {
                continue;
            }
            let is_subject = own.naming <= Naming::Synonym || own.mask < profile.mask;
            for comparison in [Comparison::Less, Comparison::AtMost, Comparison::Greater, Comparison::Equal] {
                if is_subject && indices(words).any(|at| cues::rules_out(&reading.tokens[at], comparison)) {
                    continue;
                }
                let mut details: Vec<String> = indices(words | reading.cued(&[Cue::Or]))
                    .map(|at| format!("{comparison:?} {}", reading.word(Some(at))))
                    .collect();
                details.extend([
                    format!("{comparison:?}"),
                    format!("limit={is_limit} {:?}", profile.naming),
                    format!("alike={}", own.shape == profile.shape),
                    format!("apart={}", bucket(column.abs_diff(limit))),
                ]);
                let mask =
                    words | profile.mask | if comparison == Comparison::AtMost { reading.cued(&[Cue::Or]) } else { 0 };
                found.push(reading.link_to("columns", column, Test::Column(comparison, limit), mask, details));
            }
        }
    }
    found
}
