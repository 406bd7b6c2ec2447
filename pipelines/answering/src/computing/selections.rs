//! Joins conditions into selections of rows, and picks rows from those by rank.

use std::cmp::Reverse;
use std::rc::Rc;

use ragwell_tables::Role;

use super::conditions::Linked;
use super::features::{Bundle, bucket, crossed};
use super::filtering::picked;
use super::query::{Pick, Places, Selection};
use super::reading::Reading;
use crate::english::tables::cues::Cue;
use crate::english::tables::tokens::{Mask, indices};

const MAX_CONDITIONS: usize = 4;
/// The sets of conditions that are tried.
const MAX_SETS: usize = 4_000;
/// The selections that are kept, times the table's rows. It bounds the time that a large table takes.
const MAX_ROW_VISITS: usize = 2_400_000;
const MAX_SELECTIONS: usize = 80;
const MIN_SELECTIONS: usize = 8;
pub const SUPERLATIVES: [Cue; 5] = [Cue::Most, Cue::Least, Cue::Best, Cue::First, Cue::Last];
pub const COMPARATIVES: [Cue; 4] = [Cue::More, Cue::Less, Cue::Before, Cue::After];

/// A selection, with the tokens that it uses and its features.
#[derive(Clone)]
pub struct Selected {
    pub selection: Rc<Selection>,
    pub members: Vec<Linked>,
    /// The tokens that its conditions stand for; and those with the names of their columns.
    pub mask: Mask,
    pub used: Mask,
    pub bundles: Vec<Bundle>,
}

/// The selections that use most of the question's words, best first.
pub fn selections(reading: &Reading, conditions: &[Linked]) -> Vec<Selected> {
    let mut sets: Vec<Vec<usize>> = vec![Vec::new()];
    let mut done = 0;
    while done < sets.len() && sets.len() < MAX_SETS {
        let set = sets[done].clone();
        done += 1;
        let next = set.last().map_or(0, |last| last + 1)..conditions.len();
        for index in next.filter(|_| set.len() < MAX_CONDITIONS) {
            if set.iter().all(|&member| go_together(&conditions[member], &conditions[index])) {
                sets.push([&set[..], &[index]].concat());
            }
        }
    }
    let content = reading.content();
    let worth = |set: &Vec<usize>| {
        let members = || set.iter().map(|&index| &conditions[index]);
        let sure =
            members().filter(|member| matches!(member.sort, "cell" | "date" | "dates" | "either" | "bound" | "not"));
        let count = |mask: Mask| (mask & content).count_ones() as i32;
        let used = members().fold(0, |mask, member| mask | member.used);
        2 * count(used) + 2 * count(used & reading.binding) + count(sure.fold(0, |mask, member| mask | member.mask))
            - 2 * set.len() as i32
    };
    let room = (MAX_ROW_VISITS / reading.table.len().max(1)).clamp(MIN_SELECTIONS, MAX_SELECTIONS);
    sets[1..].sort_by_cached_key(|set| Reverse(worth(set)));
    // Most of the long sets leave no row, and would crowd the short ones out.
    let mut empty_left = room / 4;
    let mut kept = Vec::new();
    for set in sets.iter().take(4 * room) {
        let selected = select(reading, set.iter().map(|&index| conditions[index].clone()).collect());
        if selected.selection.rows.is_empty() {
            let Some(left) = empty_left.checked_sub(1) else { continue };
            empty_left = left;
        }
        kept.push(selected);
        if kept.len() == room {
            break;
        }
    }
    kept
}

pub fn go_together(one: &Linked, other: &Linked) -> bool {
    let is_one_value = |linked: &Linked| matches!(linked.sort, "cell" | "number" | "either");
    let exclude_each_other = one.condition.column == other.condition.column && is_one_value(one) && is_one_value(other);
    one.mask & other.mask == 0 && !exclude_each_other
}

