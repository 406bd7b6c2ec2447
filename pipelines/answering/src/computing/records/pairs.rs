//! Queries on two numbers: a part and its whole, two columns of the same rows, or the rows of two values.

use std::rc::Rc;

use super::measures::{Measured, measures};
use crate::computing::candidates::Candidates;
use crate::computing::conditions::Linked;
use crate::computing::query::{Comparison, Measure, Operand, Operation, Query};
use crate::computing::reading::Reading;
use crate::computing::running::measure;
use crate::computing::selections::{COMPARATIVES, Selected, go_together, select};
use crate::english::tables::cues::{self, Cue};
use crate::english::tables::tokens::Mask;

const MAX_PAIRS: usize = 4;

fn operand(selected: &Selected, measure: Measure, name: &Rc<str>) -> Operand {
    Operand { selection: selected.selection.clone(), measure, name: name.clone() }
}

pub fn shares(candidates: &mut Candidates, selected: &Selected) {
    let reading = candidates.reading;
    let words = reading.cued(&[Cue::Percent]);
    for (at, part) in selected.members.iter().enumerate().filter(|_| words != 0) {
        let mut others = selected.members.clone();
        others.remove(at);
        let is_last = others.iter().all(|other| other.mask < part.mask);
        let whole = select(reading, others);
        for measured in measures(reading, selected.mask, false) {
            let operands =
                vec![operand(selected, measured.measure, &part.name), operand(&whole, measured.measure, &"".into())];
            let bundles = [
                &selected.bundles[..],
                &measured.bundles,
                &[reading.plain(&format!("share of {} last={is_last}", part.sort))],
            ]
            .concat();
            let query = Query::Combine { operation: Operation::Share, operands };
            candidates.add(&format!("share {}", measured.form), query, selected.used | measured.used | words, bundles);
        }
    }
}

/// The operations on two numbers that the question may ask for, each with its name and its words.
fn operations(reading: &Reading) -> Vec<(Operation, &'static str, Mask)> {
    let comparing = reading.cued(&COMPARATIVES) | reading.cued(&[Cue::Same]);
    if reading.head.is_yes_or_no {
        let each =
            [(Comparison::Greater, "is greater"), (Comparison::Less, "is less"), (Comparison::Equal, "is equal")];
        return each.map(|(comparison, form)| (Operation::Compare(comparison), form, comparing)).into();
    }
    let mut all = Vec::new();
    let change = reading.cued(&[Cue::Change]);
    let percent = reading.cued(&[Cue::Percent]);
    if cues::may_ask_for_a_gap(&reading.tokens) {
        all.push((Operation::Gap, "gap", comparing | change | reading.cued(&[Cue::Difference, Cue::Count])));
    }
    if change != 0 && percent != 0 {
        all.push((Operation::PercentChange, "percent change", change | percent));
    }
    if reading.cued(&[Cue::Ratio]) != 0 {
        all.push((Operation::Ratio, "ratio", reading.cued(&[Cue::Ratio])));
    }
    all
}

