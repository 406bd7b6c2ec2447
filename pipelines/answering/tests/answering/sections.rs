//! Summaries and lists that go through a file section by section.

use ragwell_core::Passage;
use ragwell_core::prompt::REFUSAL;

use crate::scripted::{BAY, RAMP, Script, in_file, passage};

fn under(title: &str, text: &str) -> Passage {
    Passage { title: format!("Dock > {title}"), ..passage(text, 0.0) }
}

#[test]
fn a_summary_has_a_line_for_each_heading_and_says_nothing_twice() {
    let library = [under("Bays", BAY), under("Bays", "Bay 5 is shut."), under("Ramp", RAMP)];
    let script = Script::new(library, &[BAY, "Bay 4 closes at 17:40. The ramp is greased on Mondays. It is…"]);
    let answer = script.answer(&in_file("Summarize this file"));
    assert_eq!(answer.answer, format!("Bays: {BAY}\nRamp: {RAMP}"));
    assert_eq!((answer.passages_read, answer.citations.len(), answer.usage.generated_tokens), (3, 2, 20));
    assert!(!answer.partial && !answer.truncated && answer.support > 0.9, "{answer:?}");
    assert!(script.prompts().iter().all(|prompt| prompt.ends_with("Summarize the text.")));
    assert_eq!(script.completions.borrow()[0].decoding.max_tokens, Some(96));
    assert_eq!(script.recorded.borrow()[0].1, None);
}

#[test]
fn a_summary_that_skips_a_section_is_partial_and_one_that_skips_all_is_a_refusal() {
    let library = [under("Bays", BAY), under("Ramp", RAMP)];
    let answer = Script::new(library.clone(), &[REFUSAL, RAMP]).answer(&in_file("Summarize"));
    assert_eq!((answer.answer, answer.partial), (format!("Ramp: {RAMP}"), true));
    let answer = Script::new(library, &[REFUSAL, ""]).answer(&in_file("Summarize"));
    assert_eq!((answer.refused, answer.partial, answer.passages_read), (true, false, 2));
}

#[test]
fn a_summary_names_the_columns_of_a_table_that_the_model_only_copies() {
    let table = "| Item | Price | Due |\n|-|-|-|\n| Rope | 12.50 | May |\n| Chain | 30 | June |";
    let answer = Script::new([under("Costs", table)], &[table]).answer(&in_file("Summarize"));
    assert_eq!(answer.answer, "A table with the columns Item, Price and Due.");
    assert_eq!(answer.citations[0].quote, "| Item | Price | Due |");
}

#[test]
fn a_summary_keeps_a_list_whole_and_on_its_own_lines() {
    let steps = "1. Tell the clerk.\n2. Clear the berth.\n3. Return the key.\n4. Collect the deposit.";
    let prose = "Bay 1 is dry. Bay 2 is wet. Bay 3 is shut. Bay 5 is new.";
    let script = Script::new([under("Leaving", steps), under("Bays", prose)], &[steps, prose]);
    let expected = format!("Leaving:\n{steps}\nBays: Bay 1 is dry. Bay 2 is wet. Bay 3 is shut.");
    assert_eq!(script.answer(&in_file("Summarize")).answer, expected);
}

#[test]
fn more_sections_than_the_limit_are_sampled_evenly_and_counted() {
    let library = (1..=4).map(|number| under(&format!("Bay {number}"), &format!("Bay {number} is dry.")));
    let mut script = Script::new(library, &["Bay 1 is dry.", "Bay 3 is dry."]);
    script.settings.answer.sections = 2;
    let answer = script.answer(&in_file("Summarize"));
    assert_eq!(script.recorded.borrow()[0].0, ["Bay 1 is dry.", "Bay 3 is dry."]);
    assert_eq!((answer.passages_left_out, answer.partial), (2, true));
}

#[test]
fn a_caller_s_token_limit_is_for_all_sections_together() {
    let script = Script::new([under("Bays", BAY), under("Ramp", RAMP)], &[BAY]);
    let mut request = in_file("Summarize");
    request.decoding.max_tokens = Some(10);
    let answer = script.answer(&request);
    assert_eq!((answer.truncated, answer.partial, answer.passages_left_out), (true, true, 1));
}

#[test]
fn a_list_reads_the_passages_that_rank_well_or_have_its_words_in_reading_order() {
    let library = [passage("Tern sails daily.", 1.0), passage(RAMP, -9.5), passage("Puffin is a spare vessel.", -9.5)];
    let script = Script::new(library, &["Tern.", "Puffin.…"]);
    let answer = script.answer(&in_file("List all vessels"));
    assert_eq!(answer.answer, "Tern.\nPuffin.");
    assert_eq!((answer.passages_read, answer.truncated, answer.partial), (2, true, true));
    assert!(script.prompts()[0].contains("Tern") && script.prompts()[1].ends_with("List all vessels"));
}

#[test]
fn a_list_that_nothing_bears_on_is_refused_without_asking_the_model() {
    assert!(Script::new([passage(RAMP, -5.0)], &[]).answer(&in_file("List all vessels")).refused);
}
