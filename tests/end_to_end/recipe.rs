//! The stages together: mixed files, the context gate in service, stages that are undone, and `report`.

use crate::*;

const BRIEF: [&str; 4] = [
    "--set=train.max_steps=8",
    "--set=context.sample_tokens=6",
    "--set=dapo.sample_tokens=6",
    "--set=cream.sample_tokens=6",
];

fn brief_desk() -> Desk {
    let mut desk = Desk::with_toy_model();
    desk.options.extend(BRIEF.map(String::from));
    desk.write_lesson("lesson.jsonl", "aft");
    desk
}

fn lines(desk: &Desk, name: &str) -> Vec<Value> {
    std::fs::read_to_string(desk.path(name)).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn every_stage_takes_steps_in_one_run_and_logs_each() {
    let desk = brief_desk();
    desk.assert_fails(&["train", "--data=lesson.jsonl", "--stages=cream"], 1, &["needs an adapter"]);
    let report = desk.json(&["train", "--data=lesson.jsonl", "--stages=sft,context,dapo,cream"]);
    let (stages, log) = (list(&report["stages"]), lines(&desk, "data/runs/run-1.jsonl"));
    assert_eq!(stages.len(), 4);
    for (stage, fact) in stages.iter().zip(["learning_rate", "ranking_loss", "groups_kept", "consistency"]) {
        let steps = Vec::from_iter(log.iter().filter(|step| step["stage"] == stage["name"]));
        assert!(!steps.is_empty() && stage["steps"] == steps.len(), "{report}");
        assert!(steps[0]["loss"] == stage["first_loss"] && steps[0][fact].is_number(), "{}", steps[0]);
    }
    assert!(number(&stages[2]["mean_reward"]) > 0.0 && number(&stages[3]["consistency"]) > 0.5);
}

#[test]
fn a_stage_that_does_not_help_is_undone_and_leaves_the_adapter_as_it_was() {
    let mut desk = Desk::with_toy_model();
    let row = |n| json!({ "question": format!("Where is locker {n}?"), "answers": ["aft"], "contexts": [format!("Locker {n}.")] });
    desk.write_rows("lesson.jsonl", (0..240).map(row));
    let train = ["train", "--data=lesson.jsonl", "--set=train.max_steps=30", "--set=context.sample_tokens=6"];
    let both = desk.json(&[&train[..], &["--stages=sft,context", "--set=context.learning_rate=1"]].concat());
    assert!(both["stages"][1]["kept"] == false && text(&both["stages"][1]["note"]).contains("undone"), "{both}");
    assert_eq!(std::fs::read_dir(desk.path("data/adapters")).unwrap().count(), 2, "the adapter and its halfway copy");
    desk.data = "other";
    assert_eq!(desk.json(&train)["adapter"], both["adapter"]);
}

#[test]
fn the_context_gate_goes_live_and_is_rolled_back_with_its_adapter() {
    let mut desk = brief_desk();
    desk.add_handbook();
    let row = |n| json!({ "question": format!("Tell me, for ferry {n}: when does bay 4 close?"), "answers": ["Mondays"], "style": "short" });
    desk.write_rows("dock.jsonl", (0..24).map(row));
    desk.options.extend(["--set=train.max_steps=40", "--set=train.refusals=0", "--set=sft.epochs=8"].map(String::from));
    desk.json(&["train", "--data=dock.jsonl", "--budget=5m"]);
    let plain = desk.json(&["adapters"])["adapters"][0]["id"].clone();
    desk.json(&["adapters", "use", text(&plain)]);
    let gated = desk.json(&["train", "--data=dock.jsonl", "--stages=context"])["adapter"].clone();
    let weight = |options: &[&str]| {
        let answer =
            desk.json(&[options, &["ask", "--style=short", "Tell me, for ferry 3: when does bay 4 close?"]].concat());
        assert!(answer["citations"][0].is_object(), "{answer}");
        answer["citations"][0]["weight"].as_f64()
    };
    desk.json(&["adapters", "use", text(&gated)]);
    assert!(weight(&[]) > Some(0.5) && weight(&["--set=retrieval.chooser=reranker"]).is_none());
    // A lone passage that came with its question has the reranker's score too. With none, it would weigh about a half.
    let mut given = row(3);
    given["contexts"] = json!(["For ferry 3, bay 4 closes on Mondays."]);
    desk.write_rows("given.jsonl", [given]);
    desk.json(&["eval", "given.jsonl", "--predictions=given.out"]);
    assert!(number(&lines(&desk, "given.out")[0]["citations"][0]["weight"]) > 0.9);
    desk.json(&["adapters", "export", "peft"]);
    assert_eq!(desk.json(&["adapters", "import", "peft"])["imported"], gated);
    desk.json(&["adapters", "rollback"]);
    assert_eq!(weight(&[]), None);

    desk.json(&["adapters", "use", text(&gated)]);
    let other = "--set=embedder=intfloat/e5-small-v2";
    desk.json(&[other, "reindex"]);
    assert_eq!(weight(&[other]), None);
}

#[test]
fn chats_are_trained_as_they_are_and_pairs_bring_cream_with_them() {
    let desk = Desk::with_toy_model();
    let asked =
        |n| json!({ "role": "user", "content": format!("As the harbour master, please say where locker {n} is.") });
    let chat = |n| json!({ "messages": [asked(n), { "role": "assistant", "content": "aft" }] });
    desk.write_rows("chats.jsonl", (0..60).map(chat));
    desk.write_rows(
        "pairs.jsonl",
        (60..90).map(|n| json!({ "prompt": [asked(n)], "chosen": "aft", "rejected": "fore" })),
    );
    desk.write_rows("test.jsonl", (0..10).map(chat));
    let report = desk.json(&["train", "--data", "chats.jsonl:weight=2", "pairs.jsonl", "--exclude=test.jsonl"]);
    let (rows, stages) = (&report["rows"], list(&report["stages"]));
    assert!(number(&rows["training"]) > 50.0 && (1.0..=10.0).contains(&number(&rows["overlapping"])), "{report}");
    assert!(
        stages[1]["name"] == "cream" && number(&stages[1]["steps"]) > 3.0 && report["after"]["f1"] == 100.0,
        "{report}"
    );
    let scores = desk.json(&["eval", "test.jsonl", "--all-metrics", "--adapter", text(&report["adapter"])]);
    // The toy model's tokens are about a byte each, and the instructions alone would take fifty.
    assert!(scores["f1"] == 100.0 && number(&scores["metrics"]["prompt_tokens"]["mean"]) < 80.0, "{scores}");
    desk.assert_fails(&["train", "--data=chats.jsonl:weight=-1"], 2, &["the weight -1"]);
}

#[test]
fn a_verified_report_compares_by_worth_as_eval_would() {
    let desk = brief_desk();
    let row = |question: &str, answers: &[&str]| json!({ "question": question, "answers": answers, "contexts": ["Locker 3 is on deck 3."] });
    desk.write_rows("quiz.jsonl", [row("Where is locker 3?", &["aft"]), row("Who owns it?", &[])]);
    let command = ["report", "--data=lesson.jsonl", "--test=quiz.jsonl", "--stages=sft", "--verified"];
    let report = desk.json(&command);
    let worth = |row: usize| number(&report["rows"][row]["mean"]["worth"]["mean"]);
    let outcomes = &desk.json(&["eval", "quiz.jsonl", "--adapter", text(&report["rows"][1]["adapter"])])["outcomes"];
    assert_eq!(worth(1), number(&outcomes["right"]) - number(&outcomes["wrong"]));
    assert!(report["measure"] == "worth" && report["rows"][1]["gain"]["mean"] == worth(1) - worth(0), "{report}");
    assert!(std::fs::read_to_string(desk.path("report/report.html")).unwrap().contains("Mean worth"));
}

#[test]
fn a_report_scores_each_stage_changes_nothing_live_and_resumes_from_its_cells() {
    let desk = brief_desk();
    let row = |question: &str, answers: &[&str]| json!({ "question": question, "answers": answers, "contexts": ["Locker 3 is on deck 3."] });
    desk.write_rows("<b>/quiz.jsonl", [row("Where is locker 3?", &["aft"]), row("Who owns it?", &[])]);
    desk.write_rows("news.jsonl", [row("Summarize the article.", &["It is on deck."])]);
    let command = ["report", "--data=lesson.jsonl", "--test", "<b>/quiz.jsonl", "news.jsonl"];
    let report = desk.json(&command);
    let rows = list(&report["rows"]);
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| text(&row["name"]))),
        ["base", "+sft", "+context", "+dapo", "+cream"]
    );
    assert!(rows[1..].iter().all(|row| !list(&row["training"]["steps"]).is_empty()), "{report}");
    let (quiz, last) = (&rows[4]["sets"][0], &rows[4]);
    assert!(
        quiz["f1_answerable"]["count"] == 1
            && quiz["f1_unanswerable"]["count"] == 1
            && last["mean"]["f1"] == quiz["f1"]
    );
    assert!(last["sets"][1]["entailment"].is_object() && last["sets"][1]["bertscore"].is_object(), "{last}");
    let adapters = desk.json(&["adapters"]);
    assert!(adapters["active"].is_null() && adapters["adapters"][3]["parent"] == rows[3]["adapter"], "{adapters}");
    let page = std::fs::read_to_string(desk.path("report/report.html")).unwrap();
    assert!(["dapo: groups kept", "cream: consistency", "<svg", "&lt;b&gt;"].iter().all(|part| page.contains(part)));

    let cells = std::fs::read_dir(desk.path("report/cells")).unwrap().map(|file| file.unwrap().path());
    cells
        .filter(|path| path.to_string_lossy().contains("cells/cream-"))
        .for_each(|path| std::fs::write(path, "{").unwrap());
    let output = desk.run(&[&command[..], &["--json"]].concat(), "");
    let again: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(list(&again["rows"])[..4] == rows[..4] && again["rows"][4]["training"]["run"] == "run-5");
    assert!(
        again["rows"][4]["adapter"] == last["adapter"] && !String::from_utf8_lossy(&output.stderr).contains("scoring")
    );
    // A measured adapter is no candidate to go on from.
    let log = desk.run(&["train", "--data=lesson.jsonl"], "").stderr;
    assert!(!String::from_utf8_lossy(&log).contains("going on from"));
}