/// Two columns of the same rows, as budget and spending, or start and end.
pub fn across_columns(candidates: &mut Candidates, selected: &Selected) {
    let reading = candidates.reading;
    let mut columns = reading.ordered_columns();
    columns.truncate(4);
    columns.sort_by_key(|&column| (reading.columns[column].mask.trailing_zeros(), column));
    let is_one_row = selected.selection.rows.len() == 1;
    for (index, &one) in columns.iter().enumerate() {
        for &other in &columns[index + 1..] {
            let [first, second] = [one, other].map(|column| &reading.columns[column]);
            let cells = &reading.table.columns;
            if cells[one].has_dates() != cells[other].has_dates() || (cells[one].has_dates() && !is_one_row) {
                continue;
            }
            let mut operations = operations(reading);
            operations.retain(|(operation, ..)| *operation != Operation::PercentChange);
            if reading.cued(&[Cue::Percent]) != 0 {
                operations.push((Operation::Share, "share", reading.cued(&[Cue::Percent])));
            }
            if first.mask != 0 && second.mask != 0 && first.mask != second.mask && !cells[one].has_dates() {
                operations.push((Operation::Sum, "plus", reading.cued(&[Cue::Sum, Cue::Count])));
            }
            let of = |column: usize| {
                operand(
                    selected,
                    if is_one_row { Measure::Cell(column) } else { Measure::Sum(column) },
                    &cells[column].name.as_str().into(),
                )
            };
            for (operation, form, words) in operations {
                let fit = format!(
                    "across {form} {:?} {:?} alike={} one={is_one_row}",
                    first.naming,
                    second.naming,
                    first.shape == second.shape
                );
                let roles = [one, other].map(|column| reading.column_in("paired", column, selected.mask));
                let bundles = [&selected.bundles[..], &roles, &[reading.plain(&fit)]].concat();
                let mut operands = vec![of(one), of(other)];
                if operation == Operation::Share {
                    operands.sort_by_key(|operand| measure(reading.table, &operand.selection.rows, operand.measure));
                }
                let query = Query::Combine { operation, operands };
                candidates.add(
                    &format!("across {form}"),
                    query,
                    selected.used | first.mask | second.mask | words,
                    bundles,
                );
            }
        }
    }
}

/// Two values of one column, as in "How many more seats has Tern than Skua?".
pub fn pairs(candidates: &mut Candidates, conditions: &[Linked], selections: &[Selected]) {
    let reading = candidates.reading;
    let values: Vec<&Linked> = conditions.iter().filter(|linked| linked.is_a_value() && linked.count > 0).collect();
    let is_pair = |one: &Linked, other: &Linked| {
        one.condition.column == other.condition.column
            && one.mask & other.mask == 0
            && one.mask < other.mask
            && one.passes != other.passes
    };
    let all = values
        .iter()
        .flat_map(|one| values.iter().filter(|other| is_pair(one, other)).map(move |other| [*one, *other]));
    for sides in all.take(MAX_PAIRS).filter(|_| !operations(reading).is_empty()) {
        let fits = |member: &Linked| sides.iter().all(|side| go_together(side, member));
        // A condition that both sides share stands in the selections beside one of them.
        let shared = selections.iter().flat_map(|selected| &selected.members).filter(|member| fits(member));
        let mut contexts: Vec<Vec<Linked>> = vec![Vec::new()];
        for member in shared {
            if contexts.len() < MAX_PAIRS
                && !contexts.iter().flatten().any(|known| Rc::ptr_eq(&known.condition, &member.condition))
            {
                contexts.push(vec![member.clone()]);
            }
        }
        for context in contexts {
            let selected = sides.map(|side| select(reading, [&context[..], std::slice::from_ref(side)].concat()));
            if selected.iter().all(|one| !one.selection.rows.is_empty()) {
                compare(candidates, sides, &selected);
            }
        }
    }
}

fn compare(candidates: &mut Candidates, sides: [&Linked; 2], [one, other]: &[Selected; 2]) {
    let reading = candidates.reading;
    let taken = one.mask | other.mask;
    let is_one_row = one.selection.rows.len() == 1 && other.selection.rows.len() == 1;
    let mut all = measures(reading, taken, is_one_row);
    for column in reading.columns_that(|column| reading.table.columns[column].has_dates()) {
        let bundles = vec![reading.column_in("dated", column, taken)];
        all.push(Measured {
            measure: Measure::Cell(column),
            form: "date",
            used: reading.columns[column].mask,
            bundles,
        });
    }
    for measured in all {
        for (operation, form, words) in operations(reading) {
            let mut operands =
                vec![operand(one, measured.measure, &sides[0].name), operand(other, measured.measure, &sides[1].name)];
            if operation == Operation::PercentChange {
                operands.reverse();
            }
            let fit = reading.by_outline(&format!("pair {} one={is_one_row}", measured.form));
            let bundles = [&one.bundles[..], &sides[1].bundles, &measured.bundles, &[fit]].concat();
            let used = one.used | other.used | measured.used | words;
            candidates.add(&format!("pair {form}"), Query::Combine { operation, operands }, used, bundles);
        }
    }
}
