//! The real encoders and chat template against values from Transformers.

use std::iter::zip;
use std::path::{Path, PathBuf};

use ragwell_core::prompt::ChatEncoder;
use ragwell_datasets::summac::summary_entailment;
use ragwell_inference::{Embedder, EncoderOptions, Entailment, ImageEncoder, Reader, Reranker, patches};
use ragwell_weights::base::BaseModel;
use ragwell_weights::device::Device;
use ragwell_weights::hub::Hub;
use ragwell_weights::tokenizer::ChatTokenizer;
use serde::de::DeserializeOwned;

const EXACT: EncoderOptions = EncoderOptions { device: Device::Cpu, threads: 2, rounded: false };
const ROUNDED: EncoderOptions = EncoderOptions { rounded: true, ..EXACT };

fn hub() -> Hub {
    Hub::from_environment(PathBuf::from(std::env::var("HOME").unwrap()).join(".cache/ragwell"))
}

fn expected<T: DeserializeOwned>(file: &str, key: &str) -> T {
    let path = Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../../tests/reference").join(file);
    serde_json::from_value(ragwell_weights::files::read_json(&path).unwrap()[key].take()).unwrap()
}

#[track_caller]
fn assert_near(found: &[f32], expected: &[f32], tolerance: f32) {
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance),
        "{found:?}"
    );
}

#[test]
fn embeddings_agree_and_input_over_the_limit_is_refused() {
    let load = |name, options| Embedder::load(name, &hub(), options, &|_, _, _| Ok(())).unwrap();
    for (options, tolerance) in [(EXACT, 1e-3), (ROUNDED, 1e-2)] {
        let embedder = load("sentence-transformers/all-MiniLM-L6-v2", options);
        let vectors = embedder.embed_passages(&expected::<Vec<String>>("encoders.json", "passages")).unwrap();
        let starts: Vec<f32> = vectors.iter().flat_map(|vector| &vector[..16]).copied().collect();
        assert_near(&starts, &expected::<Vec<Vec<f32>>>("encoders.json", "embeddings").concat(), tolerance);
    }

    let embedder = load("intfloat/e5-small-v2", EXACT);
    let of_length =
        |tokens: usize| embedder.embed_passages(&["a ".repeat(tokens - embedder.count_tokens("").unwrap())]);
    assert!(of_length(511).is_ok() && of_length(512).is_ok());
    assert!(of_length(513).unwrap_err().to_string().contains("513 tokens, and the embedder's limit is 512"));
}

#[test]
fn reranker_scores_agree_and_input_over_the_limit_is_refused() {
    let (query, passages): (String, Vec<String>) =
        (expected("encoders.json", "query"), expected("encoders.json", "passages"));
    let pairs: Vec<_> = passages.into_iter().map(|passage| (query.as_str(), passage)).collect();
    for (options, tolerance) in [(EXACT, 1e-3), (ROUNDED, 0.15)] {
        let reranker =
            Reranker::load("cross-encoder/ms-marco-MiniLM-L6-v2", &hub(), options, &|_, _, _| Ok(())).unwrap();
        assert_near(&reranker.score(&pairs).unwrap(), &expected::<Vec<f32>>("encoders.json", "logits"), tolerance);

        let of_length = |tokens: usize| reranker.score(&[("a", "a ".repeat(tokens - 4))]);
        assert!(of_length(511).is_ok() && of_length(512).is_ok());
        assert!(of_length(513).unwrap_err().to_string().contains("513 tokens, and the reranker's limit is 512"));
    }
}

#[test]
fn the_reader_s_spans_agree_and_it_reads_past_its_window() {
    let (passage, spans): (String, Vec<(String, String, f32)>) =
        (expected("judges.json", "passage"), expected("judges.json", "spans"));
    for (options, tolerance) in [(EXACT, 1e-3), (ROUNDED, 0.03)] {
        let reader =
            Reader::load("distilbert/distilbert-base-cased-distilled-squad", &hub(), options, &|_, _, _| Ok(()))
                .unwrap();
        let read = |question: &str, text: &str| reader.read(&[(question.into(), text.into())]).unwrap().remove(0);
        for (question, answer, confidence) in &spans {
            let span = read(question, &passage);
            assert_eq!(span.of(&passage), answer);
            assert_near(&[span.confidence as f32], &[*confidence], tolerance);
        }
        let long = "The ramp is greased and swept. ".repeat(80) + &passage;
        assert_eq!(read(&spans[0].0, &long).of(&long), spans[0].1);
    }
}

#[test]
fn the_entailment_model_s_chances_agree() {
    let (passage, inferences): (String, Vec<(String, f32, f32)>) =
        (expected("judges.json", "passage"), expected("judges.json", "inferences"));
    for (options, tolerance) in [(EXACT, 1e-3), (ROUNDED, 0.03)] {
        let model = Entailment::load("cross-encoder/nli-MiniLM2-L6-H768", &hub(), options, &|_, _, _| Ok(())).unwrap();
        for (statement, entails, contradicts) in &inferences {
            let found = model.infer(&[(passage.clone(), statement.clone())]).unwrap()[0];
            assert_near(&[found.entails as f32, found.contradicts as f32], &[*entails, *contradicts], tolerance);
        }
    }
}

