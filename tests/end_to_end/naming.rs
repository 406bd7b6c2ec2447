//! Documents by their names, and questions about the library itself.

use crate::*;

#[test]
fn a_file_is_found_by_its_name_and_the_library_lists_itself() {
    let desk = Desk::with_toy_model();
    desk.add_handbook();
    desk.write("docs/old/boiler.txt", "The old boiler was scrapped with its ramps.");
    desk.json(&["add", "docs"]);
    let sources = |name: &str| {
        let found = desk.json(&["search", "boiler", "--source", name]);
        let mut sources = Vec::from_iter(list(&found["hits"]).iter().map(|hit| PathBuf::from(text(&hit["source"]))));
        sources.dedup();
        sources
    };
    assert_eq!(sources("DOCK.md"), [desk.path("docs/dock.md")]);
    assert_eq!(sources("old"), [desk.path("docs/old/boiler.txt")]);
    desk.assert_fails(&["search", "boiler", "--source=boiler.txt"], 1, &["2 files or folders", "more of the path"]);
    // A file of that name in the working folder is the one that is meant.
    desk.write("dock.md", "Another dock.");
    desk.assert_fails(&["search", "boiler", "--source=dock.md"], 1, &["is not in the library"]);

    let answer = |question: &str| desk.json(&["ask", question]);
    let listed = answer("Which documents do you have?");
    assert_eq!(listed["answer"], "There are 3 documents:\n- boiler.txt\n- dock.md\n- old/boiler.txt");
    let mentions = answer("Which files mention boilers?");
    assert_eq!(mentions["answer"], "2 documents mention \"boilers\":\n- boiler.txt\n- old/boiler.txt");
    assert_eq!(answer("Summarize budget.xlsx")["refused"], true);

    // A list of names goes with any of its documents.
    desk.json(&["remove", "docs/old"]);
    desk.assert_fails(&["feedback", text(&listed["id"]), "up"], 1, &["there is no answer"]);
}

#[test]
fn a_folder_s_name_picks_among_passages_that_read_alike_also_after_a_rename() {
    let desk = Desk::verifying();
    for (folder, day) in [("Heron", "Monday"), ("Plover", "Thursday"), ("Curlew", "Saturday")] {
        desk.write(&format!("docs/{folder}/notes.txt"), format!("The crew meets on {day}."));
    }
    desk.json(&["add", "docs"]);
    let ask = |vessel: &str| desk.json(&["ask", &format!("When does the {vessel} crew meet?")]);
    assert!(text(&ask("Plover")["answer"]).contains("Thursday"));
    std::fs::rename(desk.path("docs/Plover"), desk.path("docs/Dunlin")).unwrap();
    desk.json(&["add", "docs"]);
    assert!(text(&ask("Dunlin")["answer"]).contains("Thursday"));
    assert_eq!(ask("Plover")["refused"], true);
}
