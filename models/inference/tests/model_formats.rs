//! Models in other libraries' layouts, against values from Transformers and sentence-transformers.

use std::collections::BTreeMap;
use std::iter::zip;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ragwell_core::Span;
use ragwell_inference::{Embedder, EncoderOptions, Reader, Reranker};
use ragwell_weights::device::Device;
use ragwell_weights::files;
use ragwell_weights::hub::Hub;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

const EXACT: EncoderOptions = EncoderOptions { device: Device::Cpu, threads: 2, rounded: false };
const ROUNDED: EncoderOptions = EncoderOptions { rounded: true, ..EXACT };
const EMBEDDER: &str = "sentence-transformers/all-MiniLM-L6-v2";
const SETTINGS: &str = "config_sentence_transformers.json";

#[derive(Deserialize)]
struct Answers {
    filler: String,
    answers: Vec<Answer>,
}

#[derive(Deserialize)]
struct Answer {
    question: String,
    passage: String,
    fillers: usize,
    answer: String,
    start: usize,
    end: usize,
    score: f64,
}

#[derive(Deserialize)]
struct Cases {
    weights_hash: String,
    step: usize,
    query: String,
    passage: String,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    tokenizer: String,
    files: BTreeMap<String, Value>,
    weights: BTreeMap<String, String>,
    dimensions: usize,
    query: Vec<f32>,
    passage: Vec<f32>,
}

fn hub() -> Hub {
    Hub::from_environment(PathBuf::from(std::env::var("HOME").unwrap()).join(".cache/ragwell"))
}

fn reference_path(file: &str) -> PathBuf {
    Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../../tests/reference").join(file)
}

fn reference<T: DeserializeOwned>(file: &str) -> T {
    serde_json::from_value(files::read_json(&reference_path(file)).unwrap()).unwrap()
}

/// A folder with the encoder of the model `name`, and of its tokenizer only `tokenizer.json` or `vocab.txt`.
fn bare_copy(name: &str, tokenizer: &str) -> TempDir {
    let source = hub().folder(name, |_| Ok(()), &|_, _, _| Ok(())).unwrap();
    let folder = tempfile::tempdir().unwrap();
    for file in ["config.json", "model.safetensors"] {
        symlink(source.join(file), folder.path().join(file)).unwrap();
    }
    if tokenizer == "tokenizer.json" {
        symlink(source.join(tokenizer), folder.path().join(tokenizer)).unwrap();
        return folder;
    }
    let description = files::read_json(&source.join("tokenizer.json")).unwrap();
    let ids = description["model"]["vocab"].as_object().unwrap();
    let mut tokens: Vec<&str> = ids.keys().map(String::as_str).collect();
    tokens.sort_by_cached_key(|&token| ids[token].as_u64());
    std::fs::write(folder.path().join(tokenizer), tokens.join("\n")).unwrap();
    folder
}

fn write_json(folder: &TempDir, file: &str, content: &Value) {
    let path = folder.path().join(file);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content.to_string()).unwrap();
}

/// Lists the Transformer module and then these, under the class names that sentence-transformers 6 writes.
fn write_modules(folder: &TempDir, kinds: &[&str]) {
    let mut modules = vec![json!({"path": "", "type": "sentence_transformers.base.modules.transformer.Transformer"})];
    for kind in kinds {
        let class = format!("sentence_transformers.base.modules.{}.{kind}", kind.to_lowercase());
        modules.push(json!({"path": kind, "type": class}));
        write_json(folder, &format!("{kind}/config.json"), &json!({}));
    }
    write_json(folder, "modules.json", &Value::Array(modules));
}

fn load(folder: &TempDir) -> Result<Embedder> {
    Embedder::load(folder.path().to_str().unwrap(), &hub(), EXACT, &|_, _, _| Ok(()))
}

fn are_near(found: &[f32], expected: &[f32]) -> bool {
    found.len() == expected.len() && zip(found, expected).all(|(a, b)| (a - b).abs() < 1e-4)
}

fn read(reader: &Reader, question: &str, passage: &str) -> Span {
    reader.read(&[(question.into(), passage.into())]).unwrap().remove(0)
}

#[test]
fn a_roberta_reader_agrees_with_the_pipeline_on_spans_and_on_no_answer() {
    let reference: Answers = reference("reader.json");
    for (options, tolerance) in [(EXACT, 1e-3), (ROUNDED, 0.1)] {
        let reader = Reader::load("deepset/roberta-base-squad2", &hub(), options, &|_, _, _| Ok(())).unwrap();
        for expected in &reference.answers {
            // Rounding may turn a close call, and a passage of several windows is slow without it.
            let is_skipped = if options.rounded { expected.score < 0.5 } else { expected.fillers > 0 };
            if is_skipped {
                continue;
            }
            let passage = reference.filler.repeat(expected.fillers) + &expected.passage;
            let span = read(&reader, &expected.question, &passage);
            assert_eq!(span.of(&passage), expected.answer, "{}", expected.question);
            assert_eq!(span.bytes, expected.start..expected.end, "{}", expected.question);
            let confidence = if expected.answer.is_empty() { 0.0 } else { expected.score };
            assert!((span.confidence - confidence).abs() < tolerance, "{}: {span:?}", expected.question);
        }
    }
}

