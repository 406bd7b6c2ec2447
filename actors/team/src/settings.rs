//! Every setting, as the settings file has it. `configs/defaults.toml` gives their values and meanings.
//!
//! Only the wiring reads the whole. A run's fingerprint hashes these fields in this order.

use std::time::Duration;

use ragwell_answering::settings::{Answers, Retrieval};
use ragwell_cluster::ClusterSettings;
use ragwell_improving::Stage;
use ragwell_search::Chunks;
use ragwell_training::stages::context::ContextSettings;
use ragwell_training::stages::cream::CreamSettings;
use ragwell_training::stages::dapo::DapoSettings;
use ragwell_training::stages::sft::SftSettings;
use ragwell_weights::device::Device;
use ragwell_weights::gguf::Quantization;
use serde::{Deserialize, Serialize};

use crate::resources::model_settings::{Batch, GeneratorKind};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub model: String,
    pub quantization: Quantization,
    pub generator: GeneratorKind,
    pub language: String,
    pub embedder: String,
    pub reranker: String,
    pub reader: String,
    pub reader_language: String,
    pub entailment: String,
    pub image_encoder: String,
    pub writer: String,
    pub drafter: String,
    pub device: Device,
    pub gpu_memory_mb: usize,
    pub threads: usize,
    pub seed: u64,
    pub context_tokens: usize,
    pub timeout_seconds: u64,
    pub vision: Vision,
    pub batch: Batch,
    pub serve: Serve,
    pub cluster: ClusterSettings,
    pub parsing: Parsing,
    pub chunks: Chunks,
    pub retrieval: Retrieval,
    pub answer: Answers,
    pub train: Training,
    pub sft: SftSettings,
    pub context: ContextSettings,
    pub dapo: DapoSettings,
    pub cream: CreamSettings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vision {
    pub model: String,
    pub projector: String,
    pub size: u32,
    pub rate_share: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Serve {
    pub listen: String,
    pub tls_certificate: String,
    pub tls_key: String,
    pub hosts: Vec<String>,
    pub folders: Vec<String>,
    pub sync_seconds: u64,
    pub improve_hours: String,
    pub improve_minutes: u64,
    pub idle_minutes: u64,
    pub history_days: u32,
    pub queue: usize,
    pub requests_per_minute: u32,
    pub body_mb: usize,
    pub upload_mb: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parsing {
    pub program: String,
    pub seconds: u64,
    pub memory_mb: u64,
    pub tesseract: String,
    pub ocr_languages: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Training {
    pub stages: Vec<Stage>,
    pub rank: usize,
    pub alpha: f32,
    pub weight_decay: f32,
    pub max_gradient_norm: f32,
    pub max_tokens: usize,
    pub max_steps: usize,
    pub questions: usize,
    pub refusals: f64,
    pub full_answers: f64,
    pub checkpoint_seconds: u64,
    pub memory_limit_mb: usize,
    pub kernels: String,
}

pub const DEFAULT_READER: &str = "deepset/roberta-base-squad2";
pub const DEFAULT_ENTAILMENT: &str = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli";
pub const SMALL_READER: &str = "distilbert/distilbert-base-cased-distilled-squad";
pub const SMALL_ENTAILMENT: &str = "cross-encoder/nli-MiniLM2-L6-H768";
/// What "auto" stands for in English, and what it stood for in format 1.
const DEFAULT_JUDGES: [(&str, &str); 2] = [(DEFAULT_READER, SMALL_READER), (DEFAULT_ENTAILMENT, SMALL_ENTAILMENT)];

impl Settings {
    /// The settings that decide a run's result: those that change only its speed are reset.
    pub fn deciding(&self) -> Self {
        Self {
            drafter: String::new(),
            threads: 0,
            timeout_seconds: 0,
            gpu_memory_mb: 0,
            parsing: Parsing::default(),
            serve: Serve::default(),
            batch: Batch::default(),
            cluster: ClusterSettings::default(),
            train: Training { checkpoint_seconds: 0, memory_limit_mb: 0, ..self.train.clone() },
            ..self.clone()
        }
    }

    /// The same as text. A paused run has stored a hash of it, so it keeps the form that it had in format 1.
    pub fn deciding_json(&self) -> serde_json::Result<String> {
        let as_stored = |name: &String| {
            let renamed = DEFAULT_JUDGES.iter().find(|(current, _)| current == name);
            renamed.map_or(name.clone(), |(_, in_format_1)| in_format_1.to_string())
        };
        let deciding = Self {
            quantization: self.quantization.in_gguf(),
            reader: as_stored(&self.reader),
            entailment: as_stored(&self.entailment),
            ..self.deciding()
        };
        // A paused run has made its examples already, and the gate's cached answers are kept by it.
        let unused = format!(",\"min_confidence\":{}", serde_json::to_string(&self.answer.min_confidence)?);
        Ok(serde_json::to_string(&deciding)?.replace(&unused, "").replace(",\"drafter\":\"\"", ""))
    }

    /// How long a request may go without progress.
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds)
    }

    pub fn threads(&self) -> usize {
        if self.threads > 0 { self.threads } else { std::thread::available_parallelism().map_or(1, usize::from) }
    }
}

/// The settings file writes `""` for a name that is left out.
pub(crate) fn named(name: &str) -> Option<String> {
    Some(name.to_string()).filter(|name| !name.is_empty())
}

/// The settings file writes 0 for no limit.
pub(crate) fn limited(limit: usize) -> Option<usize> {
    Some(limit).filter(|&limit| limit > 0)
}
