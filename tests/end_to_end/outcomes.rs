//! `eval`'s right, refused and wrong, and rows that are asked of one file.

use crate::*;

#[test]
fn eval_reports_outcomes_overall_and_by_kind() {
    let desk = Desk::new();
    desk.add_handbook();
    let off_topic = "Who painted the Mona Lisa?";
    let rows = format!("{BAY_4};17:40;Time\n{BAY_4};noon on Sundays;time\n{off_topic};Leonardo;art\n{off_topic};;\n");
    desk.write("exam.csv", format!("Question;Answer;Kind\n{rows}"));

    let scores = desk.json(&["eval", "exam.csv", "--predictions=out.jsonl"]);
    assert_eq!(scores["outcomes"], json!({ "count": 4, "right": 50.0, "refused": 25.0, "wrong": 25.0 }));
    let by_kind = json!({
        "art": { "count": 1, "right": 0.0, "refused": 100.0, "wrong": 0.0 },
        "time": { "count": 2, "right": 50.0, "refused": 0.0, "wrong": 50.0 },
    });
    assert_eq!(scores["outcomes_by_kind"], by_kind);
    let written = std::fs::read_to_string(desk.path("out.jsonl")).unwrap();
    let predictions: Vec<Value> = written.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let outcomes: Vec<&str> = predictions.iter().map(|prediction| text(&prediction["outcome"])).collect();
    assert_eq!(outcomes, ["right", "wrong", "refused", "right"]);

    let words = desk.words(&["eval", "exam.csv"], "");
    let lines: Vec<String> = words.lines().take(3).map(ragwell::text::one_line).collect();
    assert_eq!(lines, ["% right % refused % wrong questions", "all 50.0 25.0 25.0 4", "art 0.0 100.0 0.0 1"]);
}

#[test]
fn only_a_scoped_row_is_asked_of_its_source_alone() {
    let desk = Desk::new();
    desk.add_handbook();
    let row = |kind: &str, source: &str, scoped: bool| json!({ "question": BAY_4, "answers": ["17:40"], "kind": kind, "source": source, "scoped": scoped });
    let rows = [row("hint", "boiler.txt", false), row("inside", "dock.md", true), row("outside", "boiler.txt", true)];
    desk.write_rows("exam.jsonl", rows);
    for arguments in [&["eval", "exam.jsonl"][..], &["eval", "exam.jsonl", "--reader"]] {
        let scores = desk.json(arguments);
        let right = ["hint", "inside", "outside"].map(|kind| number(&scores["outcomes_by_kind"][kind]["right"]));
        assert_eq!(right, [100.0, 100.0, 0.0], "{arguments:?}");
    }

    desk.write_rows("exam.jsonl", [row("unknown", "crane.md", true)]);
    desk.assert_fails(&["eval", "exam.jsonl"], 1, &["question `1`", "crane.md"]);
    desk.assert_fails(&["eval", "exam.jsonl", "--reader"], 1, &["question `1`", "crane.md"]);
}
