//! Arithmetic on the cells of a report's table, whose rows and columns both have labels: changes, ratios, shares and
//! averages along one row or down one column.

use std::collections::HashSet;
use std::rc::Rc;

use ragwell_tables::Role;

use super::candidates::Candidates;
use super::columns::Shape;
use super::features::{Bundle, bucket};
use super::lines::{self, Line};
use super::query::{Anchor, Condition, Filter, Measure, Operand, Operation, Query, Selection, Test};
use super::reading::Reading;
use super::selections::{COMPARATIVES, SUPERLATIVES};
use crate::english::tables::cues::{self, Cue};
use crate::english::tables::tokens::Mask;

/// A longer table holds records.
const MAX_ROWS: usize = 150;
/// The lines that are tried alone, and as members of pairs.
const BEST_LINES: usize = 5;

/// Some lines of one axis, crossed with one line of the other.
#[derive(Clone, Copy)]
struct Cut<'a> {
    fixed: &'a Line,
    members: &'a [&'a Line],
    /// Whether the members are rows.
    goes_down: bool,
    /// How the members were chosen, for the ranker.
    choice: &'a str,
}

pub fn propose(candidates: &mut Candidates) {
    let reading = candidates.reading;
    let table = reading.table;
    let values = &table.columns[(lines::label_column(reading) + 1).min(table.columns.len())..];
    let numeric = values.iter().filter(|column| column.has_numbers()).count();
    let has_codes =
        reading.columns.get(lines::label_column(reading)).is_some_and(|labels| labels.shape == Shape::Identifier);
    let names_a_code = has_codes && reading.source.prose.is_empty();
    if names_a_code || table.len() > MAX_ROWS || numeric == 0 || 2 * numeric < values.len() || reading.head.is_yes_or_no
    {
        return;
    }
    let rows = lines::rows(reading);
    let columns = lines::columns(reading);
    for row in lines::best(&rows, BEST_LINES) {
        for column in lines::best(&columns, BEST_LINES) {
            let query = Query::Cells { selection: selection(reading, row), column: column.index };
            let bundles = vec![
                row.bundle(reading, true, "fixed"),
                column.bundle(reading, false, "fixed"),
                overlap(reading, row, &[column]),
            ];
            candidates.add("cell", query, row.mask | column.mask | reading.cued(&[Cue::Count]), bundles);
        }
    }
    for (goes_down, along, across) in [(false, &columns, &rows), (true, &rows, &columns)] {
        let sets = sets(along);
        for (index, fixed) in lines::best(across, BEST_LINES - 1).into_iter().enumerate() {
            for (choice, members) in &sets {
                let cut = Cut { fixed, members, goes_down, choice };
                if members.len() == 2 {
                    on_two(candidates, cut);
                    on_two(candidates, Cut { members: &[members[1], members[0]], ..cut });
                }
                on_several(candidates, cut, index == 0);
            }
        }
    }
}

/// The sets of lines that a question may mean, each in the order in which it names them.
fn sets(lines: &[Line]) -> Vec<(&'static str, Vec<&Line>)> {
    let mut best = lines::best(lines, BEST_LINES);
    let mut sets: Vec<(&str, Vec<&Line>)> = Vec::new();
    let named: Vec<&Line> = best.iter().copied().filter(|line| line.own != 0).collect();
    best.extend(
        lines.iter().rfind(|line| line.is_total).filter(|total| best.iter().all(|line| line.index != total.index)),
    );
    for (index, &one) in best.iter().enumerate() {
        sets.extend(best[index + 1..].iter().map(|&other| ("pair", vec![one, other])));
    }
    sets.extend((3..=named.len()).map(|count| ("named", named[..count].to_vec())));
    let months: Vec<&Line> = lines.iter().filter(|line| line.own != 0 && line.group.is_empty()).collect();
    sets.extend((months.len() > 2).then_some(("spanned", months)));
    let mut groups: Vec<&str> = lines.iter().map(|line| line.group.as_str()).collect();
    groups.sort_unstable();
    groups.dedup();
    let parts = || lines.iter().filter(|line| !line.is_total);
    for group in groups.iter().filter(|_| groups.len() > 1).take(2 * BEST_LINES) {
        sets.push(("group", parts().filter(|line| line.group == *group).collect()));
    }
    let first_total = lines.iter().position(|line| line.is_total).filter(|first| first + 1 < lines.len());
    sets.extend(first_total.map(|first| ("above a total", lines[..first].iter().collect())));
    sets.push(("all", parts().collect()));
    sets.retain(|(_, members)| members.len() > 1);
    for (_, members) in sets.iter_mut().filter(|(choice, _)| matches!(*choice, "pair" | "named")) {
        let shared = members.iter().fold(Mask::MAX, |all, line| all & line.mask);
        members.sort_by_key(|line| ((line.mask & !shared).trailing_zeros(), line.index));
    }
    sets
}

