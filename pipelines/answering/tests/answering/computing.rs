//! Answers that are computed from a table's rows.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ragwell_answering::Answer;
use ragwell_answering::computing::likeness::Vectors;
use ragwell_answering::computing::{Asked, Source, propose, replying};
use ragwell_core::Passage;
use ragwell_tables::{Table, markdown};

use crate::scripted::{Script, in_document, request};

const EXPENSES: &str = "| Claim | Date | Employee | Category | Amount |\n|-|-|-|-|-|
| EX-101 | 2026-01-12 | Ana Reyes | Travel | $412.60 |
| EX-102 | 2026-01-20 | Tom Hale | Meals | $38.15 |
| EX-103 | 2026-02-03 | Ana Reyes | Travel | $700.10 |
| EX-104 | 2026-02-17 | Ida Moss | Software | $99.00 |
| EX-105 | 2026-03-09 | Tom Hale | Travel | $278.10 |
| EX-106 | 2026-03-21 | Tom Hale | Meals | $41.85 |
| Total | | | | $1,569.80 |";
const RESULTS: &str = "Results, in thousands:\n\n| | 2026 | 2025 |\n|-|-|-|
| Revenue | 1,250 | 1,000 |\n| Cost of sales | (700) | (640) |\n| Net income | 180 | 200 |";

/// Where no query answers, this model gives the expenses' total, whatever is asked.
fn script(passages: impl IntoIterator<Item = Passage>) -> Script {
    Script { has_tables: true, ..Script::guarded(passages, &["$1,569.80"], &["$1,569.80"]) }
}

fn ask(file: &str, table: &str, question: &str) -> Answer {
    let mut request = request(question);
    request.scope.source = Some(format!("/docs/{file}").into());
    script([in_document(file, "", table, 8.0)]).answer(&request)
}

#[track_caller]
fn assert_values(file: &str, table: &str, cases: &[(&str, &str)]) {
    let value = |(question, _): &(&str, &str)| ask(file, table, question).answer.lines().next().unwrap().to_string();
    assert_eq!(Vec::from_iter(cases.iter().map(value)), Vec::from_iter(cases.iter().map(|(_, value)| *value)));
}

#[test]
fn a_sum_says_how_it_was_computed_and_cites_its_rows() {
    let answer = ask("expenses.csv", EXPENSES, "What is the total amount for Travel?");
    assert_eq!(answer.answer, "$1,390.80.\nThat is the sum of Amount over 3 rows where Category is Travel.");
    let claims = Vec::from_iter(answer.citations.iter().map(|citation| &citation.quote[2..8]));
    assert_eq!(claims, ["EX-101", "EX-103", "EX-105"]);
}

#[test]
fn each_sort_of_query_gives_its_value() {
    let cases = [
        ("What is the total amount?", "$1,569.80."),
        ("What is the amount of claim ex104?", "$99.00."),
        ("How many claims did Tom Hale make?", "3."),
        ("What is the average amount for meals?", "$40.00."),
        ("Which claim has the highest amount?", "EX-103."),
        ("Which claim has the second highest amount?", "EX-101."),
        ("Which employee has the highest total amount?", "Ana Reyes."),
        ("What is the total amount between 15 January and 10 February?", "$738.25."),
        ("How much more did we spend on Travel than on Meals?", "$1,310.80."),
        ("Which claims have an amount over $400?", "EX-101, EX-103."),
        ("Is claim EX-102 for Travel?", "No."),
    ];
    assert_values("expenses.csv", EXPENSES, &cases);
}

#[test]
fn one_column_is_held_against_another_and_codes_come_with_their_names() {
    let stock = "| Part | Item | Qty | Reorder level |\n|-|-|-|-|\n| AB-120 | Hinge | 40 | 10 |\n| AB-13 | Latch | 5 | 10 |\n| CD-12 | Bolt | 200 | 50 |";
    let answer = ask("stock.csv", stock, "Which parts are below their reorder level?").answer;
    assert!(answer.contains("Latch") && answer.ends_with("where Qty is under its Reorder level."), "{answer}");
}

#[test]
fn a_column_s_total_is_of_all_its_rows() {
    let rows: String = (0..60).map(|n| format!("\n| Hinge {} | {} | {} |", 100 + n, 500 + n, 70 + n)).collect();
    let sheet = format!("| item | stock | weight |\n|-|-|-|{rows}");
    let table = Table::new(&markdown::find(&sheet)[0].layout());
    let asked =
        Asked { question: "What is the total stock?", today: None, is_scoped: true, vectors: &Vectors::default() };
    let candidates = propose(asked, &[Source { table: &table, name: "stock", prose: "" }]).remove(0).candidates;
    let replies =
        Vec::from_iter(candidates.iter().map(|one| replying::reply(&table, &one.query, &one.outcome, None, "")));
    assert!(replies.contains(&"31,770.\nThat is the sum of stock over all 60 rows.".into()));
    assert!(!replies.iter().any(|reply| reply.contains("(stock in the row Hinge 100) and 501")), "{replies:?}");
}

