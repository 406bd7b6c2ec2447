//! Conditions on the cells that a question mentions.

use std::cmp::Reverse;

use ragwell_tables::{Kind, Role};

use super::linked::Linked;
use crate::computing::columns::{Naming, Shape};
use crate::computing::features::bucket;
use crate::computing::query::Test;
use crate::computing::reading::Reading;
use crate::computing::values::{Fit, Mention};
use crate::english::tables::cues;
use crate::english::tables::tokens::{Mask, indices};

const MAX_MENTIONS: usize = 14;

pub fn on_cells(reading: &Reading) -> Vec<Linked> {
    let content = reading.content();
    let is_in_a_period = |mask: Mask| reading.periods.iter().any(|named| named.mask & mask == mask);
    let mut mentions: Vec<(usize, &Mention)> = Vec::new();
    for (column, found) in reading.mentions.iter().enumerate() {
        let cells = &reading.table.columns[column];
        let is_a_number =
            |mask: Mask| mask.count_ones() == 1 && reading.tokens[mask.trailing_zeros() as usize].number.is_some();
        let is_by_value =
            |mask: Mask| (cells.kind != Kind::Text && is_a_number(mask)) || (cells.has_dates() && is_in_a_period(mask));
        // Beside a column "Quote", "our quotes" are not the rows that say "Quoted".
        let is_a_name = |mention: &Mention| {
            let cell = cells.texts[mention.codes[0] as usize].to_lowercase();
            let is_reworded = |at: usize| cues::is_a_participle(&cell) && reading.tokens[at].text != cell;
            mention.mask & !(reading.places.in_column | reading.places.title) == 0
                && indices(mention.mask).all(is_reworded)
        };
        // "XY-7" is not "XY-7-B".
        let is_another_code = |mention: &Mention| {
            let is_a_code = reading.tokens_that(|token| token.is_in_identifier()) & mention.mask != 0;
            reading.splits_an_identifier(mention.mask)
                || (is_a_code && mention.fit != Fit::Whole && reading.columns[column].shape == Shape::Identifier)
        };
        mentions.extend(
            found
                .iter()
                .filter(|mention| !is_by_value(mention.mask) && !is_a_name(mention) && !is_another_code(mention))
                .map(|mention| (column, mention)),
        );
    }
    mentions.sort_by_key(|(_, mention)| Reverse(((mention.mask & content).count_ones(), mention.fit)));
    let linked = mentions.into_iter().take(MAX_MENTIONS).map(|(column, mention)| on_a_cell(reading, column, mention));
    linked.filter(|linked| linked.count > 0).collect()
}

fn on_a_cell(reading: &Reading, column: usize, mention: &Mention) -> Linked {
    let Mention { mask, fit, codes } = mention;
    let cells = &reading.table.columns[column];
    let first = &cells.texts[codes[0] as usize];
    let tokens = || indices(*mask).map(|at| &reading.tokens[at]);
    let is_outdone = reading
        .mentions
        .iter()
        .flatten()
        .any(|other| other.mask & mask == *mask && (other.mask != *mask || other.fit > *fit));
    let length = (mask & reading.content()).count_ones() as usize;
    let names_a_column =
        reading.columns.iter().any(|other| other.naming > Naming::Synonym && other.mask & mask == *mask);
    let mut details = vec![
        format!("{fit:?} length={}", bucket(length)),
        format!("{fit:?} outdone={is_outdone}"),
        format!("{fit:?} cells={}", bucket(codes.len())),
        format!("{fit:?} {:?}", reading.columns[column].shape),
        format!("{fit:?} capital={} length={}", tokens().any(|token| token.is_capitalized), length.min(2)),
        format!("{fit:?} share={}", 4 * length / first.split(' ').count().max(length).max(1)),
        format!("{fit:?} names-a-column={names_a_column}"),
        format!("{fit:?} cue={}", indices(*mask).all(|at| reading.cues[at].is_some())),
        format!(
            "{fit:?} spelled={} in a name={}",
            tokens().all(|token| first.to_lowercase().contains(&token.text))
                && (*fit != Fit::Whole || first.len() <= tokens().map(|token| token.text.len() + 1).sum()),
            mask & (reading.places.in_column | reading.places.title) == *mask
        ),
        format!("{fit:?} verb={}", tokens().all(cues::looks_like_a_verb)),
        format!("{fit:?} digits={}", tokens().all(|token| token.number.is_some())),
        format!(
            "place={}",
            bucket(reading.mentions[..column].iter().flatten().filter(|other| other.mask == *mask).count())
        ),
    ];
    details.extend(tokens().filter(|_| length <= 1).map(|token| format!("{fit:?} word={}", token.key)));
    let heading = reading
        .table
        .roles
        .iter()
        .zip(&cells.codes)
        .position(|(role, code)| *role == Role::Heading && codes.contains(code));
    if let Some(row) = heading.filter(|_| codes.len() == 1) {
        return reading.link("section", column, Test::Under(row), *mask, details);
    }
    let is_whole = *fit == Fit::Whole || codes.len() == 1;
    let words: Vec<&str> = tokens().map(|token| token.text.as_str()).collect();
    let name = if is_whole { first.clone() } else { words.join(" ") };
    let test = Test::Among { codes: codes.clone(), names: vec![name], is_whole };
    reading.link(if *fit == Fit::Whole { "cell" } else { "words" }, column, test, *mask, details)
}
