//! The adapter that comes with the program, on the smaller of the two models that have one.

use crate::*;

fn desk_with_starter() -> Desk {
    let mut desk = Desk::verifying();
    desk.options.push("--model=HuggingFaceTB/SmolLM2-360M-Instruct".into());
    desk.add_handbook();
    desk
}

#[test]
fn the_starter_answers_the_first_question_and_stays_away_once_it_is_rolled_back() {
    let desk = desk_with_starter();
    let reply = desk.json(&["ask", BAY_4]);
    let adapters = desk.json(&["adapters"]);
    let [starter] = list(&adapters["adapters"]) else { panic!("{adapters}") };
    assert!(text(&reply["answer"]).contains("17:40") && reply["adapter"] == starter["id"], "{reply}");
    assert!(text(&desk.json(&["ask", "Is the ramp greased on Mondays?"])["answer"]).starts_with("Yes."));
    assert_eq!(desk.json(&["ask", "Is the ramp made of steel?"])["refused"], true);

    assert_eq!(desk.json(&["adapters", "rollback"])["active"], Value::Null);
    assert_eq!(desk.json(&["adapters"])["active"], Value::Null);
    assert_eq!(desk.json(&["adapters", "use", "starter"])["active"], starter["id"]);
}

#[test]
fn an_adapter_for_earlier_prompts_gives_way_to_the_starter_and_can_still_be_used() {
    let desk = desk_with_starter();
    desk.json(&["adapters", "export", "starter", "own.safetensors"]);
    // As the first release wrote it: other weights, and no prompt version.
    let mut file = std::fs::read(desk.path("own.safetensors")).unwrap();
    for key in [&b"ragwell_prompt_version"[..], b"ragwell_from_starter"] {
        let at = file.windows(key.len()).position(|window| window == key).unwrap();
        file[at] = b'_';
    }
    let last_value = file.len() - 4;
    file[last_value] ^= 1;
    desk.write("own.safetensors", file);
    let own = desk.json(&["adapters", "import", "own.safetensors"])["imported"].clone();
    let starter = desk.json(&["adapters"])["active"].clone();
    desk.json(&["adapters", "use", text(&own)]);
    let database = rusqlite::Connection::open(desk.path("data/ragwell.db")).unwrap();
    for sql in ["DELETE FROM activations WHERE adapter = ?", "DELETE FROM adapters WHERE id = ?"] {
        database.execute(sql, [text(&starter)]).unwrap();
    }

    let output = desk.run(&["--json", "adapters"], "");
    let adapters: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(adapters["active"], starter);
    assert!(String::from_utf8_lossy(&output.stderr).contains(&format!("adapters judge {}", text(&own))));
    for (name, cause) in [("starter", "is live already"), ("base", "no adapter of the text model")] {
        assert!(desk.json_with_status(&["adapters", "judge", name], 1).to_string().contains(cause));
    }
    assert_eq!(desk.json(&["adapters", "rollback"])["active"], own);
    assert_eq!(desk.json(&["ask", BAY_4])["adapter"], own);
}

#[test]
fn a_folder_that_holds_only_the_starter_takes_a_backup() {
    let mut desk = desk_with_starter();
    desk.json(&["backup", "all.zip"]);
    desk.data = "other";
    let starter = desk.json(&["adapters"])["active"].clone();
    assert!(desk.json(&["restore", "all.zip"])["documents"].as_u64() > Some(0));
    assert!(starter.is_string() && desk.json(&["adapters"])["active"] == starter);
}

#[test]
fn labelled_questions_become_the_chats_that_serving_would_have() {
    let desk = Desk::verifying();
    desk.add_handbook();
    let rows = [(BAY_4, json!(["17:40"])), ("Is the ramp greased by hand?", json!([])), ("Hello", json!(["Hi"]))];
    desk.write_rows("rows.jsonl", rows.map(|(question, answers)| json!({ "question": question, "answers": answers })));
    assert_eq!(desk.json(&["data", "chats", "rows.jsonl", "chats.jsonl"])["exported"], 2);
    let chats = std::fs::read_to_string(desk.path("chats.jsonl")).unwrap();
    let chats: Vec<Value> = chats.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(chats.iter().all(|chat| text(&chat["messages"][0]["content"]).contains("greased on Mondays")));
    assert_eq!(Vec::from_iter(chats.iter().map(|chat| text(&chat["messages"][1]["content"]))), ["17:40", "Unknown"]);
    let refusal = desk.json_with_status(&["data", "chats", "rows.jsonl", "./rows.jsonl"], 1);
    assert!(refusal.to_string().contains("name another file"), "{refusal}");
}
