//! Queries on a table whose rows are records: lookups, counts, sums, extremes, groups and comparisons of those.

use std::rc::Rc;

use ragwell_tables::Kind;

use super::candidates::Candidates;
use super::columns::Naming;
use super::conditions::{Linked, conditions};
use super::features::Bundle;
use super::query::{Comparison, Grouping, Measure, Operand, Operation, Query};
use super::reading::Reading;
use super::running::measure;
use super::selections::{COMPARATIVES, Selected, direction, go_together, picks, rankings, select, selections};
use crate::english::tables::cues::{self, Cue};
use crate::english::tables::synonyms;
use crate::english::tables::tokens::Mask;

/// The best selections, on which the costlier queries are tried too.
const FAVOURITES: usize = 12;
const MAX_PAIRS: usize = 4;
/// A column with more distinct cells is not grouped by.
const MAX_GROUPS: usize = 20_000;

/// A measure, with the tokens that it uses and its features.
struct Measured {
    measure: Measure,
    form: &'static str,
    used: Mask,
    bundles: Vec<Bundle>,
}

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

/// The measures that the question may ask for. Of a single row, a sum is its cell.
fn measures(reading: &Reading, taken: Mask, is_one_row: bool) -> Vec<Measured> {
    let of_column = |measure, form, role, cues: &[Cue]| {
        let column = match measure {
            Measure::Distinct(column) => column,
            other => other.column().unwrap_or(0),
        };
        let bundles = vec![reading.column_in(role, column, taken)];
        Measured { measure, form, used: reading.columns[column].mask | reading.cued(cues), bundles }
    };
    let head = reading.head.noun.map_or(0, |at| 1 << at);
    let counted =
        reading.columns.iter().filter(|column| column.mask & head & !taken != 0).max_by_key(|column| column.naming);
    let bundles = vec![
        reading.plain(&format!("counts {:?}", counted.map(|column| (column.naming, column.shape, column.is_unique)))),
    ];
    let mut all =
        vec![Measured { measure: Measure::Count, form: "count", used: reading.cued(&[Cue::Count, Cue::Sum]), bundles }];
    let numeric = reading
        .columns_that(|column| matches!(reading.table.columns[column].kind, Kind::Number { .. } | Kind::Clock { .. }));
    for &column in &numeric {
        all.push(of_column(
            if is_one_row { Measure::Cell(column) } else { Measure::Sum(column) },
            "sum",
            "summed",
            &[Cue::Sum, Cue::Count],
        ));
        if !is_one_row && reading.cued(&[Cue::Average]) != 0 {
            all.push(of_column(Measure::Average(column), "average", "summed", &[Cue::Average, Cue::Count, Cue::Each]));
        }
        if !is_one_row && reading.cued(&[Cue::Median]) != 0 {
            all.push(of_column(Measure::Median(column), "average", "summed", &[Cue::Median]));
        }
    }
    let is = |column: &usize, named: fn(&[String]) -> bool| named(&reading.columns[*column].keys);
    let quantity =
        numeric.iter().find(|column| is(column, synonyms::names_a_quantity) && !is(column, synonyms::names_a_limit));
    let prices =
        numeric.iter().filter(|column| is(column, synonyms::names_a_price) && cues::may_ask_for_worth(&reading.tokens));
    for (&quantity, &price) in prices.filter_map(|price| quantity.zip(Some(price))) {
        let mut product = of_column(Measure::Product(quantity, price), "product", "priced", &[Cue::Sum]);
        product.used |= reading.columns[quantity].mask;
        all.push(product);
    }
    all
}

fn plain(candidates: &mut Candidates, selected: &Selected) {
    let reading = candidates.reading;
    let selection = || selected.selection.clone();
    let pick = selected.selection.pick;
    let count = selected.selection.rows.len();
    let sorts: Vec<&str> = selected.members.iter().map(|member| member.sort).collect();
    let with = |form: &str, more: &[Bundle]| {
        let shape = reading.plain(&format!("{form} pick={} if {}", pick.is_some(), sorts.join("+")));
        [&selected.bundles[..], more, &[shape]].concat()
    };
    for column in reading.columns_that(|_| true) {
        let is_key = pick.is_some_and(|pick| pick.by == Some(column));
        let tested = selected.members.iter().find(|member| member.condition.column == column).map(|member| member.sort);
        if matches!(tested, Some("cell" | "number")) {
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
fn verdict(candidates: &mut Candidates, selected: &Selected) {
    let reading = candidates.reading;
    let Some(subject) = selected
        .members
        .iter()
        .filter(|member| member.count > 0)
        .min_by_key(|member| (!member.is_a_value(), member.count))
    else {
        return;
    };
    let subject = select(reading, vec![subject.clone()]).selection;
    let mut bundles = selected.bundles.clone();
    bundles.push(reading.plain(&format!(
        "exists conditions={} subject={}",
        selected.members.len(),
        subject.rows.len().min(2)
    )));
    candidates.add("exists", Query::Exists { selection: selected.selection.clone(), subject }, selected.used, bundles);
}

fn groups(candidates: &mut Candidates, selected: &Selected) {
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

fn operand(selected: &Selected, measure: Measure, name: &Rc<str>) -> Operand {
    Operand { selection: selected.selection.clone(), measure, name: name.clone() }
}

fn shares(candidates: &mut Candidates, selected: &Selected) {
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
fn across_columns(candidates: &mut Candidates, selected: &Selected) {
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
fn pairs(candidates: &mut Candidates, conditions: &[Linked], selections: &[Selected]) {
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
