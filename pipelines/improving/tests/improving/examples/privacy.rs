//! Nothing from a closed collection is trained on. Each test also opens the collection, to show what closing it does.

use ragwell_core::example::Example;
use ragwell_improving::examples;
use ragwell_improving::examples::holdout::Side;

use super::harbour::Harbour;
use super::script::{PAYROLL, StoredRating, asked, collection_of, crane_on, follow_up, payslip, payslips};

const OPEN: &str = "Who oils the hoist?";
const FROM_PAYROLL: &str = "Who pays the wages?";
const BESIDE_PAYROLL: &str = "Who keeps the roster?";
const FOLLOW_UP: &str = "Who painted the hoist?";
const CORRECTED_FROM_PAYROLL: &str = "Who signs the ledger?";
const FROM_MANY_PROMPTS: &str = "Who works on the quay?";
const FROM_HELD_OUT: &str = "Who tests the winch?";
const ALL: [&str; 7] =
    [OPEN, FROM_PAYROLL, BESIDE_PAYROLL, FOLLOW_UP, CORRECTED_FROM_PAYROLL, FROM_MANY_PROMPTS, FROM_HELD_OUT];

/// People's questions among the examples.
fn questions_in(examples: &[Example]) -> Vec<&str> {
    examples.iter().map(|one| one.question.as_str()).filter(|question| ALL.contains(question)).collect()
}

#[track_caller]
fn assert_trained_on(harbour: &Harbour, expected: &[&str]) {
    let dataset = harbour.assemble(Vec::new());
    assert_eq!(questions_in(&dataset.prompts), expected);
    assert_eq!(questions_in(&dataset.examples), expected);
}

#[track_caller]
fn assert_exported(harbour: &Harbour, expected: &[&str]) {
    let rows = harbour.run(examples::export).unwrap();
    let mut questions: Vec<&str> = rows.iter().map(|one| one.row.question.as_str()).collect();
    questions.retain(|question| ALL.contains(question));
    assert_eq!(questions, expected);
}

fn shows_payroll(examples: &[Example]) -> bool {
    examples.iter().flat_map(|one| &one.passages).any(|passage| collection_of(&passage.source) == PAYROLL)
}

#[test]
fn a_rating_is_learned_only_if_all_that_it_draws_on_is_open() {
    let liked = |question: &str| StoredRating::new(asked(question), "Ana", true);
    let mut harbour = Harbour::with_questions();
    harbour.ratings = vec![
        liked(FROM_PAYROLL).resting_on(payslip()),
        StoredRating { shown: vec![crane_on(Side::Training), payslip()], ..liked(BESIDE_PAYROLL) },
        StoredRating { collections: vec![PAYROLL.into()], ..liked(CORRECTED_FROM_PAYROLL).corrected_to("Bo") },
        StoredRating::new(follow_up(FOLLOW_UP), "Ana", true),
        liked(FROM_MANY_PROMPTS).not_from_one_prompt(),
        liked(OPEN),
    ];
    let while_open = [FROM_PAYROLL, BESIDE_PAYROLL, CORRECTED_FROM_PAYROLL, FOLLOW_UP, OPEN];
    assert_trained_on(&harbour, &while_open);
    assert_exported(&harbour, &while_open);

    harbour.is_payroll_closed = true;
    assert_trained_on(&harbour, &[OPEN]);
    assert_exported(&harbour, &[OPEN]);
}

#[test]
fn an_unrated_question_is_learned_only_if_all_that_it_finds_is_open() {
    let mut harbour = Harbour::with_questions();
    harbour.hits = vec![
        ("wages", vec![payslip()]),
        ("roster", vec![crane_on(Side::Training), payslip()]),
        ("winch", vec![crane_on(Side::Gate)]),
        ("hoist", vec![crane_on(Side::Training)]),
    ];
    harbour.unrated =
        vec![asked(FROM_PAYROLL), asked(BESIDE_PAYROLL), follow_up(FOLLOW_UP), asked(FROM_HELD_OUT), asked(OPEN)];
    assert_trained_on(&harbour, &[FROM_PAYROLL, BESIDE_PAYROLL, FOLLOW_UP, OPEN]);

    harbour.is_payroll_closed = true;
    assert_trained_on(&harbour, &[OPEN]);
}

#[test]
fn a_closed_passage_is_neither_a_distractor_nor_offered_to_the_context_gate() {
    // These payslips fill every search that may see them.
    let mut harbour = Harbour { payslips: payslips(16), ..Harbour::with_questions() };
    assert!(shows_payroll(&harbour.assemble(Vec::new()).examples));

    harbour.is_payroll_closed = true;
    let dataset = harbour.assemble(Vec::new());
    assert!(dataset.examples.iter().any(|one| one.passages.len() > 1) && !dataset.choices.is_empty());
    assert!(!shows_payroll(&dataset.examples) && !shows_payroll(&dataset.choices));
    for example in &dataset.choices {
        for passage in example.choice.as_ref().unwrap().offered() {
            assert_ne!(collection_of(&passage.source), PAYROLL);
        }
    }
}