#[test]
fn a_reader_that_was_not_trained_to_abstain_always_answers() {
    let name = "distilbert/distilbert-base-cased-distilled-squad";
    let reader = Reader::load(name, &hub(), ROUNDED, &|_, _, _| Ok(())).unwrap();
    // With one token to choose from, any doubt would be the share of "no answer".
    assert_eq!(read(&reader, "Who is it?", "and"), Span { bytes: 0..3, confidence: 1.0 });
}

#[test]
fn modules_and_prompts_agree_and_the_hash_changes_only_with_the_passages_vectors() {
    let reference: Cases = reference("sentence/cases.json");
    let passages = [reference.passage.clone()];
    let mut hashes = vec![reference.weights_hash.clone()];
    for case in &reference.cases {
        let folder = bare_copy(EMBEDDER, &case.tokenizer);
        for (file, content) in &case.files {
            write_json(&folder, file, content);
        }
        for (file, source) in &case.weights {
            std::fs::copy(reference_path("sentence").join(source), folder.path().join(file)).unwrap();
        }
        let embedder = load(&folder).unwrap();
        let query = embedder.embed_query(&reference.query).unwrap();
        let passage = embedder.embed_passages(&passages).unwrap().remove(0);
        assert_eq!([embedder.dimensions(), passage.len()], [case.dimensions; 2], "{}", case.name);
        let step = if case.passage.len() == case.dimensions { 1 } else { reference.step };
        for (vector, expected) in [(&query, &case.query), (&passage, &case.passage)] {
            let found: Vec<f32> = vector.iter().copied().step_by(step).collect();
            assert!(are_near(&found, expected), "{}: {found:?}", case.name);
        }

        std::fs::remove_file(folder.path().join("modules.json")).unwrap();
        let plain = load(&folder).unwrap();
        assert_eq!(plain.hash, reference.weights_hash);
        if are_near(&plain.embed_passages(&passages).unwrap()[0], &passage) {
            assert_eq!(embedder.hash, plain.hash, "{}", case.name);
        } else {
            assert!(!hashes.contains(&embedder.hash), "{}", case.name);
            hashes.push(embedder.hash);
        }
    }
}

#[test]
fn the_default_embedder_s_hash_is_that_of_its_weights() {
    let reference: Cases = reference("sentence/cases.json");
    let embedder = Embedder::load(EMBEDDER, &hub(), EXACT, &|_, _, _| Ok(())).unwrap();
    assert_eq!(embedder.hash, reference.weights_hash);
    assert_eq!(embedder.max_tokens, 256);
}

#[test]
fn the_tokenizer_s_limit_counts_unless_max_seq_length_is_set() {
    let folder = bare_copy(EMBEDDER, "tokenizer.json");
    write_modules(&folder, &["Pooling"]);
    write_json(&folder, "tokenizer_config.json", &json!({"model_max_length": 100}));
    assert_eq!(load(&folder).unwrap().max_tokens, 100);
    write_json(&folder, "sentence_bert_config.json", &json!({"max_seq_length": 200}));
    assert_eq!(load(&folder).unwrap().max_tokens, 200);
}

#[test]
fn what_would_be_computed_wrongly_is_refused_by_name() {
    let refusal = |kinds: &[&str], file: &str, content: Value| {
        let folder = bare_copy(EMBEDDER, "tokenizer.json");
        write_modules(&folder, kinds);
        write_json(&folder, file, &content);
        format!("{:#}", load(&folder).err().expect("it was accepted"))
    };
    let pooling = ["Pooling"];
    let dense = ["Pooling", "Dense"];
    let refusals = [
        ("LayerNorm", refusal(&["Pooling", "LayerNorm"], SETTINGS, json!({}))),
        ("WordWeights", refusal(&["WordWeights", "Pooling"], SETTINGS, json!({}))),
        ("median", refusal(&pooling, "Pooling/config.json", json!({"pooling_mode": ["mean", "median"]}))),
        ("torch.nn.Mish", refusal(&dense, "Dense/config.json", json!({"activation_function": "torch.nn.Mish"}))),
        ("Dense/model.safetensors", refusal(&dense, "Dense/config.json", json!({"out_features": 8}))),
        ("`dot`", refusal(&pooling, SETTINGS, json!({"similarity_fn_name": "dot"}))),
        ("`topic`", refusal(&pooling, SETTINGS, json!({"default_prompt_name": "topic"}))),
        ("query_length", refusal(&pooling, "sentence_bert_config.json", json!({"query_length": 32}))),
    ];
    for (name, message) in refusals {
        assert!(message.contains(name), "{message}");
    }

    let folder = bare_copy(EMBEDDER, "vocab.txt");
    write_json(&folder, "tokenizer_config.json", &json!({"tokenizer_class": "BertJapaneseTokenizer"}));
    let message = format!("{:#}", load(&folder).err().unwrap());
    assert!(message.contains("BertJapaneseTokenizer"), "{message}");

    let folder = bare_copy("cross-encoder/ms-marco-MiniLM-L6-v2", "tokenizer.json");
    write_modules(&folder, &["Dense"]);
    let reranker = Reranker::load(folder.path().to_str().unwrap(), &hub(), EXACT, &|_, _, _| Ok(()));
    let message = format!("{:#}", reranker.err().unwrap());
    assert!(message.contains("dense.Dense"), "{message}");
}