#[test]
fn deberta_on_the_kernels_agrees_with_candle_s_also_where_distances_share_a_bucket() {
    let load = |options| {
        Entailment::load("MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", &hub(), options, &|_, _, _| Ok(())).unwrap()
    };
    let premise = "Bay 4 closes at 17:40, and Ana locks the gate after the last van has left.";
    let far = format!("{premise} {}", "The ramp is greased and swept. ".repeat(18));
    let pairs =
        [(premise, "Ana locks the gate."), (premise, "The gate locks Ana."), (&far, "Bay 4 is open all night.")]
            .map(|(premise, statement)| (premise.to_string(), statement.to_string()));
    let [exact, rounded] = [EXACT, ROUNDED].map(|options| {
        let inferences = load(options).infer(&pairs).unwrap().into_iter();
        Vec::from_iter(inferences.flat_map(|one| [one.entails as f32, one.contradicts as f32]))
    });
    assert_near(&rounded, &exact, 0.08);
    assert!(rounded[0] > 0.9 && rounded[5] > 0.5, "{rounded:?}");
}

#[test]
fn the_chat_template_gives_the_ids_that_transformers_gives() {
    let base = BaseModel::locate("HuggingFaceTB/SmolLM2-135M-Instruct", &hub(), &|_, _, _| Ok(())).unwrap();
    let tokenizer = ChatTokenizer::load(&base.trainable().unwrap().path).unwrap();
    let ids = tokenizer.encode_chat(&expected::<Vec<_>>("prompt.json", "messages"), &[]).unwrap();
    assert_eq!(ids, expected::<Vec<u32>>("prompt.json", "ids"));
}

#[test]
fn bertscore_agrees_with_its_reference_and_reads_a_long_text_s_opening() {
    for (options, tolerance) in [(EXACT, 1e-3), (ROUNDED, 2e-2)] {
        let embedder =
            Embedder::load("sentence-transformers/all-MiniLM-L6-v2", &hub(), options, &|_, _, _| Ok(())).unwrap();
        for pair in expected::<Vec<serde_json::Value>>("metrics.json", "pairs") {
            let texts = ["reply", "reference"].map(|side| pair[side].as_str().unwrap().to_string());
            let vectors = embedder.token_vectors(&texts).unwrap();
            let found = [vectors[0].precision(&vectors[1]), vectors[0].f1(&vectors[1])].map(|score| score as f32);
            assert_near(&found, &serde_json::from_value::<Vec<f32>>(pair["bertscore"].clone()).unwrap(), tolerance);
        }
        assert_eq!(embedder.token_vectors(&["a ".repeat(900)]).unwrap()[0].words.len(), 510);
    }
}

#[test]
fn the_entailment_of_summaries_agrees_with_summac() {
    let model = Entailment::load("cross-encoder/nli-MiniLM2-L6-H768", &hub(), EXACT, &|_, _, _| Ok(())).unwrap();
    for (summary, score) in expected::<Vec<(String, f32)>>("metrics.json", "summaries") {
        let found = summary_entailment(&[expected("metrics.json", "source")], &summary, |pairs| model.infer(pairs));
        assert_near(&[found.unwrap() as f32], &[score], 1e-3);
    }
}

#[test]
fn siglip_s_pixels_vectors_and_logits_agree() {
    let mut encoder = ImageEncoder::load("google/siglip-base-patch16-224", &hub(), 2, &|_, _, _| Ok(())).unwrap();
    let rows = |key| expected::<Vec<Vec<f32>>>("siglip.json", key);
    let cosine = |a: &[f32], b: &[f32]| zip(a, b).map(|(a, b)| a * b).sum::<f32>();
    let (names, mut images) = (expected::<Vec<String>>("siglip.json", "images"), Vec::new());
    for (name, (pixels, reference)) in zip(names, zip(rows("pixels"), rows("image_vectors"))) {
        let path = Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../../tests/pictures").join(name);
        let image = image::open(path).unwrap().into_rgb8();
        let sampled = patches(&image, 224, 16).into_iter().step_by(expected("siglip.json", "every"));
        // Pillow rounds to 8 bits between its two passes, which tells at a sharp edge.
        assert_near(&Vec::from_iter(sampled), &pixels, 0.05);
        let vector = encoder.embed_image(&image).unwrap();
        assert!(cosine(&vector, &reference) > 0.99, "{}", cosine(&vector, &reference));
        images.push(vector);
    }
    let texts = expected::<Vec<String>>("siglip.json", "texts");
    for (text, (reference, logits)) in zip(texts, zip(rows("text_vectors"), rows("logits"))) {
        let vector = encoder.embed_text(&text).unwrap();
        assert!(cosine(&vector, &reference) > 0.99, "{text}: {}", cosine(&vector, &reference));
        assert_near(&Vec::from_iter(images.iter().map(|image| encoder.logit(cosine(image, &vector)))), &logits, 0.6);
    }
}
