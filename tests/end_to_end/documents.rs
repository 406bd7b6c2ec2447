//! `add`, `remove`, `docs` and `search`.

use crate::*;

fn best_text(desk: &Desk, query: &str) -> String {
    text(&desk.json(&["search", query, "-k", "1"])["hits"][0]["text"]).into()
}

#[test]
fn adding_again_updates_and_one_bad_file_fails_alone() {
    let desk = Desk::new();
    desk.add_handbook();
    desk.write("docs/dock.md", DOCK.replace("17:40", "18:10"));
    desk.write("docs/boiler.txt", b"Caf\xe9 \xff\x00");
    desk.write("docs/new.MD", "Tea is at four.");
    desk.write("docs/plan.dwg", "x");
    let report = desk.json_with_status(&["add", "docs", "missing.txt"], 1);
    assert_eq!([&report["added"], &report["updated"], &report["unchanged"]], [1, 1, 0]);
    assert!(text(&report["skipped"][0]["path"]).ends_with("plan.dwg"));
    let failed = list(&report["failed"]);
    assert!(failed.len() == 2 && text(&failed[1]["reason"]).contains("save it as UTF-8"), "{report}");

    assert!(best_text(&desk, BAY_4).contains("18:10"));
    assert_eq!(best_text(&desk, "heating maintenance"), BOILER.trim());
    assert_eq!(desk.json(&["add", "docs/dock.md"])["unchanged"], 1);
    assert_eq!(
        desk.json(&["docs"])["documents"][1],
        json!({ "source": desk.path("docs/dock.md"), "chunks": 1, "collection": "default" })
    );
    assert_eq!(desk.json(&["remove", "docs/../docs/dock.md"])["removed"], 1);
    assert!(!desk.json(&["search", BAY_4]).to_string().contains("18:10"));
}

#[test]
fn a_removed_document_leaves_nothing_in_a_conversation() {
    let desk = Desk::new();
    desk.add_handbook();
    let (replies, _) = desk.chat(&format!("{BAY_4}\nWhen is the boiler serviced?\n/up\n"));
    assert!(text(&replies[0]["answer"]).contains("17:40"));
    desk.json(&["remove", "docs/dock.md"]);
    let stored = std::fs::read(desk.path("data/ragwell.db")).unwrap();
    let holds = |words| String::from_utf8_lossy(&stored).contains(words);
    assert!(holds("When is the boiler serviced?") && !holds("17:40"));
}

#[test]
fn a_linked_file_is_read_once_and_leaves_with_its_link() {
    let desk = Desk::new();
    desk.write("elsewhere/dock.md", DOCK);
    desk.write("docs/boiler.txt", BOILER);
    for (target, link) in [("../elsewhere/dock.md", "a.md"), ("../elsewhere", "shelf"), ("docs", "../alias")] {
        std::os::unix::fs::symlink(target, desk.path("docs").join(link)).unwrap();
    }
    let report = desk.json(&["add", "alias"]);
    assert!(report["added"] == 2 && text(&report["skipped"][0]["reason"]).contains("the same file"), "{report}");
    std::fs::remove_file(desk.path("docs/a.md")).unwrap();
    let report = desk.json(&["add", "docs"]);
    assert_eq!([&report["added"], &report["unchanged"], &report["removed"]], [1, 1, 1]);
    assert_eq!(desk.json(&["remove", "alias/shelf/dock.md"])["removed"], 1);
}

#[test]
fn a_table_of_3000_tokens_on_one_line_is_searchable_to_its_end() {
    let desk = Desk::new();
    let rows: String = (0..300).map(|n| format!("| bolt {n} | steel | {} mm |", n * 3)).collect();
    desk.write("parts.md", format!("{rows} zinc grommet | rubber | 7 mm |"));
    desk.json(&["add", "parts.md"]);
    assert!(best_text(&desk, "grommet").contains("zinc grommet"));
}

#[test]
fn copies_are_shown_once_and_crowd_nothing_out() {
    let desk = Desk::new();
    (0..50).for_each(|n| desk.write(&format!("docs/copy {n}.md"), DOCK));
    desk.write("docs/other.md", "Bay 5 closes at 19:15.");
    assert_eq!(desk.json(&["add", "docs"])["added"], 51);
    let found = desk.json(&["search", BAY_4]);
    let texts: Vec<_> = list(&found["hits"]).iter().map(|hit| text(&hit["text"])).collect();
    assert!(texts.len() == 2 && texts[0].contains("17:40") && texts[1].contains("19:15"), "{found}");
}

#[test]
fn collections_and_paths_narrow_a_search_and_a_question() {
    let desk = Desk::new();
    desk.write("north/dock.md", DOCK);
    desk.write("south/dock.md", DOCK.replace("17:40", "18:10"));
    desk.json(&["add", "north", "--collection", "North Quay"]);
    desk.json(&["add", "south"]);
    desk.write("north/shed/boiler.txt", BOILER);
    desk.json(&["add", "north", "south"]);
    let sources = |filter: &[&str]| {
        let found = desk.json(&[&["search", BAY_4], filter].concat());
        Vec::from_iter(list(&found["hits"]).iter().map(|hit| PathBuf::from(text(&hit["source"]))))
    };
    let [dock, boiler] = ["north/dock.md", "north/shed/boiler.txt"].map(|name| desk.path(name));
    assert_eq!(sources(&["--collection", "north  quay"]), [dock, boiler.clone()]);
    assert_eq!(sources(&["--collection", "north quay", "--source", "north/shed"]), [boiler]);
    assert_eq!(sources(&["--source", "south"]), [desk.path("south/dock.md")]);
    assert!(text(&desk.json(&["ask", BAY_4, "--collection", "default"])["answer"]).contains("18:10"));
    desk.assert_fails(&["search", BAY_4, "--collection", "east"], 1, &["no collection `east`", "default, north quay"]);
}

#[test]
fn search_operators_are_plain_text() {
    let desk = Desk::new();
    desk.add_handbook();
    desk.write("valve.txt", "Valve K-12 needs 9 Nm");
    desk.json(&["add", "valve.txt"]);
    for query in ["valve: K-12 (torque", "\"valve", "NOT valve*"] {
        assert_eq!(best_text(&desk, query), "Valve K-12 needs 9 Nm");
    }
    assert!(!best_text(&desk, "^^^").is_empty());
}

#[test]
fn a_document_cannot_send_commands_to_the_terminal() {
    let desk = Desk::new();
    desk.write("trick.txt", "Bay 4 \u{1b}[2J closes at 17:40.");
    desk.json(&["add", "trick.txt"]);
    let shown = desk.words(&["search", BAY_4], "");
    assert!(shown.contains("closes at 17:40") && !shown.contains('\u{1b}'));
}
