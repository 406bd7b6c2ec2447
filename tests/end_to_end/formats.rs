//! Files other than text: their places in citations, scans, and files that fail.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use crate::*;

const NO_OCR: &str = "--set=parsing.tesseract=missing-ocr";

fn copy_in(desk: &Desk, names: &[&str]) {
    for name in names {
        desk.write(&format!("docs/{name}"), std::fs::read(fixture(&format!("formats/{name}"))).unwrap());
    }
}

/// Stands in for Tesseract, and runs `action` for each page. Returns the option that selects it.
fn faulty_ocr(desk: &Desk, action: &str) -> String {
    desk.write("ocr", format!("#!/bin/sh\nif [ \"$1\" = --list-langs ]; then echo eng; else {action}; fi\n"));
    std::fs::set_permissions(desk.path("ocr"), PermissionsExt::from_mode(0o755)).unwrap();
    format!("--set=parsing.tesseract={}", desk.path("ocr").display())
}

#[test]
fn a_citation_names_the_slide_or_sheet_and_the_file_s_date() {
    let desk = Desk::new();
    copy_in(&desk, &["dock.pptx", "bays.xlsx"]);
    let noon = SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_049_600);
    std::fs::File::open(desk.path("docs/dock.pptx")).unwrap().set_modified(noon).unwrap();
    assert_eq!(desk.json(&["add", "docs"])["added"], 2);
    let hit = &desk.json(&["search", "the price of rope"])["hits"][0];
    assert_eq!([&hit["page"], &hit["place"]], [&json!(2), &json!("sheet Costs")]);
    let mut ask = desk.command(&["ask", "When is the ramp greased?"]);
    let shown = String::from_utf8(ask.env("TZ", "UTC").output().unwrap().stdout).unwrap();
    assert!(shown.contains("dock.pptx, slide 2, 2023-11-15"), "{shown}");
}

#[test]
fn unread_pages_stay_listed_until_tesseract_is_there() {
    let desk = Desk::new();
    copy_in(&desk, &["manual.pdf", "scanned.pdf", "locked.pdf"]);
    assert_eq!(desk.json_with_status(&[NO_OCR, "add", "docs"], 1)["added"], 1);
    let listed = desk.json(&["docs"]);
    assert_eq!(Vec::from_iter(list(&listed["unread"]).iter().map(|gap| number(&gap["page"]))), [2.0, 1.0, 2.0]);
    assert!(list(&listed["documents"]).len() == 1 && list(&listed["failed"]).len() == 2, "{listed}");
    assert!(
        desk.words(&["docs"], "").contains("scanned.pdf, pages 1-2: it needs OCR, and `missing-ocr` is not installed")
    );

    std::fs::remove_file(desk.path("docs/locked.pdf")).unwrap();
    let report = desk.json(&["add", "docs"]);
    assert_eq!([&report["added"], &report["updated"]], [1, 1]);
    let (hit, listed) = (&desk.json(&["search", "R7"])["hits"][0], desk.json(&["docs"]));
    assert!(hit["page"] == 2 && text(&hit["text"]).contains("R7"), "{hit}");
    assert!(list(&listed["unread"]).is_empty() && list(&listed["failed"]).is_empty(), "{listed}");

    desk.json_with_status(&["--set=parsing.ocr_languages=mistyped", "add", "docs"], 1);
    assert!(desk.json(&["search", "R7"]).to_string().contains("R7"));
    assert_eq!(desk.json(&["add", "docs"])["unchanged"], 2);

    // What was recognised once needs no OCR again, even under another name.
    std::fs::rename(desk.path("docs/scanned.pdf"), desk.path("docs/winch.pdf")).unwrap();
    let report = desk.json(&[NO_OCR, "add", "docs"]);
    assert_eq!([&report["added"], &report["unchanged"], &report["removed"]], [1, 1, 1]);
}

#[test]
fn a_file_that_hangs_or_kills_its_reader_or_takes_too_much_memory_fails_alone() {
    for (action, expected) in [("sleep 600", "no progress for 3 seconds"), ("kill -9 $PPID", "crashed its reader")] {
        let desk = Desk::new();
        copy_in(&desk, &["notice.png"]);
        desk.write("docs/tea.txt", "Tea is at four.");
        let report = desk.json_with_status(&[&faulty_ocr(&desk, action), "--set=parsing.seconds=3", "add", "docs"], 1);
        assert!(report["added"] == 1 && text(&report["failed"][0]["reason"]).contains(expected), "{report}");
    }
    let desk = Desk::new();
    desk.write("docs/cells.csv", "1,2,3,4\n".repeat(2_000_000));
    desk.write("docs/tea.txt", "Tea is at four.");
    let report = desk.json_with_status(&["--set=parsing.memory_mb=200", "add", "docs"], 1);
    assert!(report["added"] == 1 && text(&report["failed"][0]["reason"]).contains("over 200 MB"), "{report}");
}

#[test]
fn scans_come_last_and_a_killed_ingest_goes_on_with_them() {
    let desk = Desk::new();
    copy_in(&desk, &["manual.pdf"]);
    desk.write("docs/tea.txt", "Tea is at four.");
    let mut adding = desk
        .command(&[&faulty_ocr(&desk, "touch began; cat >/dev/null; tail --pid=$PPID -f /dev/null"), "add", "docs"])
        .spawn()
        .unwrap();
    while !desk.path("began").exists() {
        assert!(adding.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    for (query, expected) in [("tea", "at four"), ("boiler", "every March")] {
        assert!(text(&desk.json(&["search", query])["hits"][0]["text"]).contains(expected));
    }
    adding.kill().unwrap();
    adding.wait().unwrap();
    assert_eq!(desk.json(&["docs"])["unread"][0]["page"], 2);
    let report = desk.json(&["add", "docs"]);
    assert_eq!([&report["updated"], &report["unchanged"]], [1, 1]);
}
