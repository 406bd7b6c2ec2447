//! Queries on one selection: its cells, one measure of it, or whether it has any row.

use super::measures::{Measured, measures};
use crate::computing::candidates::Candidates;
use crate::computing::columns::Naming;
use crate::computing::features::Bundle;
use crate::computing::query::{Measure, Query};
use crate::computing::selections::{Selected, select};
use crate::english::tables::cues::{self, Cue};

pub fn plain(candidates: &mut Candidates, selected: &Selected) {
    let reading = candidates.reading;
    let selection = || selected.selection.clone();
    let pick = selected.selection.pick;
    let count = selected.selection.rows.len();
    let sorts: Vec<&str> = selected.members.iter().map(|member| member.sort).collect();
    let with = |form: &str, more: &[Bundle]| {
        let shape = reading.plain(&format!("{form} pick={} if {}", pick.is_some(), sorts.join("+")));
        [&selected.bundles[..], more, &[shape]].concat()
    };
    // "Which invoices are overdue?" does not ask for all of them.
    let unknown = reading.content()
        & !reading.known()
        & !reading.places.near_column
        & !reading.tokens_that(cues::asks_for_a_list);
    let lists_all_in_vain = selected.members.is_empty() && pick.is_none() && count > 1 && unknown != 0;
    for column in reading.columns_that(|_| true) {
        let is_key = pick.is_some_and(|pick| pick.by == Some(column));
        let tested = selected.members.iter().find(|member| member.condition.column == column).map(|member| member.sort);
        if matches!(tested, Some("cell" | "number")) || lists_all_in_vain {
            continue;
        }
        let bundles = [
            reading.column_in("shown", column, selected.mask),
            reading.by_outline(&format!("shown key={is_key} tested={tested:?}")),
            reading.plain(&format!(
                "shown pick={} unique={} numbers={}",
                pick.is_some_and(|pick| pick.by.is_some()),
                reading.columns[column].is_unique,
                reading.table.columns[column].has_numbers()
            )),
        ];
        let stated = if reading.table.columns[column].has_numbers() { reading.cued(&[Cue::Count]) } else { 0 };
        let used = selected.used | reading.columns[column].mask | stated;
        candidates.add("cells", Query::Cells { selection: selection(), column }, used, with("cells", &bundles));
    }
    if pick.is_some_and(|pick| pick.places.take == 1) {
        return;
    }
    let mut all = measures(reading, selected.mask, false);
    all.retain(|one| count > 1 || matches!(one.measure, Measure::Count | Measure::Product(..)));
    // The number of the top three is three.
    all.retain(|one| pick.is_none() || one.measure != Measure::Count);
    for column in reading.columns_that(|column| count > 1 && reading.columns[column].naming > Naming::None) {
        let own = reading.columns[column].mask;
        let bundles = vec![reading.column_in("distinct", column, selected.mask)];
        if reading.head.counts && pick.is_none() && !reading.columns[column].is_unique {
            all.push(Measured {
                measure: Measure::Distinct(column),
                form: "distinct",
                used: own | reading.cued(&[Cue::Count, Cue::Distinct, Cue::Sum]),
                bundles,
            });
        }
    }
    let extremes = reading.cued(&[Cue::Difference, Cue::Most, Cue::Least, Cue::Best, Cue::First, Cue::Last]);
    for column in reading
        .numeric_columns()
        .into_iter()
        .filter(|_| count > 1 && (extremes.count_ones() > 1 || reading.cued(&[Cue::Difference]) != 0))
    {
        let bundles = vec![reading.column_in("summed", column, selected.mask)];
        all.push(Measured {
            measure: Measure::Range(column),
            form: "range",
            used: reading.columns[column].mask | extremes,
            bundles,
        });
    }
    for Measured { measure, form, used, mut bundles } in all {
        let is_tested = selected.members.iter().any(|member| Some(member.condition.column) == measure.column());
        bundles.push(reading.plain(&format!("{form} tested={is_tested}")));
        candidates.add(
            form,
            Query::Measure { selection: selection(), measure },
            selected.used | used,
            with(form, &bundles),
        );
    }
}

/// A no needs rows that the question is about, which fail its other conditions.
pub fn verdict(candidates: &mut Candidates, selected: &Selected) {
    let reading = candidates.reading;
    let subject = selected
        .members
        .iter()
        .filter(|member| member.count > 0)
        .min_by_key(|member| (!member.is_a_value(), member.count));
    if selected.members.is_empty() {
        return;
    }
    let subject = select(reading, subject.cloned().into_iter().collect()).selection;
    let mut bundles = selected.bundles.clone();
    bundles.push(reading.plain(&format!(
        "exists conditions={} subject={}",
        selected.members.len(),
        subject.rows.len().min(2)
    )));
    candidates.add("exists", Query::Exists { selection: selected.selection.clone(), subject }, selected.used, bundles);
}