pub fn select(reading: &Reading, members: Vec<Linked>) -> Selected {
    let table = reading.table;
    let passes_all =
        |row: usize, but: usize| members.iter().enumerate().all(|(at, member)| at == but || member.passes[row]);
    let data = || (0..table.len()).filter(|&row| table.roles[row] == Role::Data);
    let rows: Vec<usize> = data().filter(|&row| passes_all(row, usize::MAX)).collect();
    let mut bundles: Vec<Bundle> = members.iter().flat_map(|member| member.bundles.iter().copied()).collect();
    for (at, member) in members.iter().enumerate() {
        if !data().any(|row| !member.passes[row] && passes_all(row, at)) {
            bundles.push(reading.plain(&format!("needless {}", member.sort)));
        }
        if members[..at].iter().any(|other| other.condition.column == member.condition.column) {
            bundles.push(reading.plain(&format!("column twice {}", member.sort)));
        }
    }
    bundles.push(reading.plain(&format!("conditions={}", members.len())));
    Selected {
        selection: Rc::new(Selection {
            conditions: members.iter().map(|member| member.condition.clone()).collect(),
            pick: None,
            rows,
        }),
        mask: members.iter().fold(0, |mask, member| mask | member.mask),
        used: members.iter().fold(0, |mask, member| mask | member.used),
        members,
        bundles,
    }
}

/// Places in a ranking that the question may ask for, with the tokens that ask.
pub struct Ranking {
    pub places: Places,
    pub used: Mask,
    /// The words that tell its direction.
    pub words: Mask,
}

pub fn rankings(reading: &Reading, taken: Mask) -> Vec<Ranking> {
    let superlatives = reading.cued(&SUPERLATIVES) & !taken;
    let words = if superlatives != 0 { superlatives } else { reading.cued(&COMPARATIVES) & !taken };
    let mut spans = Vec::new();
    if words != 0 {
        spans.push((0, 1, words));
    }
    for (at, token) in reading.tokens.iter().enumerate().filter(|(at, _)| taken >> at & 1 == 0) {
        let Some(number) =
            token.number.and_then(|number| usize::try_from(number).ok()).filter(|number| (2..=20).contains(number))
        else {
            continue;
        };
        if token.is_ordinal {
            spans.push((number - 1, 1, words | 1 << at));
        } else if superlatives != 0 {
            spans.push((0, number, words | 1 << at));
        }
    }
    let both_ways = |(skip, take, used)| {
        [true, false].map(|is_descending| Ranking { places: Places { is_descending, skip, take }, used, words })
    };
    spans.into_iter().flat_map(both_ways).collect()
}

/// The features of ranking things of this description in this direction.
pub fn direction(reading: &Reading, ranking: &Ranking, descriptions: &[String]) -> Bundle {
    let Places { is_descending, skip, take } = ranking.places;
    let name = format!("{} {descriptions:?} {skip} {take} {}", is_descending, ranking.words);
    reading.described.bundles.borrow_mut().named(&name, || {
        let mut details = descriptions.to_vec();
        for at in indices(ranking.words) {
            for word in [reading.word(Some(at)).to_string(), format!("{:?}", reading.cues[at])] {
                details.extend(descriptions.iter().map(|description| format!("{word} {description}")));
                details.push(format!("{word} {}", reading.word(Some(at + 1))));
                details.push(word);
            }
        }
        let mut features = crossed(if is_descending { "down" } else { "up" }, &details);
        features.push(format!("places skip={} take={} cued={}", skip.min(1), take.min(2), ranking.words != 0));
        features
    })
}

pub fn picks(reading: &Reading, base: &Selected) -> Vec<Selected> {
    let mut found = Vec::new();
    let rows = &base.selection.rows;
    for ranking in rankings(reading, base.mask).iter().filter(|_| rows.len() > 1) {
        for by in reading.ordered_columns().into_iter().map(Some).chain([None]) {
            let pick = Pick { by, places: ranking.places };
            let kept = picked(reading.table, rows, pick);
            if kept.is_empty() || kept.len() == rows.len() {
                continue;
            }
            let mut bundles = base.bundles.clone();
            let mut descriptions = vec!["order".into()];
            if let Some(column) = by {
                let profile = &reading.columns[column];
                descriptions = profile.keys.iter().take(3).map(|key| format!("name={key}")).collect();
                descriptions.extend([format!("{:?}", profile.shape), format!("{:?}", profile.naming)]);
                bundles.push(reading.column_in("ranked", column, base.mask));
            }
            bundles.push(direction(reading, ranking, &descriptions));
            bundles.push(reading.by_words(if by.is_some() { "pick by column" } else { "pick by order" }));
            bundles.push(reading.plain(&format!("ties={}", bucket(kept.len().saturating_sub(pick.places.take)))));
            found.push(Selected {
                selection: Rc::new(Selection {
                    conditions: base.selection.conditions.clone(),
                    pick: Some(pick),
                    rows: kept,
                }),
                members: base.members.clone(),
                mask: base.mask,
                used: base.used | ranking.used | by.map_or(0, |column| reading.columns[column].mask),
                bundles,
            });
        }
    }
    found
}
