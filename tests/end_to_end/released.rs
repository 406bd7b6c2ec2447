//! Data folders that released versions made. Each opens whole.

use crate::*;

/// Where `make.sh` made the folder.
const MADE_IN: &str = "/srv/office";

/// With the documents' paths pointed at the desk, as if the folder had been made there.
fn desk_of_format_1() -> Desk {
    let mut desk = Desk::new();
    desk.options = vec![UNVERIFIED.into()];
    let copied = Command::new("cp").arg("-r").arg(fixture("released/format-1/.")).arg(desk.path("")).status();
    assert!(copied.unwrap().success());
    copy_model(&fixture("reference/llama"), &desk.path("model"), |_| {});
    let database = rusqlite::Connection::open(desk.path("data/ragwell.db")).unwrap();
    assert_eq!(database.pragma_query_value(None, "user_version", |row| row.get(0)), Ok(1));
    let tables =
        ["files", "folders", "documents", "answer_passages", "feedback", "pins", "adapter_sources", "left_out"];
    let sources = tables.map(|table| (table, "source"));
    let here = desk.folder.path().canonicalize().unwrap();
    for (table, column) in sources.into_iter().chain([("answers", "key"), ("feedback", "key")]) {
        let sql = format!("UPDATE {table} SET {column} = replace({column}, ?, ?)");
        database.execute(&sql, [MADE_IN, here.to_str().unwrap()]).unwrap();
    }
    desk
}

fn correction(desk: &Desk, arguments: &[&str]) -> Option<String> {
    let reply = desk.json(&[&["ask"], arguments].concat());
    (reply["corrected"] == true).then(|| text(&reply["answer"]).into())
}

#[test]
fn format_1_keeps_its_documents_corrections_pin_keys_and_adapters() {
    let desk = desk_of_format_1();
    let documents = desk.json(&["docs"]);
    let placed =
        |one: &Value| format!("{} {}", text(&one["source"]).rsplit('/').next().unwrap(), text(&one["collection"]));
    assert_eq!(
        Vec::from_iter(list(&documents["documents"]).iter().map(placed)),
        ["cafe.txt handbook", "boiler.txt handbook", "dock.md handbook", "grades.txt hr", "leave.txt handbook"]
    );
    assert_eq!(desk.json(&["search", BAY_4])["hits"][0]["source"], json!(desk.path("docs/dock.md")));
    // Only a folder's name has this word.
    assert_eq!(desk.json(&["search", "hr"])["hits"][0]["source"], json!(desk.path("docs/hr/grades.txt")));
    let keys = json!([
        { "name": "office", "role": "admin", "collections": null },
        { "name": "personnel", "role": "reader", "collections": ["hr"] },
    ]);
    assert_eq!(desk.json(&["keys"])["keys"], keys);
    let pin = &desk.json(&["pins"])["pins"][0];
    assert!(pin["answer"] == "March" && pin["flagged"] == false, "{pin}");

    let (replies, _) =
        desk.chat("How long is the ramp?\nWhat raises it?\n/new\nWhen is the boiler serviced?\nWhat raises it?\n");
    assert!(replies[1]["answer"] == "Two rams" && replies.last().unwrap()["corrected"] == false, "{replies:?}");
    assert_eq!(correction(&desk, &["When does the cafe open?"]).as_deref(), Some("06:30"));
    let summary = correction(&desk, &["Summarize", "--source=docs/boiler.txt"]);
    assert_eq!(summary.as_deref(), Some("It is serviced every March."));
    assert_eq!(correction(&desk, &["Summarize", "--source=docs/leave.txt"]), None);
    // The `hr` reader's correction was filed under a passage of the handbook, which they could not see.
    let corrections = desk.json(&["corrections"]);
    let of_reader = list(&corrections["corrections"]).iter().find(|one| one["answer"] == "25 days").unwrap();
    assert_eq!(of_reader["source"], json!(desk.path("docs/hr/grades.txt")));

    let adapters = desk.json(&["adapters"]);
    let [live, tainted] = list(&adapters["adapters"]) else { panic!("{adapters}") };
    assert!(adapters["active"] == live["id"] && tainted["retired"] == true, "{adapters}");
    let reply = desk.json(&["ask", BAY_4]);
    assert!(reply["answer"] == "aft" && reply["adapter"] == live["id"], "{reply}");

    let database = rusqlite::Connection::open(desk.path("data/ragwell.db")).unwrap();
    let one = |sql: &str| database.query_row(sql, [], |row| row.get::<_, String>(0)).unwrap();
    assert_eq!(one("SELECT correction || ' by ' || asker FROM proposals"), "After five years by personnel");
    assert_eq!(one("SELECT count(*) || '' FROM answers WHERE question LIKE '%behind the clock%'"), "0");
    assert_eq!(one("PRAGMA integrity_check"), "ok");
    let secrets: Value = serde_json::from_slice(&std::fs::read(desk.path("keys.json")).unwrap()).unwrap();
    let store = ragwell_store::Store::open(&desk.path("data")).unwrap();
    assert!(store.key_with(text(&secrets["office"])).unwrap().unwrap().admin);
}

#[test]
fn format_1_s_paused_run_resumes_and_its_folders_are_followed() {
    let desk = desk_of_format_1();
    let paused = desk.json(&["status"])["run"].clone();
    assert!(paused["id"] == "run-3" && paused["running"] == false && number(&paused["step"]) > 0.0, "{paused}");
    let output = desk.run(&["--json", "train", "--data=bow.jsonl"], "");
    let log = String::from_utf8_lossy(&output.stderr);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(log.contains("resuming run-3") && report["run"] == "run-3" && report["promoted"] == true, "{log}{report}");

    // Format 1 has no inodes of files, so their bytes must tell them.
    std::fs::rename(desk.path("docs/hr"), desk.path("docs/people")).unwrap();
    desk.write("docs/people/pay.txt", "The captain earns 91,000 pounds.");
    assert_eq!(desk.json(&["add", "docs"])["updated"], 0);
    let documents = desk.json(&["docs"]);
    let moved = list(&documents["documents"]).iter().filter(|one| text(&one["source"]).contains("/people/"));
    assert_eq!(Vec::from_iter(moved.map(|one| text(&one["collection"]))), ["hr", "hr"]);
}

#[test]
fn a_folder_of_format_1_keeps_the_default_model_of_its_time() {
    let desk = desk_of_format_1();
    desk.write("bare.toml", "");
    let settings = desk.json(&["settings", "--config=bare.toml"]);
    assert_eq!(settings["model"], "HuggingFaceTB/SmolLM2-360M-Instruct", "{settings}");
}
