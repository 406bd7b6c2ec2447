//! Bad input names its cause, and what was stored stays whole.

use crate::*;

#[test]
fn wrong_usage_exits_with_2() {
    let desk = Desk::new();
    desk.write("typo.toml", "[retrieval]\npasages = 3\n");
    desk.assert_fails(&["--set", "sft.epoch=3", "docs"], 2, &["`sft.epoch` is not a setting", "sft.epochs"]);
    desk.assert_fails(&["docs", "--config", "typo.toml"], 2, &["typo.toml", "retrieval.passages"]);
    desk.assert_fails(&["docs", "--config", "huge"], 2, &["`huge` is not a profile", "tiny"]);
    desk.assert_fails(&["train", "--data", "x", "--budget", "30"], 2, &["30m"]);
    desk.assert_fails(&["train", "--data", "x", "--stages", "sft,ppo"], 2, &["`ppo` is not a stage"]);
    assert!(!desk.path("data").exists());
}

#[test]
fn settings_come_from_the_data_folder_and_from_both_sides_of_the_command() {
    let mut desk = Desk::new();
    desk.options.clear();
    desk.write("data/ragwell.toml", "profile = 'tiny'\nseed = 7\n");
    let arguments = ["--set=sft.epochs=9", "settings", "--set=sft.batch=3"];
    let settings = desk.json(&arguments);
    assert_eq!([&settings["seed"], &settings["sft"]["epochs"], &settings["sft"]["batch"]], [7, 9, 3]);
    assert!(text(&settings["model"]).contains("135M"));
    desk.write("saved.toml", desk.words(&arguments, ""));
    assert_eq!(desk.json(&["--config=saved.toml", "settings"]), settings);
}

#[test]
fn an_empty_library_says_how_to_fill_it() {
    let desk = Desk::new();
    desk.write("rows.jsonl", "{\"question\": \"When?\", \"answers\": [\"now\"]}\n");
    for arguments in [&["ask", BAY_4][..], &["search", BAY_4], &["eval", "rows.jsonl"], &["train", "--data=rows.jsonl"]]
    {
        desk.assert_fails(arguments, 1, &["the library is empty", "ragwell add"]);
    }
    assert!(text(&desk.json_with_status(&["ask", BAY_4], 1)["error"]).contains("the library is empty"));
}

#[test]
fn wrong_usage_is_json_too() {
    assert!(text(&Desk::new().json_with_status(&["search", "bay", "--bogus"], 2)["error"]).contains("--bogus"));
}

#[test]
fn bad_models_files_and_names_leave_the_library_whole() {
    let desk = Desk::new();
    desk.add_handbook();
    let before = desk.json(&["docs"]);
    copy_model(&fixture("reference/llama"), &desk.path("mamba"), |config| config["model_type"] = "mamba".into());
    desk.write("rows.jsonl", "{\"question\": \"When?\", \"answers\": [\"now\"]}\n\n{\"question\": 3\n");
    desk.write("broken.gguf", "GGUF");

    desk.assert_fails(&["ask", BAY_4, "--model", "./nowhere"], 1, &["./nowhere", "no such folder"]);
    desk.assert_fails(&["ask", BAY_4, "--model", "mamba"], 1, &["`mamba`", "llama", "qwen2"]);
    desk.assert_fails(&["ask", BAY_4, "--model", "broken.gguf"], 1, &["broken.gguf"]);
    desk.assert_fails(&["ask", BAY_4, "--adapter", "f00"], 1, &["no adapter `f00`"]);
    desk.assert_fails(&["train", "--data", "rows.jsonl"], 1, &["rows.jsonl", "line 3"]);
    desk.assert_fails(&["eval", "absent.jsonl"], 1, &["absent.jsonl", "No such file"]);
    desk.assert_fails(&["remove", "docs/dock.md", "other.md"], 1, &["other.md", "nothing was removed"]);

    let offline =
        desk.command(&["ask", BAY_4, "--model", "nobody/nothing"]).env("HF_HUB_OFFLINE", "1").output().unwrap();
    assert!(String::from_utf8_lossy(&offline.stderr).contains("`nobody/nothing`: it is not downloaded"));
    assert_eq!(desk.json(&["docs"]), before);
}
