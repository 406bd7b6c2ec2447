//! Questions over a whole table: counts, sums, extremes and comparisons. Their answers are worked out here, and not by
//! the queries that answer people, so that a wrong query shows as a wrong answer.

use ragwell_answering::english::writing::TableQuestion;
use ragwell_core::Random;
use ragwell_core::text::{holds_phrase, words};
use ragwell_tables::{Amount, Column, Decimal, Kind, Role, Table};
use rand::seq::IndexedRandom;

use super::holdout::{Side, side_of};

const LEAST_ROWS: usize = 3;
const MAX_CELL_WORDS: usize = 8;
/// A column with more distinct cells than this sorts nothing into groups.
const MAX_GROUPS: usize = 50;

/// One question of this side, and its answer. `None` if none was found that has a single right answer.
///
/// A table spans passages of every side, so here the question's own words decide its side, and it has one wording.
pub fn question(table: &Table, side: Side, random: &mut Random) -> Option<(String, String)> {
    let mut questions = Vec::new();
    for (question, answer) in some_questions(table, random) {
        let wordings = question.wordings();
        if side_of(&wordings[0]) == side {
            questions.push((wordings.choose(&mut ragwell_core::random(0, &wordings[0], 0))?.clone(), answer));
        }
    }
    questions.choose(random).cloned()
}

/// The questions about one measure, one group and one pair of rows.
fn some_questions<'a>(table: &'a Table, random: &mut Random) -> Vec<Asked<'a>> {
    let rows: Vec<usize> = (0..table.len()).filter(|&row| table.roles[row] == Role::Data).collect();
    // People differ on whether hidden rows count, and sections make a name stand for several rows.
    if rows.len() < LEAST_ROWS || !table.hidden.is_empty() || table.roles.contains(&Role::Heading) {
        return Vec::new();
    }
    let columns: Vec<&Column> = table.columns.iter().filter(|column| is_clear(column, table, &rows)).collect();
    let is_key = |column: &Column| distinct_cells(column, &rows) == rows.len();
    let (keys, mut groupings): (Vec<&Column>, Vec<&Column>) =
        columns.iter().filter(|column| column.kind == Kind::Text).partition(|column| is_key(column));
    groupings.retain(|column| (2..=MAX_GROUPS).contains(&distinct_cells(column, &rows)));
    let measures: Vec<Measure> = columns.iter().filter_map(|column| Measure::of(column, &rows)).collect();
    let measure = measures.choose(random);

    let mut questions = Vec::new();
    if let Some(grouping) = groupings.choose(random) {
        let cells: Vec<&str> = rows.iter().map(|&row| grouping.text(row)).collect();
        // A sum names only the cell, which another column may have too, as "From" and "To" do.
        let is_apart = |other: &Column| {
            other == *grouping || other.texts.iter().all(|text| text.is_empty() || !grouping.texts.contains(text))
        };
        let measure = measure.filter(|_| table.columns.iter().all(is_apart));
        questions.extend(about_a_group(&grouping.name, &cells, measure, random));
    }
    if let Some((key, measure)) = keys.first().zip(measure) {
        let names: Vec<&str> = rows.iter().map(|&row| key.text(row)).collect();
        questions.extend(about_extremes(&key.name, &names, measure));
        questions.extend(about_two_rows(&names, measure, random));
    }
    questions
}

/// A column that has a plain number in every row.
struct Measure<'a> {
    name: &'a str,
    values: Vec<Decimal>,
}

impl<'a> Measure<'a> {
    fn of(column: &'a Column, rows: &[usize]) -> Option<Self> {
        if !matches!(column.kind, Kind::Number { .. }) || column.units(rows.iter().copied()).len() > 1 {
            return None;
        }
        let value =
            |&row: &usize| Amount::of(column.text(row)).filter(Amount::is_whole_cell).and(column.value(row).number);
        Some(Self { name: &column.name, values: rows.iter().map(value).collect::<Option<_>>()? })
    }
}

/// Whether the column has a short name of its own, and a short cell in every row.
fn is_clear(column: &Column, table: &Table, rows: &[usize]) -> bool {
    let is_short = |text: &str| (1..=MAX_CELL_WORDS).contains(&words(text).len());
    column.doubt.is_none()
        && column.name.contains(char::is_alphabetic)
        && is_short(&column.name)
        && table.columns.iter().filter(|other| other.name == column.name).count() == 1
        && rows.iter().all(|&row| is_short(column.text(row)))
}

fn distinct_cells(column: &Column, rows: &[usize]) -> usize {
    rows.iter().map(|&row| column.codes[row]).collect::<std::collections::HashSet<u32>>().len()
}

/// Whether no other cell could be meant, as "North East" could by "North".
fn is_unmistakable(cell: &str, cells: &[&str]) -> bool {
    cells.iter().all(|other| *other == cell || !holds_phrase(other, cell))
}

type Asked<'a> = (TableQuestion<'a>, String);

