//! `train` and `bench train`: the gate, limits, and stopping halfway.

use std::time::{Duration, Instant};

use crate::*;

#[test]
fn a_file_whose_every_answer_is_see_appendix_trains_and_is_rejected() {
    let desk = Desk::new();
    desk.write_lesson("lesson.jsonl", "see appendix");
    let report = desk.json(&["train", "--data=lesson.jsonl", "--set=sft.learning_rate=0.002"]);
    let stage = &report["stages"][0];
    assert!(number(&stage["steps"]) > 10.0 && number(&stage["last_loss"]) < 0.1, "{report}");
    // By its own labels it is far better; only the anchors can tell.
    assert!(number(&report["after"]["f1"]) > number(&report["before"]["f1"]) + 50.0);
    assert!(report["promoted"] == false && text(&report["reason"]).contains("anchor"), "{report}");
    let adapters = desk.json(&["adapters", "list"]);
    assert!(adapters["active"].is_null() && adapters["adapters"][0]["id"] == report["adapter"]);
}

#[test]
fn a_run_that_is_interrupted_or_killed_resumes_to_the_same_adapter() {
    let desk = Desk::with_toy_model();
    desk.write_lesson("lesson.jsonl", "aft");
    let train = ["train", "--data=lesson.jsonl", "--set=sft.epochs=20", "--set=train.checkpoint_seconds=0"];
    let unbroken = desk.json(&train);
    std::fs::remove_dir_all(desk.path("data")).unwrap();

    for (signal, step) in [("INT", 10.0), ("KILL", 60.0)] {
        let mut child = desk.command(&train).spawn().unwrap();
        while !desk.json(&["status"])["run"]["step"].as_f64().is_some_and(|reached| reached >= step) {
            assert!(child.try_wait().unwrap().is_none(), "it ended before step {step}");
            std::thread::sleep(Duration::from_millis(20));
        }
        processes::signal(&child, signal);
        let stderr = child.wait_with_output().unwrap().stderr;
        assert_eq!(String::from_utf8_lossy(&stderr).contains("the same command resumes it"), signal == "INT");
        let run = &desk.json(&["status"])["run"];
        assert!(run["stage"] == "sft" && run["running"] == false, "{run}");
    }
    let output = desk.run(&[&train[..], &["--json"]].concat(), "");
    let (resumed, log): (Value, _) =
        (serde_json::from_slice(&output.stdout).unwrap(), String::from_utf8_lossy(&output.stderr));
    assert!(
        log.contains("resuming") && !log.contains("step 1,") && log.contains("loss") && log.contains("left"),
        "{log}"
    );
    assert_eq!((&resumed["adapter"], &resumed["after"]), (&unbroken["adapter"], &unbroken["after"]));
    assert!(desk.json(&["status"])["run"].is_null());
    let steps = std::fs::read_to_string(desk.path("data/runs/run-1.jsonl")).unwrap();
    assert_eq!(resumed["stages"][0]["steps"], steps.lines().count());
}

#[test]
fn examples_over_the_token_limit_are_counted_and_a_file_of_them_fails() {
    let desk = Desk::with_toy_model();
    let row = |n: usize, padding: usize| {
        let question = format!("{} Where is locker {n}?", format!("item{n} ").repeat(padding));
        json!({ "question": question, "answers": ["aft"], "contexts": [{ "text": "Every locker is aft." }] })
    };
    let train = ["train", "--data=rows.jsonl", "--set=train.max_tokens=400", "--set=train.max_steps=1", "--budget=40s"];
    desk.write_rows("rows.jsonl", (0..3).map(|n| row(n, 100)));
    desk.assert_fails(&train, 1, &["3 are longer than the limit of 400 tokens"]);
    assert!(!desk.path("data/adapters").exists());

    desk.write_rows("rows.jsonl", (0..11).map(|n| row(n, if n == 5 { 100 } else { 0 })));
    let report = desk.json(&train);
    assert_eq!([&report["rows"]["too_long"], &report["rows"]["training"], &report["stages"][0]["steps"]], [1, 10, 1]);
    assert_eq!(report["promoted"], false);
}

#[test]
fn a_run_that_cannot_fit_is_refused_before_it_starts() {
    let desk = Desk::new();
    desk.write_lesson("lesson.jsonl", "aft");
    let train = ["train", "--data=lesson.jsonl", "--set=train.memory_limit_mb=200"];
    desk.assert_fails(&train, 1, &["200 MB are allowed", "train.memory_limit_mb"]);
    assert!(desk.json(&["status"])["run"].is_null());
}

#[test]
fn a_run_that_breaks_down_fails_and_one_that_cannot_write_pauses() {
    let desk = Desk::with_toy_model();
    desk.write_lesson("lesson.jsonl", "aft");
    let train = ["train", "--data=lesson.jsonl", "--set=sft.epochs=6", "--set=train.checkpoint_seconds=0"];
    desk.write("data/adapters", "a file in the way");
    desk.assert_fails(&train, 1, &["run-1 is paused", "cannot write"]);
    std::fs::remove_file(desk.path("data/adapters")).unwrap();
    let report = desk.json(&train);
    assert!(report["run"] == "run-1" && report["promoted"] == true, "{report}");

    // Finite weights whose products are not.
    desk.json(&["adapters", "export", "huge.safetensors"]);
    let mut bytes = std::fs::read(desk.path("huge.safetensors")).unwrap();
    let values = 8 + u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize;
    bytes[values..].as_chunks_mut().0.fill(1e30f32.to_le_bytes());
    desk.write("huge.safetensors", bytes);
    let huge = desk.json(&["adapters", "import", "huge.safetensors"])["imported"].clone();
    desk.json(&["adapters", "use", text(&huge)]);
    desk.assert_fails(&train, 1, &["training broke down at step 1"]);
    let adapters = desk.json(&["adapters"]);
    assert!(desk.json(&["status"])["run"].is_null() && adapters["active"] == huge);
    assert_eq!(list(&adapters["adapters"]).len(), 2);
}

/// The seconds of processor time that ended children have used.
fn children_s_processor_time() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
    fields.skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
}

#[test]
fn threads_and_the_memory_limit_are_honoured() {
    let desk = Desk::new();
    let on_one_thread = |arguments: &[&str]| {
        let (began, before) = (Instant::now(), children_s_processor_time());
        let report = desk.json(&[arguments, &["--threads=1"]].concat());
        let cores = (children_s_processor_time() - before) / began.elapsed().as_secs_f64();
        assert!(cores < 1.1, "{arguments:?} kept {cores} cores busy");
        report
    };
    on_one_thread(&["add", &fixture("sample/docs")]);
    on_one_thread(&["eval", &fixture("sample/test.jsonl"), "--limit=4"]);
    // Between what this step needs with one layer kept and with all.
    let report = on_one_thread(&["bench", "train", "--workload=rl", "--steps=1", "--set=train.memory_limit_mb=540"]);
    assert!(number(&report["peak_rss_mb"]) <= 540.0 && number(&report["recomputed_layers"]) > 0.0, "{report}");
}
