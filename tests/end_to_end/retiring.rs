//! What becomes of adapters and runs when their documents are removed, deleted or closed.

use crate::processes::{Process, wait_for};
use crate::*;

const TRAIN: [&str; 4] = ["train", "--data=lockers.jsonl", "--set=sft.epochs=6", "--set=train.refusals=0"];

/// Its rows bring no passages, so a run takes them from `docs/hr/lockers.md`.
fn desk_with_a_lesson_from_the_library() -> Desk {
    let desk = Desk::with_toy_model();
    desk.add_handbook();
    desk.write(
        "docs/hr/lockers.md",
        String::from_iter((0..80).map(|n| format!("# L{n}\n\nLocker {n} is aft, by Zanzibar.\n\n"))),
    );
    desk.json(&["add", "docs/hr", "--collection=hr"]);
    desk.write_rows(
        "lockers.jsonl",
        (0..80).map(|n| json!({ "question": format!("Where is locker {n}?"), "answers": ["aft"] })),
    );
    desk
}

fn notes(desk: &Desk, arguments: &[&str]) -> String {
    let output = desk.run(arguments, "");
    let notes = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{notes}");
    notes
}

fn files_holding(folder: &Path, word: &str) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    files
        .filter(|path| path.is_file() && String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(word))
        .collect()
}

#[test]
fn an_adapter_answers_only_while_every_key_may_read_all_that_it_learned() {
    let desk = desk_with_a_lesson_from_the_library();
    let report = desk.json(&TRAIN);
    let id = text(&report["adapter"]);
    let active = || desk.json(&["adapters"])["active"].clone();
    assert_eq!(active(), id, "{report}");

    let said = notes(&desk, &["keys", "add", "desk", "--collection=default"]);
    assert!(said.contains(&format!("{id} is retired")) && said.contains("let-in hr") && active().is_null(), "{said}");
    assert_eq!(
        desk.json(&["collections"])["collections"][1],
        json!({ "name": "hr", "documents": 1, "training": false })
    );
    assert!(notes(&desk, &["collections", "let-in", "hr"]).contains(&format!("{id} answers now")));

    assert!(notes(&desk, &["collections", "keep-out", "hr"]).contains(&format!("{id} is retired")));
    assert!(desk.json(&["ask", BAY_4])["adapter"].is_null());
    desk.assert_fails(&["adapters", "use", id], 1, &["is retired", "kept out"]);
    desk.assert_fails(&["ask", BAY_4, "--adapter", id], 1, &["is retired"]);
    desk.assert_fails(&["adapters", "rollback"], 1, &["nothing to roll back"]);
    desk.json(&["collections", "let-in", "hr"]);

    std::fs::rename(desk.path("docs/hr/lockers.md"), desk.path("docs/hr/cabinets.md")).unwrap();
    desk.json(&["add", "docs"]);
    assert_eq!(desk.json(&["adapters"])["adapters"][0]["removed_sources"], json!([]));
    let said = notes(&desk, &["remove", "docs/hr/cabinets.md"]);
    assert!(said.contains(&format!("{id} is retired")) && said.contains("the base model answers now"), "{said}");
    assert!(active().is_null() && desk.json(&["adapters"])["adapters"][0]["retired"] == true);

    desk.json(&["add", "docs"]);
    assert!(active() == id && desk.json(&["docs"])["documents"][2]["collection"] == "hr");
    // A file that is merely deleted may come back, so its adapter goes on answering until the next run.
    std::fs::remove_file(desk.path("docs/hr/cabinets.md")).unwrap();
    desk.json(&["add", "docs"]);
    assert_eq!(active(), id);
    let next = adapters::teach(&desk, "bow");
    let listed = desk.json(&["adapters"]);
    assert_eq!(listed["adapters"][1]["id"], next);
    assert!(listed["adapters"][1]["parent"].is_null() && listed["adapters"][1]["removed_sources"] == json!([]));
}

#[test]
fn a_removal_ends_the_live_run_that_drew_on_the_document_and_leaves_none_of_its_text() {
    let desk = desk_with_a_lesson_from_the_library();
    let endless =
        [&TRAIN[..2], &["--set=sft.epochs=10000", "--set=sft.patience=0", "--set=train.checkpoint_seconds=0"]].concat();
    desk.write("tea.txt", "Tea is at four.");
    let mut run = Process(desk.command(&endless).spawn().unwrap());
    wait_for("a checkpoint", || desk.path("data/checkpoints/run-1.0").exists().then_some(()));
    desk.json(&["add", "tea.txt"]);
    desk.json(&["remove", "tea.txt"]);
    assert_eq!(desk.json(&["status"])["run"]["running"], true);

    assert!(notes(&desk, &["remove", "docs/hr"]).contains("run-1 is given up"));
    assert_eq!(files_holding(&desk.path("data"), "Zanzibar"), [] as [PathBuf; 0]);
    assert!(!desk.path("data/checkpoints").exists() && desk.json(&["status"])["run"].is_null());
    assert_eq!(run.exit_status(), Some(1));
    assert_eq!(desk.json(&["adapters"])["adapters"], json!([]));
}

#[test]
fn a_run_whose_state_cannot_be_read_says_so_and_is_not_started_afresh() {
    let desk = Desk::with_toy_model();
    desk.write_lesson("lesson.jsonl", "aft");
    let train = ["train", "--data=lesson.jsonl", "--set=sft.epochs=10000", "--set=sft.patience=0"];
    let run = Process(desk.command(&train).spawn().unwrap());
    wait_for("a step", || desk.path("data/runs/run-1.jsonl").exists().then_some(()));
    drop(run);
    let database = rusqlite::Connection::open(desk.path("data/ragwell.db")).unwrap();
    database.execute("UPDATE runs SET record = '{\"stages\": ['", []).unwrap();
    desk.assert_fails(&train, 1, &["run-1 cannot be resumed", "damaged"]);
    assert!(desk.json(&["status"])["run"].is_null());
}
