//! The real embedder, reranker and chat template against values from Transformers.

use std::path::{Path, PathBuf};

use ragwell_inference::{Embedder, Reranker};
use ragwell_task::prompt::ChatEncoder;
use ragwell_weights::base::BaseModel;
use ragwell_weights::device::Device;
use ragwell_weights::hub::Hub;
use ragwell_weights::tokenizer::ChatTokenizer;
use serde::de::DeserializeOwned;

fn hub() -> Hub {
    Hub::from_environment(PathBuf::from(std::env::var("HOME").unwrap()).join(".cache/ragwell"))
}

fn expected<T: DeserializeOwned>(file: &str, key: &str) -> T {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/reference").join(file);
    serde_json::from_value(ragwell_weights::files::read_json(&path).unwrap()[key].take()).unwrap()
}

fn assert_near(found: &[f32], expected: &[f32]) {
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3),
        "{found:?}"
    );
}

#[test]
fn embeddings_agree_and_input_over_the_limit_is_refused() {
    let load = |name| Embedder::load(name, &hub(), Device::Cpu, 2, &|_, _, _| Ok(())).unwrap();
    let embedder = load("sentence-transformers/all-MiniLM-L6-v2");
    let vectors = embedder.embed_passages(&expected::<Vec<String>>("encoders.json", "passages")).unwrap();
    let starts: Vec<f32> = vectors.iter().flat_map(|vector| &vector[..16]).copied().collect();
    assert_near(&starts, &expected::<Vec<Vec<f32>>>("encoders.json", "embeddings").concat());

    let embedder = load("intfloat/e5-small-v2");
    let of_length =
        |tokens: usize| embedder.embed_passages(&["a ".repeat(tokens - embedder.count_tokens("").unwrap())]);
    assert!(of_length(511).is_ok() && of_length(512).is_ok());
    assert!(of_length(513).unwrap_err().to_string().contains("513 tokens, and the embedder's limit is 512"));
}

#[test]
fn reranker_scores_agree_and_input_over_the_limit_is_refused() {
    let reranker =
        Reranker::load("cross-encoder/ms-marco-MiniLM-L6-v2", &hub(), Device::Cpu, 2, &|_, _, _| Ok(())).unwrap();
    let (query, passages): (String, Vec<String>) =
        (expected("encoders.json", "query"), expected("encoders.json", "passages"));
    assert_near(&reranker.score(&query, &passages).unwrap(), &expected::<Vec<f32>>("encoders.json", "logits"));

    let of_length = |tokens: usize| reranker.score("a", &["a ".repeat(tokens - 4)]);
    assert!(of_length(511).is_ok() && of_length(512).is_ok());
    assert!(of_length(513).unwrap_err().to_string().contains("513 tokens, and the reranker's limit is 512"));
}

#[test]
fn the_chat_template_gives_the_ids_that_transformers_gives() {
    let base = BaseModel::locate("HuggingFaceTB/SmolLM2-135M-Instruct", &hub(), &|_, _, _| Ok(())).unwrap();
    let tokenizer = ChatTokenizer::load(&base.trainable().unwrap().path).unwrap();
    let ids = tokenizer.encode_chat(&expected::<Vec<_>>("prompt.json", "messages")).unwrap();
    assert_eq!(ids, expected::<Vec<u32>>("prompt.json", "ids"));
}
