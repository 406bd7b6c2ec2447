//! `improve` and `data`: a real writer and a real reader teach the toy model.

use std::time::Duration;

use crate::*;

fn desk() -> Desk {
    let mut desk = Desk::with_toy_model();
    // The toy model's tokens are single bytes.
    let settings =
        ["writer=HuggingFaceTB/SmolLM2-135M-Instruct", "retrieval.passage_tokens=700", "cream.sample_tokens=6"];
    desk.options.extend(settings.map(|setting| format!("--set={setting}")));
    desk
}

fn examples(desk: &Desk) -> Vec<Value> {
    list(&desk.json(&["data", "list"])["examples"]).into()
}

#[test]
fn what_cannot_work_is_said_at_the_start() {
    let desk = desk();
    desk.assert_fails(&["improve"], 1, &["the library is empty"]);
    desk.add_handbook();
    desk.assert_fails(&["improve"], 1, &["too little text", "would be enough"]);
    for (n, text) in [
        "Die Fähre verlässt den Hafen jeden Morgen um sieben Uhr und kehrt am späten Abend wieder zurück.",
        "Hunde dürfen nicht auf die Rampe, weil sie dort von den Fahrzeugen verletzt werden könnten.",
        "Der Kessel in der Werkstatt wird in jedem Frühjahr von einem Handwerker aus der Stadt gewartet.",
    ]
    .iter()
    .enumerate()
    {
        desk.write(&format!("german/{n}.txt"), text);
    }
    desk.json(&["add", "german"]);
    desk.assert_fails(&["improve"], 1, &["mostly in German", "knows only English"]);
    desk.json(&["add", &fixture("sample/docs")]);
    desk.assert_fails(&["improve", "--budget=1s"], 1, &["too short for a sound gate", "give --budget"]);
    assert!(desk.json(&["status"])["run"].is_null() && examples(&desk).is_empty());
}

