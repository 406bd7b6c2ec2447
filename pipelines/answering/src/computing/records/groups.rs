//! Queries that group a selection's rows: the top groups, or a number for each.

use ragwell_tables::Kind;

use super::measures::measures;
use crate::computing::candidates::Candidates;
use crate::computing::columns::Naming;
use crate::computing::query::{Grouping, Query};
use crate::computing::selections::{Selected, direction, rankings};
use crate::english::tables::cues::{self, Cue};
use crate::english::tables::tokens::Mask;

/// A column with more distinct cells is not grouped by.
const MAX_GROUPS: usize = 20_000;

pub fn groups(candidates: &mut Candidates, selected: &Selected) {
    let reading = candidates.reading;
    let cells = &reading.table.columns;
    let mut groupings: Vec<(Grouping, Mask)> = Vec::new();
    for column in reading.columns_that(|column| cells[column].texts.len() <= MAX_GROUPS) {
        let profile = &reading.columns[column];
        if cells[column].texts.len() < cells[column].codes.len()
            && (!cells[column].has_numbers() || profile.naming > Naming::Synonym)
        {
            groupings.push((Grouping::Text(column), profile.mask));
        }
        if matches!(cells[column].kind, Kind::Date { .. }) {
            groupings
                .extend(cues::month_word(&reading.tokens).map(|at| (Grouping::Month(column), profile.mask | 1 << at)));
            groupings
                .extend(cues::year_word(&reading.tokens).map(|at| (Grouping::Year(column), profile.mask | 1 << at)));
        }
    }
    let rankings = rankings(reading, selected.mask);
    let lists_all = cues::may_ask_for_several(&reading.tokens);
    if selected.selection.rows.len() < 3 || (rankings.is_empty() && !lists_all) {
        return;
    }
    for measured in measures(reading, selected.mask, false) {
        for &(by, naming) in groupings.iter().filter(|(by, _)| Some(by.column()) != measured.measure.column()) {
            let query =
                |places| Query::Groups { selection: selected.selection.clone(), by, measure: measured.measure, places };
            let used = selected.used | measured.used | naming;
            let by_text = matches!(by, Grouping::Text(_));
            let role = reading.column_in(if by_text { "shown" } else { "dated" }, by.column(), selected.mask);
            let repeats = 4 * cells[by.column()].texts.len() / cells[by.column()].codes.len();
            let own = reading.plain(&format!(
                "grouped {} text={by_text} {:?} distinct={repeats}",
                measured.form,
                reading.columns[by.column()].naming
            ));
            let bundles = [&selected.bundles[..], &measured.bundles, &[role, own]].concat();
            for ranking in &rankings {
                let bundles =
                    [&bundles[..], &[direction(reading, ranking, &[format!("group {}", measured.form)])]].concat();
                candidates.add(
                    &format!("top group {}", measured.form),
                    query(Some(ranking.places)),
                    used | ranking.used,
                    bundles,
                );
            }
            if lists_all && naming != 0 {
                let asking = reading.plain(&format!("each group after={}", reading.word_before(naming)));
                candidates.add(
                    "each group",
                    query(None),
                    used | reading.cued(&[Cue::Each]),
                    [&bundles[..], &[asking]].concat(),
                );
            }
        }
    }
}
