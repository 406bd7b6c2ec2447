//! Promotion, lineage, rollback, export and import.

use crate::*;

/// Trains the toy model until it gives `answer` to everything, and returns the adapter.
pub fn teach(desk: &Desk, answer: &str) -> String {
    desk.write_lesson("lesson.jsonl", answer);
    let report = desk.json(&["train", "--data=lesson.jsonl", "--set=sft.epochs=6"]);
    assert!(report["promoted"] == true && number(&report["after"]["f1"]) > 90.0, "{report}");
    text(&report["adapter"]).into()
}

fn reply(desk: &Desk, options: &[&str]) -> (String, Value) {
    let reply = desk.json(&[&["ask", "Where is locker 3?"], options].concat());
    (text(&reply["answer"]).into(), reply["adapter"].clone())
}

pub fn desk_with_lockers() -> Desk {
    let desk = Desk::with_toy_model();
    desk.write("lockers.txt", "Locker 3 is on deck 3.");
    desk.json(&["add", "lockers.txt"]);
    desk
}

#[test]
fn promotions_build_on_each_other_and_roll_back_in_turn() {
    let desk = desk_with_lockers();
    let (first, second) = (teach(&desk, "aft"), teach(&desk, "bow"));
    let listed = desk.json(&["adapters", "list"]);
    assert_eq!([&listed["active"], &listed["adapters"][1]["parent"]], [&second, &first].map(String::as_str));
    assert_eq!(reply(&desk, &[]), ("bow".into(), json!(second)));
    assert_eq!(reply(&desk, &["--adapter", &first]), ("aft".into(), json!(first)));
    assert!(reply(&desk, &["--adapter", "base"]).1.is_null());

    assert_eq!(desk.json(&["adapters", "rollback"])["active"], first);
    assert_eq!(reply(&desk, &[]).0, "aft");
    assert!(desk.json(&["adapters", "rollback"])["active"].is_null());
    desk.assert_fails(&["adapters", "rollback"], 1, &["nothing to roll back"]);
    assert_eq!(desk.json(&["adapters", "use", &second])["active"], second);

    let other = desk.json(&["adapters", "list", "--model", &fixture("reference/qwen2")]);
    assert!(other["active"].is_null() && other["adapters"][0]["retired"] == true);
}

#[test]
fn a_run_goes_on_from_an_undecided_candidate_until_a_person_chooses() {
    let desk = Desk::with_toy_model();
    desk.write_lesson("lesson.jsonl", "aft");
    let one_step = |seed| desk.json(&["train", "--data=lesson.jsonl", "--set=train.max_steps=1", "--seed", seed]);
    let first = one_step("1");
    assert!(text(&first["reason"]).contains("Inconclusive: "), "{first}");
    one_step("2");
    desk.json(&["adapters", "use", "base"]);
    one_step("3");
    let listed = desk.json(&["adapters"]);
    let parents: Vec<&Value> = list(&listed["adapters"]).iter().map(|adapter| &adapter["parent"]).collect();
    assert_eq!(parents, [&Value::Null, &first["adapter"], &Value::Null]);
}

#[test]
fn an_export_imports_as_the_same_adapter_and_an_infinite_value_is_refused() {
    let desk = desk_with_lockers();
    let id = teach(&desk, "aft");
    for path in ["peft", "one.safetensors"] {
        desk.json(&["adapters", "export", &id, path]);
        let elsewhere = desk.json(&["adapters", "import", path, "--data-dir", "elsewhere"]);
        assert!(elsewhere["imported"] == id && elsewhere["active"].is_null());
    }
    desk.assert_fails(&["adapters", "export", &id], 1, &["name the file"]);
    desk.json(&["adapters", "export", "one.gguf"]);
    assert!(std::fs::read(desk.path("one.gguf")).unwrap().starts_with(b"GGUF"));

    let mut bytes = std::fs::read(desk.path("one.safetensors")).unwrap();
    bytes.splice(bytes.len() - 4.., f32::INFINITY.to_le_bytes());
    desk.write("infinite.safetensors", bytes);
    desk.assert_fails(&["adapters", "import", "infinite.safetensors"], 1, &["infinite.safetensors", "finite"]);
    assert_eq!(list(&desk.json(&["adapters"])["adapters"]).len(), 1);
    assert_eq!(reply(&desk, &[]), ("aft".into(), json!(id)));
}
