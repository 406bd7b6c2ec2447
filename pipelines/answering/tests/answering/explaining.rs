//! Steps, comparisons and questions of several parts.

use crate::scripted::{BAY, RAMP, Script, in_document, passage};

#[test]
fn steps_are_quoted_whole_across_passages_and_the_model_is_not_asked() {
    let library = [
        in_document("dock.md", "Fares", "A crossing costs 9 euros.", -10.0),
        in_document(
            "dock.md",
            "Booking a berth",
            "To book a berth:\n\n1. Ring the office.\n2. Give the boat's length.",
            8.0,
        ),
        in_document(
            "dock.md",
            "Booking a berth",
            "2. Give the boat's length.\n3. Pay the deposit.\n\nBerths are swept daily.",
            -10.0,
        ),
    ];
    let answer = Script::guarded(library, &[], &["Ring the office"]).ask("How do I book a berth?");
    assert_eq!(
        answer.answer,
        "To book a berth:\n\n1. Ring the office.\n2. Give the boat's length.\n3. Pay the deposit."
    );
    assert!(answer.quoted && !answer.partial && answer.citations[0].supports.len() == 4, "{answer:?}");
}

#[test]
fn each_part_is_answered_by_itself_and_one_may_be_refused() {
    let mut script = Script::guarded([passage(RAMP, -10.0), passage(BAY, -10.0)], &["17:40"], &["17:40"]);
    script.hits_for = Some(("bay 4", vec![passage(BAY, 8.0)]));
    let answer = script.ask("When does bay 4 close, and who painted the hull?");
    assert_eq!(answer.answer, "17:40\nwho painted the hull? The documents do not say.");
    assert!(!answer.refused && script.recorded.borrow().len() == 1);
}

fn routes() -> [ragwell_core::Passage; 2] {
    [
        in_document("tern.md", "Tern route", "The fare is 9 euros. The route opened in 1994.", 8.0),
        in_document("skua.md", "Skua route", "The fare is 14 euros. The route opened in 1987.", 7.5),
    ]
}

#[test]
fn each_side_of_a_comparison_comes_from_its_own_document() {
    let answer =
        Script::guarded(routes(), &[], &["9 euros", "14 euros"]).ask("Compare the fares of the Tern and Skua routes");
    let lines: Vec<&str> = answer.answer.lines().collect();
    assert!(
        lines[0].starts_with("Tern: The fare is 9 euros.") && lines[1].starts_with("Skua: The fare is 14 euros."),
        "{answer:?}"
    );
    assert_eq!(
        Vec::from_iter(answer.citations.iter().map(|cited| cited.source.as_str())),
        ["/docs/tern.md", "/docs/skua.md"]
    );
}

#[test]
fn the_program_and_not_the_model_says_which_came_first() {
    let answer = Script::guarded(routes(), &["Tern"], &["1994", "1987"]).ask("Which route opened first, Tern or Skua?");
    assert!(answer.answer.starts_with("Skua: 1987, against 1994 for Tern."), "{answer:?}");
    assert_eq!(answer.citations.len(), 2);
}
