//! Folders that change.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use crate::processes::Process;
use crate::*;

#[test]
fn watching_follows_new_changed_renamed_ignored_and_deleted_files() {
    let desk = Desk::new();
    desk.write("docs/dock.md", DOCK);
    let mut watcher = Process(desk.command(&["--json", "add", "--watch", "docs", "tea.txt"]).spawn().unwrap());
    let (lines, (sender, reports)) =
        (BufReader::new(watcher.0.stdout.take().unwrap()).lines(), std::sync::mpsc::channel());
    std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let wait_for = |key: &str| loop {
        let report: Value = serde_json::from_str(&reports.recv_timeout(Duration::from_secs(300)).unwrap()).unwrap();
        if report[key] == 1 {
            break;
        }
    };
    let found = || desk.json(&["search", BAY_4]).to_string();
    wait_for("added");
    desk.write("docs/boiler.txt", BOILER);
    wait_for("added");
    desk.write("tea.txt", "Tea is at four.");
    wait_for("added");
    std::fs::remove_file(desk.path("tea.txt")).unwrap();
    wait_for("removed");
    desk.write("docs/dock.md", DOCK.replace("17:40", "18:10"));
    wait_for("updated");
    assert!(found().contains("18:10") && !found().contains("17:40"));

    desk.json(&["pins", "add", BAY_4, "18:10"]);
    std::fs::rename(desk.path("docs/dock.md"), desk.path("docs/quay.md")).unwrap();
    wait_for("removed");
    assert_eq!(desk.json(&["pins", "list"])["pins"][0]["source"], json!(desk.path("docs/quay.md")));
    desk.write("docs/.ragwellignore", "quay.*\n");
    wait_for("removed");
    assert!(!found().contains("18:10"));
    std::fs::remove_file(desk.path("docs/boiler.txt")).unwrap();
    wait_for("removed");
    assert_eq!(desk.json(&["docs"])["documents"], json!([]));

    watcher.signal("INT");
    assert!(watcher.0.wait().unwrap().success());
}

#[test]
fn an_empty_mount_point_is_not_taken_for_an_emptied_folder() {
    let desk = Desk::new();
    desk.add_handbook();
    std::fs::rename(desk.path("docs"), desk.path("disk")).unwrap();
    assert_eq!(desk.json_with_status(&["add", "docs"], 1)["removed"], 0);
    std::fs::create_dir(desk.path("docs")).unwrap();
    for _ in 0..2 {
        let report = desk.json_with_status(&["add", "docs"], 1);
        assert!(report["removed"] == 0 && text(&report["failed"][0]["reason"]).contains("mount it"), "{report}");
    }
    std::fs::rename(desk.path("disk"), desk.path("docs")).unwrap();
    assert_eq!(desk.json(&["add", "docs"])["unchanged"], 2);
    ["dock.md", "boiler.txt"].iter().for_each(|name| std::fs::remove_file(desk.path("docs").join(name)).unwrap());
    assert_eq!(desk.json(&["add", "docs"])["removed"], 2);
}

#[test]
fn what_cannot_even_be_opened_stays_listed_until_it_can() {
    let desk = Desk::new();
    desk.add_handbook();
    std::os::unix::fs::symlink("../tea.txt", desk.path("docs/link.txt")).unwrap();
    std::os::unix::fs::symlink("../tea.txt", desk.path("docs/link.zip")).unwrap();
    desk.write("docs/shed/.ragwellignore", "[z-a]\n");
    for _ in 0..2 {
        let report = desk.json_with_status(&["add", "docs", "mistyped.txt", "--collection=legal"], 1);
        assert_eq!(list(&desk.json(&["docs"])["failed"]), &list(&report["failed"])[..3]);
    }
    desk.write("tea.txt", "Tea is at four.");
    desk.write("docs/shed/.ragwellignore", "");
    assert_eq!(desk.json(&["add", "docs"])["added"], 1);
    let listed = desk.json(&["docs"]);
    assert!(listed["failed"] == json!([]) && listed["documents"][2]["collection"] == "legal", "{listed}");
}

#[test]
fn the_data_folder_is_not_added_with_the_folder_that_holds_it() {
    let desk = Desk::new();
    desk.write("dock.md", DOCK);
    desk.write("data/ragwell.toml", "seed = 1");
    let report = desk.json(&["add", "."]);
    assert!(report["added"] == 1 && list(&report["skipped"]).is_empty(), "{report}");
}
