//! Conditions that are made from others: "A or B", "not A", and those that hold rows against A's.

use super::linked::Linked;
use crate::computing::features::bucket;
use crate::computing::query::{Anchor, Comparison, Test};
use crate::computing::reading::Reading;
use crate::english::tables::cues::{self, Cue};
use crate::english::tables::tokens::indices;

const MAX_UNIONS: usize = 7;

/// "A or B", and all the values that the question lists for one column.
pub fn unions(reading: &Reading, values: &[Linked]) -> Vec<Linked> {
    let mut groups: Vec<Vec<&Linked>> = Vec::new();
    for (index, first) in values.iter().enumerate() {
        let mut all = vec![first];
        for other in values[index + 1..].iter().filter(|other| other.condition.column == first.condition.column) {
            let ends_a_range = reading.periods.iter().any(|named| (first.mask | other.mask) & !named.mask == 0);
            if !ends_a_range && other.mask & first.mask == 0 && other.passes != first.passes {
                groups.push(vec![first, other]);
                all.extend(all.iter().all(|known| known.mask & other.mask == 0).then_some(other));
            }
        }
        groups.extend((all.len() > 2).then_some(all));
    }
    let mut found = Vec::new();
    for members in groups.into_iter().take(MAX_UNIONS) {
        let mask = members.iter().fold(0, |mask, member| mask | member.mask);
        let test = Test::Either(members.iter().map(|member| member.condition.test.clone()).collect());
        let first = members.iter().map(|member| member.mask).min().unwrap_or(0);
        let details = vec![
            format!("joint={}", reading.word_after(first)),
            format!("of={}", members.len()),
            format!("apart={}", bucket((mask & !first).trailing_zeros().saturating_sub(first.ilog2()) as usize)),
        ];
        let mut linked =
            reading.link("either", members[0].condition.column, test, mask | reading.cued(&[Cue::Or]), details);
        linked.bundles.extend(members.iter().flat_map(|member| member.bundles.clone()));
        found.extend(negated(reading, &linked));
        found.push(linked);
    }
    found
}

pub fn negated(reading: &Reading, value: &Linked) -> Option<Linked> {
    let word = cues::negation_before(&reading.tokens, value.mask.trailing_zeros() as usize)?;
    let test = Test::Not(value.condition.test.clone().into());
    let details = vec![
        format!("by={}", reading.word(Some(word))),
        format!("gap={}", value.mask.trailing_zeros() as usize - word),
    ];
    let mut linked = reading.link("not", value.condition.column, test, value.mask | 1 << word, details);
    linked.bundles.extend(&value.bundles);
    Some(linked)
}

/// "After Tern", "more seats than Tern" or "the same class as Tern".
pub fn against_a_row(reading: &Reading, value: &Linked) -> Vec<Linked> {
    let anchor = |row: Option<usize>| Anchor { row: row.unwrap_or(0), name: value.name.to_string() };
    let first = anchor(value.passes.iter().position(|passes| *passes));
    let last = anchor(value.passes.iter().rposition(|passes| *passes));
    let own = value.condition.column;
    let mut found = Vec::new();
    let mut add = |mut linked: Linked, name: String| {
        linked.bundles.extend(value.bundles.iter().copied().chain([reading.by_words(&name)]));
        linked.used |= value.used;
        found.extend((linked.count > 0).then_some(linked));
    };
    let sequence = reading.cued(&[Cue::Before, Cue::After, Cue::More, Cue::Less]) & !value.mask;
    for (is_after, is_next) in
        [(true, true), (true, false), (false, true), (false, false)].into_iter().filter(|_| sequence != 0)
    {
        let test = Test::Position { anchor: if is_after { last.clone() } else { first.clone() }, is_after, is_next };
        let sort = if is_next { "next" } else { "beyond" };
        let is_reversed = reading.table.columns.iter().filter(|cells| cells.has_dates()).any(|cells| {
            cells.values().first().and_then(|one| one.date) > cells.values().last().and_then(|one| one.date)
        });
        let details = indices(sequence)
            .map(|at| format!("after={is_after} reversed={is_reversed} {}", reading.word(Some(at))))
            .collect();
        add(reading.link(sort, own, test, value.mask | sequence, details), format!("if {sort}"));
    }
    for column in reading.ordered_columns().into_iter().filter(|&column| sequence != 0 && column != own) {
        for comparison in [Comparison::Less, Comparison::Greater] {
            let shape = reading.columns[column].shape;
            let words = || indices(sequence).map(|at| reading.word(Some(at)));
            let details = words()
                .flat_map(|word| [format!("{comparison:?} {word}"), format!("{comparison:?} {shape:?} {word}")])
                .collect();
            add(
                reading.link_to("than", column, Test::Row(comparison, first.clone()), value.mask | sequence, details),
                "if than".into(),
            );
        }
    }
    let sameness = reading.cued(&[Cue::Same, Cue::Negation]) & !value.mask;
    for column in reading.columns_that(|column| sameness != 0 && column != own) {
        let test = Test::Row(Comparison::Equal, first.clone());
        add(reading.link_to("same", column, test, value.mask | sameness, Vec::new()), "if same".into());
    }
    found
}