#[test]
fn a_library_is_learned_after_a_kill_then_built_on_reviewed_and_forgotten() {
    let desk = desk();
    for file in std::fs::read_dir(fixture("sample/docs")).unwrap().map(Result::unwrap) {
        desk.write(&format!("docs/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
    }
    desk.json(&["add", "docs"]);
    let first = is_learned_after_a_kill(&desk);
    feedback_and_old_examples_go_into_the_next_run(&desk, &first);
    examples_are_reviewed_and_exported(&desk);
    an_edit_and_a_removal_are_forgotten(&desk);
}

fn is_learned_after_a_kill(desk: &Desk) -> Value {
    let improve = ["improve", "--budget=1h", "--set=train.questions=30"];
    let mut child = desk.command(&improve).stderr(Stdio::null()).spawn().unwrap();
    while examples(desk).is_empty() {
        assert!(child.try_wait().unwrap().is_none(), "it ended before it wrote a question");
        std::thread::sleep(Duration::from_millis(300));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let kept = examples(desk);

    let (report, all) = (desk.json(&improve), examples(desk));
    assert!(
        report["run"] == "run-1" && all.starts_with(&kept) && number(&report["after"]["count"]) >= 10.0,
        "{report}"
    );
    assert!(number(&report["stages"][0]["last_loss"]) < number(&report["stages"][0]["first_loss"]), "{report}");
    for example in &all {
        let document = std::fs::read_to_string(text(&example["source"])).unwrap();
        assert!(
            document.contains(text(&example["quote"])) && text(&example["quote"]).contains(text(&example["answer"]))
        );
    }
    report
}

fn feedback_and_old_examples_go_into_the_next_run(desk: &Desk, first: &Value) {
    desk.json(&["adapters", "use", text(&first["adapter"])]);
    desk.json(&["feedback", text(&desk.json(&["ask", BAY_4])["id"]), "down", "--correction=17:40"]);
    let report = desk.json(&["improve", "--budget=1h", "--set=train.questions=4"]);
    assert!(report["examples"]["rated"] == 1 && number(&report["examples"]["replayed"]) > 0.0, "{report}");
    assert!(report["stages"][1]["name"] == "cream" && report["stages"][1]["steps"] == 1, "{report}");
    let adapters = desk.json(&["adapters"]);
    assert!(list(&adapters["adapters"]).iter().any(|one| one["parent"] == first["adapter"]), "{adapters}");
}

fn examples_are_reviewed_and_exported(desk: &Desk) {
    let usable: Vec<Value> =
        examples(desk).into_iter().filter(|one| one["status"] == "accepted" && one["side"] == "gate").collect();
    desk.json(&["data", "review", &usable[0]["id"].to_string(), "--reject"]);
    desk.json(&["data", "review", &usable[1]["id"].to_string(), "--question=Which one is it, then?"]);
    desk.assert_fails(&["data", "review", "9999", "--accept"], 1, &["there is no example 9999"]);
    let doubtful = || number(&desk.json(&["data", "list"])["doubtful"]);
    let before = doubtful();
    desk.words(&["data", "review"], "A\nq\n");
    assert_eq!(doubtful(), before - 1.0);

    desk.json(&["data", "export", "out.jsonl"]);
    let exported = std::fs::read_to_string(desk.path("out.jsonl")).unwrap();
    assert!(exported.contains("Which one is it, then?") && !exported.contains(text(&usable[0]["question"])));
    assert_eq!(desk.json(&["eval", "out.jsonl", "--limit=2"])["count"], 2);
}

fn an_edit_and_a_removal_are_forgotten(desk: &Desk) {
    let learned =
        examples(desk).into_iter().find(|one| one["status"] == "accepted" && one["side"] == "training").unwrap();
    let (source, quote) = (text(&learned["source"]), text(&learned["quote"]));
    std::fs::write(source, std::fs::read_to_string(source).unwrap().replace(quote, "This has changed.")).unwrap();
    desk.json(&["add", "docs"]);
    assert!(examples(desk).iter().all(|one| one["quote"] != quote));

    let tainted = desk.json(&["adapters"])["active"].clone();
    desk.json(&["remove", source]);
    assert!(examples(desk).iter().all(|one| one["source"] != source));
    let marks = |id: &Value| {
        list(&desk.json(&["adapters"])["adapters"]).iter().find(|one| one["id"] == *id).unwrap()["removed_sources"]
            .clone()
    };
    assert!(marks(&tainted) == json!([source]) && desk.json(&["adapters"])["active"] != tainted);
    let is_other = |one: &&Value| one["status"] == "accepted" && one["side"] == "training";
    let private = text(&examples(desk).iter().find(is_other).unwrap()["source"]).to_owned();
    desk.json(&["add", &private, "--collection=Private"]);
    desk.json(&["collections", "keep-out", "private"]);
    let report = desk.json(&["improve", "--budget=1h", "--set=train.questions=1"]);
    assert!(marks(&report["adapter"]) == json!([]) && desk.json(&["adapters"])["active"] != tainted, "{report}");
    let database = rusqlite::Connection::open(desk.path("data/ragwell.db")).unwrap();
    let sql = "SELECT count(*), total(source = ?) FROM adapter_sources WHERE adapter = ?";
    let (shown, kept_out): (u32, f64) =
        database.query_row(sql, [&private, text(&report["adapter"])], |row| row.try_into()).unwrap();
    assert!(shown > 0 && kept_out == 0.0 && examples(desk).iter().all(|one| one["source"] != private));
}

/// A BMP file of 48 by 48 pixels in one colour.
fn swatch(number: usize) -> Vec<u8> {
    let header = [54 + 48 * 48 * 3, 0, 54, 40, 48, 48, 1 | 24 << 16, 0, 0, 0, 0, 0, 0].map(u32::to_le_bytes).concat();
    [b"BM".to_vec(), header, [number % 5, number / 5 % 5, number / 25].map(|level| 60 * level as u8).repeat(48 * 48)]
        .concat()
}

#[test]
fn figures_teach_the_vision_model_and_leave_with_their_document() {
    let mut desk = desk();
    let settings = [
        &format!("vision.model={}", fixture("reference/smolvlm")),
        "vision.size=32",
        "image_encoder=",
        "train.max_steps=3",
    ];
    desk.options.extend(settings.map(|setting| format!("--set={setting}")));
    desk.add_handbook();
    desk.assert_fails(&["improve", "--figures"], 1, &["has 0 pictures", "needs 25"]);
    let figure = |number: usize| {
        desk.write(&format!("docs/{number}.bmp"), swatch(number));
        let keeper = ["Marta Quill", "Tomasz Reed", "Ingrid Vale"][number % 3];
        format!(
            "<figure><img src={number}.bmp><figcaption>Locker {number} was painted by {keeper} in {}.</figcaption></figure>",
            1900 + number
        )
    };
    desk.write("docs/lockers.html", (0..50).map(figure).collect::<String>());
    desk.json(&["add", "docs/lockers.html"]);

    // A run that is cut off has learned nothing, so the next one finds every question new.
    let endless = ["improve", "--figures", "--budget=1h", "--set=train.max_steps=0", "--set=sft.epochs=10000"];
    let run = processes::Process(desk.command(&endless).stderr(Stdio::null()).spawn().unwrap());
    processes::wait_for("a step", || desk.path("data/runs/run-1.jsonl").exists().then_some(()));
    drop(run);
    let report = desk.json(&["improve", "--figures", "--budget=1h"]);
    assert!(report["stages"][0]["steps"] == 3 && number(&report["after"]["count"]) >= 10.0, "{report}");
    assert!(text(&desk.json(&["adapters", "list"])["adapters"][0]["base"]).ends_with("smolvlm"));
    assert!(number(&report["examples"]["new"]) > 0.0 && report["examples"]["replayed"] == 0, "{report}");
    desk.json(&["data", "export", "rows.jsonl"]);
    assert_eq!(desk.json(&["eval", "rows.jsonl", "--limit=2"])["count"], 2);

    let vectors = || std::fs::read_dir(desk.path("data/features/figures")).unwrap().count();
    assert_eq!(vectors(), 50);
    desk.json(&["remove", "docs/lockers.html"]);
    let removed = &desk.json(&["adapters", "list"])["adapters"][0]["removed_sources"];
    assert!(vectors() == 0 && text(&removed[0]).ends_with("lockers.html"), "{removed}");
}

#[test]
fn questions_about_a_table_are_read_off_its_cells_and_their_adapter_is_promoted() {
    let desk = desk();
    // The toy model cannot read, but it can learn the commonest answer. A place has no number, because the gate
    // rejects an adapter that answers the anchor questions with a number that their passages lack.
    let place_of = |locker: usize| if locker.is_multiple_of(7) { "bow" } else { "aft" };
    let rows: String = (0..300).map(|locker| format!("Locker {locker},{}\n", place_of(locker))).collect();
    desk.write("lockers.csv", format!("Name,Place\n{rows}"));
    desk.json(&["add", "lockers.csv"]);
    let limits = ["--set=train.questions=60", "--set=train.max_steps=150", "--set=sft.epochs=1000"];
    let report = desk.json(&[&["improve", "--budget=1h"][..], &limits[..]].concat());
    assert!(report["promoted"] == true && number(&report["after"]["f1"]) > 30.0, "{report}");
    assert_eq!(desk.json(&["adapters"])["active"], report["adapter"]);
    assert_eq!(desk.json(&["ask", "What is the Place of Locker 3?"])["adapter"], report["adapter"]);

    let examples = examples(&desk);
    assert!(examples.len() >= 60);
    for example in examples {
        let (name, place) = text(&example["quote"]).trim_matches(['|', ' ']).split_once(" | ").unwrap();
        let (question, answer) = (text(&example["question"]), text(&example["answer"]));
        assert!(
            (question.contains(name) && answer == place) || (question.contains(place) && answer == name),
            "{example}"
        );
    }
}
