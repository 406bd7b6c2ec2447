//! `check`, and answers about whole documents.

use crate::*;

#[test]
fn one_changed_number_name_or_negation_is_marked() {
    let desk = Desk::new();
    let context =
        "Bay 4 closes at 17:40, and bay 5 at 19:00. Ines Kaur holds the key. Dogs are not allowed on the ramp.";
    let pairs = [
        ("Bay 4 closes at 17:40.", "Bay 4 closes at 18:10."),
        ("The key is held by Ines Kaur.", "The key is held by Tom Reed."),
        ("Dogs are not allowed on the ramp.", "Dogs are allowed on the ramp."),
    ];
    let row = |answer: &str| json!({ "question": "What are the rules?", "contexts": [context], "answer": answer });
    let mixed = format!("{} {}", pairs[0].0, pairs[1].1);
    desk.write_rows(
        "rows.jsonl",
        pairs.iter().flat_map(|(sound, wrong)| [row(sound), row(wrong)]).chain([row(&mixed)]),
    );
    let reply = desk.json(&["check", "rows.jsonl"]);
    for (results, (_, wrong)) in list(&reply["results"]).chunks(2).zip(pairs) {
        assert!(number(&results[0]["support"]) > 0.5 && results[1]["unsupported"] == json!([wrong]), "{results:?}");
    }
    assert_eq!(reply["results"][6]["unsupported"], json!([pairs[1].1]));

    desk.write_rows("rows.jsonl", [row(&"word ".repeat(20_000))]);
    desk.assert_fails(&["check", "rows.jsonl"], 1, &["64 KiB"]);
}

#[test]
fn a_file_is_summarised_section_by_section_and_a_part_never_poses_as_the_whole() {
    let desk = Desk::verifying();
    let sections =
        "# Bays\n\nBay 4 closes at 17:40.\n\n# Boiler\n\nThe boiler burns pellets.\n\n# Crane\n\nThe crane is red.\n";
    desk.write("yard.md", sections);
    desk.json(&["add", "yard.md"]);
    let summarise = ["ask", "Summarize this file.", "--source=yard.md", "--set=answer.full_tokens=24"];
    let whole = desk.json(&summarise);
    assert!(["17:40", "pellets", "red"].iter().all(|fact| text(&whole["answer"]).contains(fact)), "{whole}");
    assert!(whole["partial"] == false && whole["passages_read"] == 3, "{whole}");

    let part = desk.json(&[&summarise[..], &["--set=answer.sections=2"]].concat());
    assert!(part["partial"] == true && part["passages_left_out"] == 1, "{part}");
    let listed = desk.words(&["ask", "List all the bays.", "--set=answer.full_tokens=24"], "");
    assert!(listed.contains("may be incomplete") && listed.contains("--source"), "{listed}");
    assert!(listed.contains("Bay 4") && !listed.contains("pellets"), "{listed}");

    // With a source, a list has a line for each section that holds an item, and for no other section.
    let depot = "# Bay 4\n\nBay 4 closes at 17:40.\n\n# Boiler\n\nThe boiler burns pellets.\n\n\
        # Bay 5\n\nBay 5 closes at 19:00.\n\n# Bay 6\n\nBay 6 closes at 21:15.\n";
    desk.write("depot.md", depot);
    desk.json(&["add", "depot.md"]);
    let bays = desk.json(&["ask", "List all the bays.", "--source=depot.md", "--set=answer.full_tokens=24"]);
    let items: Vec<&str> = text(&bays["answer"]).lines().map(|line| line.split_once(": ").unwrap().0).collect();
    assert_eq!(items, ["Bay 4", "Bay 5", "Bay 6"], "{bays}");
}
