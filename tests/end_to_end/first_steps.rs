//! What a newcomer meets first: the bare command, `doctor`, leaving a chat, and a model that they have already.

use crate::*;

#[test]
fn the_bare_command_says_how_to_start() {
    let desk = Desk::new();
    let output = Command::new(env!("CARGO_BIN_EXE_ragwell")).output().unwrap();
    let start = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && start.contains("ragwell add") && start.lines().count() < 10, "{start}");
    assert!(desk.words(&["--help"], "").contains("\nQuestions:\n  ask "));
    assert!(text(&desk.json_with_status(&["aks"], 2)["error"]).contains("unrecognized subcommand 'aks'"));
}

#[test]
fn the_doctor_names_what_needs_attention_and_keeps_the_arithmetic_to_a_line() {
    let desk = Desk::with_toy_model();
    desk.write("broken.pdf", "not a PDF");
    desk.json_with_status(&["add", "broken.pdf"], 1);
    let words = desk.words(&["doctor", "--set=parsing.ocr_languages=zzz", "--set=embedder=some/embedder"], "");
    let lines = Vec::from_iter(words.lines());
    for (line, expected) in
        [(0, "1 that could not be read"), (1, "some/embedder; `ragwell fetch`"), (2, "tesseract-ocr-zzz")]
    {
        assert!(lines[line].starts_with('!') && lines[line].contains(expected), "{words}");
    }
    assert!(lines[3].contains("GB free") && lines[4].starts_with("ok  Arithmetic") && lines[5].is_empty(), "{words}");
}

#[test]
fn exit_leaves_a_chat() {
    assert_eq!(Desk::with_toy_model().chat("Exit\nWhen does bay 4 close?\n"), (Vec::new(), Some(0)));
}

#[test]
fn a_model_that_ollama_has_pulled_answers_from_where_it_is() {
    let mut desk = Desk::new();
    desk.options.push("--model=wren:1b".into());
    let manifest = json!({"layers": [{"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:a1"}]});
    desk.write("ollama/manifests/registry.ollama.ai/library/wren/1b", manifest.to_string());
    desk.write("ollama/blobs/sha256-a1", std::fs::read(fixture("reference/qwen-vl/model.gguf")).unwrap());
    let bench = ["--json", "bench", "serve", "--requests=1", "--prompt-tokens=16", "--answer-tokens=2"];
    let output = desk.command(&bench).env("OLLAMA_MODELS", desk.path("ollama")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    desk.options.pop();
    desk.assert_fails(&[&bench[1..], &["--model=ollama:wren:nonesuch"]].concat(), 1, &["ollama list"]);
}