fn selection(reading: &Reading, row: &Line) -> Rc<Selection> {
    let table = reading.table;
    let column = lines::label_column(reading);
    let labels = &table.columns[column];
    let has_namesake = (0..table.len()).any(|other| {
        other != row.index && labels.codes[other] == labels.codes[row.index] && table.roles[other] != Role::Heading
    });
    let name = if has_namesake && !row.group.is_empty() {
        format!("{}: {}", row.group.trim_end_matches(':'), row.name)
    } else {
        row.name.to_string()
    };
    let condition = Condition { column, test: Test::Is(Anchor { row: row.index, name }) };
    Rc::new(Selection { conditions: vec![Rc::new(condition)], pick: None, rows: vec![row.index] })
}

fn overlap(reading: &Reading, fixed: &Line, members: &[&Line]) -> Bundle {
    let shares_words = members.iter().any(|member| member.own & fixed.own != 0);
    reading.plain(&format!("lines share words={shares_words}"))
}

fn add(candidates: &mut Candidates, cut: Cut, operation: Operation, form: &str, words: Mask, mut bundles: Vec<Bundle>) {
    let reading = candidates.reading;
    let Cut { fixed, members, goes_down, choice } = cut;
    let years: HashSet<u16> = members.iter().filter_map(|line| line.year).collect();
    let asks_for_years = years.len() == members.len() && matches!(operation, Operation::Which(_));
    let operand = |member: &&Line| {
        let name = member.year.filter(|_| asks_for_years).map_or(member.name.clone(), |year| year.to_string().into());
        let (row, column) = if goes_down { (*member, fixed) } else { (fixed, *member) };
        Operand { selection: selection(reading, row), measure: Measure::Cell(column.index), name }
    };
    let is_listed = matches!(choice, "pair" | "named");
    // A sheet's whole column is a matter for its records, which can be filtered.
    if goes_down && !is_listed && reading.source.prose.is_empty() && choice != "group" {
        return;
    }
    let is_percent = |line: &&Line| reading.columns[line.index].shape == Shape::Percent;
    if !goes_down && operation != Operation::List && members.iter().any(is_percent) && !members.iter().all(is_percent) {
        return;
    }
    let shared = members.iter().fold(Mask::MAX, |all, line| all & line.mask);
    let told_apart = members.iter().filter(|line| line.mask & !shared != 0).count();
    let with_years = members.iter().filter(|line| line.year.is_some()).count();
    // "The total stock" is not that of any two rows.
    if goes_down && is_listed && told_apart == 0 && with_years == 0 {
        return;
    }
    let is_one_group = members.iter().all(|line| line.group == members[0].group);
    let set = format!(
        "{choice} down={goes_down} years={} apart={}",
        with_years == members.len(),
        told_apart == members.len()
    );
    bundles.extend(members.iter().filter(|_| is_listed).map(|line| line.bundle(reading, goes_down, "member")));
    bundles.extend([
        fixed.bundle(reading, !goes_down, if operation == Operation::Which(Filter::All) { "idle" } else { "fixed" }),
        overlap(reading, fixed, members),
        reading.by_outline(&set),
        reading.plain(&format!("{form} {set}")),
        reading.plain(&format!(
            "{choice} down={goes_down} one group={is_one_group} named={} of={}",
            bucket(told_apart),
            bucket(members.len())
        )),
        reading.by_words(&format!("{} down={goes_down}", if is_listed { "listed" } else { "whole" })),
    ]);
    let named = if is_listed || choice == "spanned" || with_years == members.len() {
        members.iter().fold(0, |mask, line| mask | line.mask)
    } else {
        shared
    };
    let query = Query::Combine { operation, operands: members.iter().map(operand).collect() };
    // As in "the average over the 3 years".
    let counted = reading.tokens_that(|token| token.number == Some(members.len().into()));
    candidates.add(form, query, fixed.mask | named | words | counted, bundles);
}

