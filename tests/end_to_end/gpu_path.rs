//! What a GPU box runs, as far as a CPU can show it.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use crate::*;

/// A hub that has only this `config.json`, for any name. Returns its address and the paths that it is asked for.
fn hub(config: Value) -> (String, Receiver<String>) {
    let (listener, (asked, paths)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let (words, config): (Vec<&str>, _) = (request[0].split(' ').collect(), config.to_string());
            asked.send(words[1].to_string()).unwrap();
            let status = if words[1].ends_with("/config.json") { "200 OK" } else { "404 Not Found" };
            let body = if words[0] == "GET" { &config } else { "" };
            write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", config.len())
                .unwrap();
        }
    });
    (address, paths)
}

#[test]
fn a_missing_gpu_or_too_large_a_model_is_refused_before_any_download() {
    let desk = Desk::new();
    desk.write("dock.md", DOCK);
    desk.write_lesson("lesson.jsonl", "aft");
    let mut config: Value = serde_json::from_str(include_str!("../../configs/shapes/qwen2.5-7b.json")).unwrap();
    (config["intermediate_size"], config["num_hidden_layers"]) = (4_000_000.into(), 500.into());
    let (address, paths) = hub(config);
    let message = |arguments: &[&str]| {
        let mut command = desk.command(arguments);
        command.env("HF_ENDPOINT", &address).env("NO_PROXY", "127.0.0.1").env("RAGWELL_CACHE_DIR", desk.path("cache"));
        let output = command.arg("--model=some/giant").env_remove("HF_HUB_OFFLINE").output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{arguments:?}");
        String::from_utf8(output.stderr).unwrap()
    };
    let commands =
        [&["eval", "lesson.jsonl"][..], &["train", "--data=lesson.jsonl"], &["bench", "train"], &["bench", "serve"]];
    for arguments in commands.into_iter().chain([&["add", "dock.md"][..], &["doctor", "--gpu"]]) {
        let message = message(&[arguments, &["--set=device=cuda:99"]].concat());
        assert!(message.contains("GPU 99 cannot be used") && message.contains("device=cpu"), "{message}");
        assert_eq!(message.contains("--features cuda"), !cfg!(feature = "cuda"), "{message}");
    }
    assert_eq!(paths.try_iter().count(), 0);
    for arguments in commands {
        let message = message(arguments);
        assert!(message.contains(" MB") && message.contains("a smaller model"), "{message}");
    }
    // The first command finds the revision, asks for the file's checksum and fetches it. The others ask for nothing.
    assert_eq!(Vec::from_iter(paths.try_iter()), ["/some/giant/resolve/main/config.json"; 3]);
}

#[test]
fn the_doctor_passes_on_this_cpu() {
    let diagnosis = Desk::new().json(&["doctor"]);
    let checks = list(&diagnosis["checks"]);
    assert!(diagnosis["passed"] == true && checks.len() == 33, "{diagnosis}");
    assert!(checks.iter().all(|check| number(&check["error"]) > 0.0), "a check compares a result with itself");
}

#[test]
fn a_random_model_answers_while_it_trains_with_no_network() {
    let desk = Desk::new();
    let model = format!("--model=random:{}", fixture("reference/qwen3/config.json"));
    let bench = |arguments: &[&str]| {
        let mut command =
            desk.command(&[&["--json", &model, "--set=train.kernels=bf16-quantized", "bench"], arguments].concat());
        let output = command.env("HF_HUB_OFFLINE", "1").env("RAGWELL_CACHE_DIR", desk.path("cache")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    assert_eq!(bench(&["train", "--workload=dpo", "--steps=1"])["kernels"], "bf16-quantized");
    // So many answers outlast about twenty training steps on prompts of this length.
    let report = bench(&["serve", "--requests=100", "--prompt-tokens=32", "--while-training=rl"]);
    assert!(report["requests"] == 100 && report["peak_gpu_mb"].is_null(), "{report}");
    assert!(number(&report["training_steps"]) > 0.0, "{report}");
    // The two times are equal if an answer's first token is not streamed before the rest.
    assert!(number(&report["first_token_seconds"]["p50"]) < number(&report["answer_seconds"]["p50"]), "{report}");
    assert!(number(&report["tokens_per_second"]) > 0.0, "{report}");
    desk.assert_fails(&["bench", "serve", "--model=random:qwen9"], 1, &["qwen2.5-7b", "config.json"]);
}

#[test]
fn every_stage_runs_in_bf16_with_llama_cpp_sampling() {
    let desk = Desk::with_toy_model();
    desk.write_lesson("lesson.jsonl", "aft");
    let settings = [
        "train.kernels=bf16",
        "train.max_steps=20",
        "dapo.sample_tokens=6",
        "cream.sample_tokens=6",
        "cream.prompts=12",
        "cream.temperature=2",
    ];
    let settings = settings.map(|setting| format!("--set={setting}"));
    let mut arguments = vec!["train", "--data=lesson.jsonl", "--stages=sft,cream,dapo"];
    arguments.extend(settings.iter().map(String::as_str));
    desk.assert_fails(&[&arguments[..], &["--set=dapo.sample_tokens=1000"]].concat(), 1, &["`sample_tokens`"]);
    assert!(desk.json(&["status"])["run"].is_null(), "the run began");
    let report = desk.json(&arguments);
    let [sft, cream, dapo] = list(&report["stages"]) else { panic!("{report}") };
    assert!(number(&sft["last_loss"]) < number(&sft["first_loss"]) / 2.0, "{report}");
    assert!(number(&dapo["steps"]) > 0.0 && number(&dapo["mean_reward"]) > 0.0, "{report}");
    assert!((number(&cream["first_loss"]) - std::f64::consts::LN_2).abs() < 1e-3, "{report}");
    assert!(!desk.path("data/checkpoints").exists());
}