#[test]
fn a_report_s_cells_give_changes_and_shares_in_its_scale() {
    let cases = [
        ("What was the change in net income from 2025 to 2026?", "-20 (in thousands)."),
        ("What was the percentage change in revenue between 2025 and 2026?", "25%."),
        ("What is net income as a percentage of revenue in 2025?", "20%."),
        ("What was the cost of sales in 2026?", "-700 (in thousands)."),
    ];
    assert_values("results.md", RESULTS, &cases);
}

#[test]
fn a_filter_that_matches_nothing_is_a_refusal_and_never_zero() {
    for question in [
        "What is the total amount in Q4?",
        "What is the total amount in 2024?",
        "What is the total amount of claim EX-1040?",
        "What is the total amount for Catering?",
    ] {
        let answer = ask("expenses.csv", EXPENSES, question);
        assert!(answer.refused, "{question}: {}", answer.answer);
    }
}

#[test]
fn signs_scales_and_whole_codes_tell_values_apart() {
    let parts = "| Part | Grade | Price |\n|-|-|-|\n| AB-120 | A+ | $500 |\n| CD-12 | A | $9,000 |\n| PX-35 | A- | $40,000 |\n| XY-7-B | A | $12 |";
    let cases = [
        ("What is the price of the part with grade A+?", "$500."),
        ("How many parts have a price between 5 and 50 thousand?", "2."),
    ];
    assert_values("parts.csv", parts, &cases);
    for question in [
        "What is the total price of AB-12?",
        "What is the total price of PX-3.5?",
        "What is the total price of XY-7?",
        "Which parts have a price over $1 million?",
    ] {
        let answer = ask("parts.csv", parts, question);
        assert!(answer.refused, "{question}: {}", answer.answer);
    }
}

#[test]
fn a_period_may_cross_the_end_of_a_year() {
    let rows = [
        "2025-11-03 | 1.00",
        "2025-12-05 | 20.00",
        "2026-01-07 | 300.00",
        "2026-02-09 | 4000.00",
        "2026-05-20 | 50000.00",
    ];
    let sheet = format!("| Date | Amount |\n|-|-|\n| {} |", rows.join(" |\n| "));
    let cases = [
        ("What is the total amount from December to January 2026?", "320.00."),
        ("What is the total amount from November 2025 to February?", "4,321.00."),
        ("What is the total amount since December?", "54,320.00."),
    ];
    assert_values("expenses.csv", &sheet, &cases);
}

#[test]
fn mixed_currencies_and_unclear_dates_are_named() {
    let answer = ask("expenses.csv", &EXPENSES.replace("$700", "€700"), "What is the total amount for Travel?");
    assert!(answer.refused && answer.answer.contains("such as $ and €"), "{}", answer.answer);
    let unclear = "| Date | Amount |\n|-|-|\n| 03/04/2026 | 10.50 |\n| 04/03/2026 | 20.50 |\n| 03/03/2026 | 5.00 |";
    let answer = ask("expenses.csv", unclear, "What is the total amount in March?");
    assert!(answer.refused && answer.answer.contains("its day or its month first"), "{}", answer.answer);
    assert!(ask("expenses.csv", unclear, "What is the total amount?").answer.starts_with("36.00."));
}

#[test]
fn of_two_sheets_with_the_same_columns_both_answers_are_given() {
    let later = EXPENSES.replace("$99.00", "$150.00");
    let sheets = [in_document("claims_north.csv", "", EXPENSES, 8.0), in_document("claims_south.csv", "", &later, 8.0)];
    let answer = script(sheets).ask("What is the amount of claim EX-104?").answer;
    assert!(answer.starts_with("$99.00.") && answer.ends_with("claims_south.csv\", gives $150.00."), "{answer}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(22), cases: 200, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_question_s_queries_can_be_run_and_told(
        words in prop::collection::vec(
            "how many|what|is|total|average|percent|most|second|top 3|not|or|and|between|than|more|before|each|month|ratio|\
             change|Travel|Tom|amount|revenue|2026|2025|March|Q1|31|EX-101|0|99999999999999999|é|'; DROP TABLE t; --",
            1..12,
        ),
        is_report: bool,
    ) {
        let table = Table::new(&markdown::find(if is_report { RESULTS } else { EXPENSES })[0].layout());
        let asked = Asked { question: &words.join(" "), today: None, is_scoped: true, vectors: &Vectors::default() };
        for proposals in propose(asked, &[Source { table: &table, name: "sheet", prose: "" }]) {
            for candidate in proposals.candidates {
                prop_assert!(replying::reply(&table, &candidate.query, &candidate.outcome, None, "").ends_with('.'));
                prop_assert!(replying::rows(&candidate.query, &candidate.outcome).iter().all(|&row| row < table.len()));
            }
        }
    }
}
