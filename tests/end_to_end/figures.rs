//! Pictures: found by words and by likeness beside the passages, cited, and erased.

use crate::*;

fn desk_with(names: &[&str]) -> Desk {
    let mut desk = Desk::new();
    desk.options.push("--set=parsing.tesseract=".into());
    for name in names {
        desk.write(&format!("docs/{name}"), std::fs::read(fixture(&format!("pictures/{name}"))).unwrap());
    }
    desk
}

/// The best hit's file, its page, and whether it is a figure.
fn best(desk: &Desk, query: &[&str]) -> (String, Option<u64>, bool) {
    let hit = &desk.json(&[&["search"], query].concat())["hits"][0];
    (text(&hit["source"]).rsplit('/').next().unwrap().into(), hit["page"].as_u64(), hit["figure"].is_string())
}

#[test]
fn figures_and_passages_share_one_ranking() {
    let desk = desk_with(&["report.pdf", "circle-turned.jpg"]);
    desk.write("docs/boiler.txt", BOILER);
    desk.write("docs/broken.jpg", &std::fs::read(desk.path("docs/circle-turned.jpg")).unwrap()[..900]);
    let report = desk.json_with_status(&["add", "docs"], 1);
    assert!(report["added"] == 3 && text(&report["failed"][0]["reason"]).contains("cut short"), "{report}");
    desk.json(&["reindex", "--pictures"]);

    assert_eq!(best(&desk, &["a red circle"]), ("circle-turned.jpg".into(), None, true));
    assert_eq!(best(&desk, &["a green triangle"]), ("report.pdf".into(), Some(2), true));
    assert_eq!(best(&desk, &["When is the boiler serviced?"]), ("boiler.txt".into(), None, false));
    let triangle = fixture("pictures/triangle.png");
    assert_eq!(best(&desk, &["--image", &triangle]), ("report.pdf".into(), Some(2), true));
    assert_eq!(best(&desk, &["--image", &triangle, "--source=docs/circle-turned.jpg"]).0, "circle-turned.jpg");
    desk.assert_fails(&["search", "--image", "docs/boiler.txt"], 1, &["boiler.txt", "not an image"]);

    // A correction is cited like any answer, and does not depend on the model.
    let ask = || desk.json(&["ask", "What is carried by the night ferry?"]);
    desk.json(&["feedback", text(&ask()["id"]), "down", "--correction=Lorries"]);
    let cited = &ask()["citations"][0];
    assert!(cited["page"] == 1 && cited["figure"].is_string(), "{cited}");
}

#[test]
fn a_picture_follows_a_rename_and_goes_with_its_last_document() {
    let desk = desk_with(&["triangle.png"]);
    desk.json(&["add", "docs"]);
    std::fs::rename(desk.path("docs/triangle.png"), desk.path("docs/go.png")).unwrap();
    assert_eq!(desk.json(&["add", "docs"])["removed"], 1);
    assert_eq!(desk.json(&["reindex"])["chunks"], 0);
    assert_eq!(best(&desk, &["a green triangle"]), ("go.png".into(), None, true));

    let holds_a_jpeg = || {
        let files = ["ragwell.db", "ragwell.db-wal"].map(|name| std::fs::read(desk.path(&format!("data/{name}"))));
        files.iter().flatten().any(|bytes| bytes.windows(4).any(|window| window == b"JFIF"))
    };
    assert!(holds_a_jpeg());
    desk.json(&["remove", "docs"]);
    assert!(!holds_a_jpeg());
}

#[test]
fn text_needs_no_image_encoder_and_pictures_wait_for_one() {
    const MISSING: &str = "--set=image_encoder=no such model";
    let desk = desk_with(&[]);
    let notes = || String::from_utf8(desk.run(&[MISSING, "add", "docs"], "").stderr).unwrap();
    desk.write("docs/dock.md", DOCK);
    assert!(!notes().contains("image encoder"));
    assert_eq!(best(&desk, &[MISSING, "ramp"]).0, "dock.md");
    desk.assert_fails(&["search", "--image", &fixture("pictures/circle.png")], 1, &["has no pictures"]);

    desk.write("docs/signals.docx", std::fs::read(fixture("pictures/signals.docx")).unwrap());
    assert!(notes().contains("cannot use the image encoder"));
    assert_eq!(best(&desk, &[MISSING, "the signal to stop"]).0, "signals.docx");
    assert_eq!(desk.json(&["add", "docs"])["unchanged"], 2);
    desk.json(&["reindex", "--pictures"]);
    assert_eq!(best(&desk, &["a red circle"]), ("signals.docx".into(), None, true));
    assert_eq!(best(&desk, &[MISSING, "ramp"]).0, "dock.md");
    desk.assert_fails(&[MISSING, "search", "--image", &fixture("pictures/circle.png")], 1, &["no such model"]);
}

#[test]
fn the_same_web_page_in_two_folders_shows_each_folder_s_own_picture() {
    let desk = desk_with(&[]);
    for (folder, name) in [("stop", "circle.png"), ("go", "triangle.png")] {
        desk.write(&format!("{folder}/page.html"), "<img src=sign.png alt='The sign'>");
        desk.write(&format!("{folder}/sign.png"), std::fs::read(fixture(&format!("pictures/{name}"))).unwrap());
    }
    desk.json(&["--set=image_encoder=", "add", "stop/page.html", "go/page.html"]);
    let found = desk.json(&["--set=image_encoder=", "search", "sign"]);
    let mut figures = Vec::from_iter(list(&found["hits"]).iter().filter_map(|hit| hit["figure"].as_str()));
    figures.dedup();
    assert_eq!(figures.len(), 2, "{found}");
}