fn on_two(candidates: &mut Candidates, cut: Cut) {
    let reading = candidates.reading;
    let [one, other] = [cut.members[0], cut.members[1]];
    let gap = reading.cued(&[Cue::Change, Cue::Difference, Cue::More, Cue::Less]);
    let percent = reading.cued(&[Cue::Percent]);
    let ratio = reading.cued(&[Cue::Ratio]);
    let operations = [
        (Operation::Difference, "difference", gap, gap != 0),
        (Operation::PercentChange, "change", gap | percent, gap != 0),
        (Operation::Share, "share", percent, percent != 0),
        (Operation::Ratio, "quotient", ratio | percent, ratio | percent != 0),
    ];
    for (operation, form, words, _) in operations.into_iter().filter(|(.., is_asked)| *is_asked) {
        let own = [one.mask & !other.mask, other.mask & !one.mask];
        let later = one.year.zip(other.year).map(|(one, other)| (i32::from(one) - i32::from(other)).clamp(-2, 2));
        let order = [
            format!("{form} later={later:?}"),
            format!(
                "{form} dated={} named first={}",
                later.is_some(),
                own[0].trailing_zeros() < own[1].trailing_zeros()
            ),
            format!("{form} dated={} down={} stands first={}", later.is_some(), cut.goes_down, one.index < other.index),
            format!("{form} totals={} {}", one.is_total, other.is_total),
            format!("{form} named={} {} later={later:?}", own[0] != 0, own[1] != 0),
            format!("{form} after={} {}", reading.word_before(own[0]), reading.word_before(own[1])),
        ];
        add(candidates, cut, operation, form, words, order.iter().map(|feature| reading.plain(feature)).collect());
    }
}

fn on_several(candidates: &mut Candidates, cut: Cut, is_best_line: bool) {
    let reading = candidates.reading;
    let counting = reading.cued(&[Cue::Count]);
    let asking = cues::year_word(&reading.tokens).map_or(0, |at| 1 << at);
    for (cue, operation, form) in [(Cue::Sum, Operation::Sum, "total"), (Cue::Average, Operation::Average, "mean")] {
        if reading.cued(&[cue]) != 0 || (cue == Cue::Sum && !cut.goes_down && reading.source.prose.is_empty()) {
            add(candidates, cut, operation, form, reading.cued(&[cue]) | asking, Vec::new());
        }
    }
    if cues::may_ask_for_several(&reading.tokens) {
        add(candidates, cut, Operation::List, "values", reading.cued(&[Cue::Each]) | asking, Vec::new());
    }
    let ranking = reading.cued(&SUPERLATIVES) | reading.cued(&COMPARATIVES);
    for (filter, form) in
        [(Filter::Highest, "highest"), (Filter::Lowest, "lowest")].into_iter().filter(|_| ranking != 0)
    {
        add(candidates, cut, Operation::Which(filter), form, ranking | asking, Vec::new());
    }
    let mut filters = Vec::new();
    for at in (0..reading.tokens.len()).filter(|&at| reading.tokens[at].has_digits()) {
        if let Some(((comparison, words), number)) =
            cues::comparison_at(&reading.tokens, at).zip(reading.tokens[at].number)
        {
            let scale = Mask::from(cues::scaled(&reading.tokens, at).is_some()) << at << 1;
            filters.push((Filter::Number(comparison, number), "passing", words | 1 << at | scale));
        }
    }
    filters.extend((is_best_line && !matches!(cut.choice, "pair" | "named")).then_some((Filter::All, "labels", 0)));
    for (filter, form, words) in filters {
        add(candidates, cut, Operation::Which(filter), form, words | asking, Vec::new());
        if counting != 0 {
            add(
                candidates,
                cut,
                Operation::HowMany(filter),
                &format!("count {form}"),
                words | asking | counting,
                Vec::new(),
            );
        }
    }
}