fn about_a_group<'a>(
    column: &'a str,
    cells: &[&'a str],
    measure: Option<&Measure<'a>>,
    random: &mut Random,
) -> Vec<Asked<'a>> {
    let Some(&cell) = cells.choose(random).filter(|cell| is_unmistakable(cell, cells)) else { return Vec::new() };
    let members: Vec<usize> = (0..cells.len()).filter(|&at| cells[at] == cell).collect();
    let mut questions = vec![(TableQuestion::Count { column, cell }, members.len().to_string())];
    if let Some(Measure { name: measure, values }) = measure
        && let Some(sum) = members.iter().try_fold(Decimal::ZERO, |sum, &at| sum.checked_add(values[at]))
    {
        let average = (sum / Decimal::from(members.len())).round_dp(4);
        questions.push((TableQuestion::Sum { measure, cell }, sum.normalize().to_string()));
        questions.push((TableQuestion::Average { measure, cell }, average.normalize().to_string()));
    }
    questions
}

fn about_extremes<'a>(key: &'a str, names: &[&'a str], measure: &Measure<'a>) -> Vec<Asked<'a>> {
    let Measure { name: measure, values } = measure;
    let mut questions = Vec::new();
    for (is_highest, extreme) in [(true, values.iter().max()), (false, values.iter().min())] {
        let holders: Vec<usize> = (0..values.len()).filter(|&at| Some(&values[at]) == extreme).collect();
        if let [only] = holders[..] {
            questions.push((TableQuestion::Extreme { key, measure, is_highest }, names[only].to_string()));
        }
    }
    questions
}

fn about_two_rows<'a>(names: &[&'a str], measure: &Measure<'a>, random: &mut Random) -> Vec<Asked<'a>> {
    let Measure { name: measure, values } = measure;
    let mut places = rand::seq::index::sample(random, names.len(), 2).into_vec();
    places.sort();
    let [first, second] = [places[0], places[1]];
    let pair = [names[first], names[second]];
    let gap = values[first].checked_sub(values[second]).filter(|gap| !gap.is_zero());
    let Some(gap) = gap.filter(|_| pair.iter().all(|name| is_unmistakable(name, names))) else { return Vec::new() };
    vec![
        (TableQuestion::Higher { measure, pair }, pair[usize::from(gap.is_sign_negative())].to_string()),
        (TableQuestion::Gap { measure, pair }, gap.abs().normalize().to_string()),
    ]
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    fn table(rows: &str) -> Table {
        let text = format!("| Vessel | Port | Seats |\n| --- | --- | --- |\n{rows}");
        Table::new(&ragwell_answering::tables::Table::whole(&text).unwrap().layout)
    }

    fn asked(rows: &str) -> HashMap<String, String> {
        let table = table(rows);
        let all = (0..200).flat_map(|seed| some_questions(&table, &mut ragwell_core::random(0, "", seed)));
        all.map(|(question, answer)| (question.wordings()[0].clone(), answer)).collect()
    }

    #[test]
    fn a_question_has_one_side_and_one_wording() {
        let rows = "| Tern | Eske | 120 |\n| Skua | Eske | 90 |\n| Auk | Holm | 45 |\n| Gull | Holm | 7 |";
        let table = table(rows);
        let on_side = |side| -> HashMap<String, String> {
            (0..2000).filter_map(|seed| question(&table, side, &mut ragwell_core::random(0, "", seed))).collect()
        };
        let counts = [Side::Training, Side::Validation, Side::Gate].map(|side| on_side(side).len());
        assert!(counts.iter().sum::<usize>() == asked(rows).len() && counts[2] > 0, "{counts:?}");
    }

    #[test]
    fn each_kind_of_question_has_the_answer_that_the_rows_give() {
        let asked = asked("| Tern | Eske | 1,200 |\n| Skua | Eske | 90 |\n| Auk | Holm | 45 |\n| Total | | 1,335 |");
        for (question, answer) in [
            ("How many rows have the Port Eske?", "2"),
            ("What is the total Seats for Eske?", "1290"),
            ("What is the average Seats for Eske?", "645"),
            ("Which Vessel has the highest Seats?", "Tern"),
            ("Which Vessel has the lowest Seats?", "Auk"),
            ("Which has the higher Seats, Skua or Auk?", "Skua"),
            ("What is the difference in Seats between Tern and Auk?", "1155"),
        ] {
            assert_eq!(asked[question], answer, "{question}");
        }
        assert!(asked.keys().all(|question| !question.contains("Total")));
    }

    #[test]
    fn ties_gaps_and_names_within_names_are_not_asked_about() {
        let tied = asked("| Tern | North | 90 |\n| Skua | North East | 90 |\n| Auk | North | 45 |");
        assert!(tied.iter().all(|(question, answer)| !question.contains("highest") && answer != "0"), "{tied:?}");
        assert!(tied.keys().all(|question| question.contains("North") == question.contains("North East")));
        let crossed = asked("| Eske | Holm | 90 |\n| Skua | Eske | 20 |\n| Auk | Eske | 45 |");
        assert!(crossed.keys().all(|question| !question.contains("total")), "{crossed:?}");
        let incomplete = asked("| Tern | Eske | 90 |\n| Skua | Eske | |\n| Auk | Holm | 45 |");
        assert!(!incomplete.is_empty() && incomplete.keys().all(|question| !question.contains("Seats")));
    }
}
