//! Queries on a table whose rows are records: lookups, counts, sums, extremes, groups and comparisons of those.

mod groups;
mod measures;
mod pairs;
mod plain;

use self::groups::groups;
use self::pairs::{across_columns, pairs, shares};
use self::plain::{plain, verdict};
use super::candidates::Candidates;
use super::conditions::conditions;
use super::query::Query;
use super::selections::{picks, selections};
use crate::english::tables::cues::Cue;

/// The best selections, on which the costlier queries are tried too.
const FAVOURITES: usize = 12;

pub fn propose(candidates: &mut Candidates) {
    let reading = candidates.reading;
    let conditions = conditions(reading);
    let selections = selections(reading, &conditions);
    let mut favourites_left = FAVOURITES;
    for selected in &selections {
        if reading.head.is_yes_or_no {
            verdict(candidates, selected);
        }
        if selected.selection.rows.is_empty() {
            let query = Query::Nothing { selection: selected.selection.clone() };
            let mut bundles = selected.bundles.clone();
            bundles.push(
                reading.plain(&format!("nothing alone={}", selected.members.iter().any(|member| member.count == 0))),
            );
            // Whatever was to be done with the rows is accounted for too.
            let operations = reading
                .columns
                .iter()
                .fold(reading.cued(&[Cue::Sum, Cue::Count, Cue::Average]), |mask, column| mask | column.mask);
            candidates.add("nothing", query, selected.used | operations, bundles);
            continue;
        }
        plain(candidates, selected);
        let Some(left) = favourites_left.checked_sub(1) else { continue };
        favourites_left = left;
        for picked in picks(reading, selected) {
            plain(candidates, &picked);
        }
        groups(candidates, selected);
        shares(candidates, selected);
        across_columns(candidates, selected);
    }
    pairs(candidates, &conditions, &selections);
}
