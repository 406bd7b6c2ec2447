//! Every setting. `configs/defaults.toml` gives their values and meanings.

use anyhow::{Result, ensure};
use ragwell_task::context_gate::CutOff;
use ragwell_task::examples::Mix;
use ragwell_task::prompt::Limits;
use ragwell_task::style::Style;
use ragwell_training::decoder::{Backend, Isa};
use ragwell_training::stages::context::ContextSettings;
use ragwell_training::stages::cream::CreamSettings;
use ragwell_training::stages::dapo::DapoSettings;
use ragwell_training::stages::sft::SftSettings;
use ragwell_weights::device::Device;
use ragwell_weights::gguf::Quantization;
use serde::{Deserialize, Serialize};

use crate::cluster::ClusterSettings;
use crate::trainer::Stage;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GeneratorKind {
    #[serde(rename = "auto")]
    Auto,
    #[serde(rename = "llama.cpp")]
    LlamaCpp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vision {
    pub model: String,
    pub projector: String,
    pub size: u32,
    pub rate_share: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    pub replies: usize,
    pub tokens: usize,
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

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chunks {
    pub tokens: usize,
    pub overlap: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retrieval {
    pub candidates: usize,
    pub rerank: usize,
    pub passages: usize,
    pub passage_tokens: usize,
    pub margin: f32,
    pub refusal_threshold: f32,
    pub chooser: Chooser,
    pub gate_candidates: usize,
    pub book: Book,
}

impl Retrieval {
    pub(crate) fn cut_off(&self) -> CutOff {
        CutOff { passages: self.passages, margin: self.margin }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Chooser {
    Gate,
    Reranker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Book {
    Open,
    Closed,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answers {
    pub short_tokens: usize,
    pub full_tokens: usize,
    pub sections: usize,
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

impl Settings {
    /// Fails on the first value that is out of its range.
    pub fn check(&self) -> Result<()> {
        macro_rules! within {
            ($($($key:ident).+ in $low:expr, $high:expr;)*) => {$(
                let (key, value, low, high) = ([$(stringify!($key)),+].join("."), self.$($key).+, $low, $high);
                ensure!((low..=high).contains(&value), "`{key}` is {value}, and must be from {low} to {high}");
            )*};
        }
        let context = self.context_tokens;
        within! {
            gpu_memory_mb in 0, 1 << 30;
            threads in 0, 1024;
            context_tokens in 64, 1 << 20;
            timeout_seconds in 1, 1_000_000;
            vision.size in 32, 2048;
            vision.rate_share in 0.0, 100.0;
            batch.replies in 1, 48;
            batch.tokens in 0, 1 << 24;
            serve.sync_seconds in 1, 1_000_000;
            serve.improve_minutes in 1, 24 * 60;
            serve.idle_minutes in 0, 24 * 60;
            serve.queue in 1, 60;
            serve.requests_per_minute in 1, 1_000_000_000;
            serve.body_mb in 1, 1024;
            serve.upload_mb in 1, 1 << 20;
            cluster.lease_seconds in 1, 3600;
            cluster.wait_seconds in 1, 1_000_000;
            parsing.seconds in 1, 1_000_000;
            parsing.memory_mb in 64, 1 << 30;
            chunks.tokens in 16, 8192;
            chunks.overlap in 0, 8192;
            retrieval.candidates in 1, 10_000;
            retrieval.rerank in 1, 1000;
            retrieval.passages in 1, 100;
            retrieval.passage_tokens in 32, 1 << 20;
            retrieval.margin in 0.0, 1e6;
            retrieval.refusal_threshold in -1e6, 1e6;
            retrieval.gate_candidates in 1, 1000;
            answer.short_tokens in 1, context - 1;
            answer.full_tokens in 1, context - 1;
            answer.sections in 1, 10_000;
            train.rank in 1, 1024;
            train.alpha in 0.001, 1e6;
            train.weight_decay in 0.0, 1.0;
            train.max_gradient_norm in 0.000_001, 1e9;
            train.max_tokens in 16, 1 << 20;
            train.refusals in 0.0, 1.0;
            train.full_answers in 0.0, 1.0;
            train.memory_limit_mb in 0, 1 << 30;
            sft.share in 0.001, 1e6;
            sft.learning_rate in 0.0, 1.0;
            sft.warmup_steps in 0, 1_000_000;
            sft.batch in 1, 4096;
            sft.epochs in 1, 10_000;
            sft.label_smoothing in 0.0, 0.9;
            sft.dropout in 0.0, 0.9;
            sft.align_weight in 0.0, 100.0;
            sft.modal_weight in 0.0, 100.0;
            context.share in 0.001, 1e6;
            context.learning_rate in 0.0, 1.0;
            context.gate_learning_rate in 0.0, 1.0;
            context.batch in 1, 4096;
            context.epochs in 1, 10_000;
            context.samples in 2, 64;
            context.sample_tokens in 1, 4096;
            context.retrieval_weight in 0.0, 100.0;
            context.consistency_weight in 0.0, 100.0;
            context.ranking_weight in 0.0, 100.0;
            context.align_weight in 0.0, 100.0;
            dapo.share in 0.001, 1e6;
            dapo.learning_rate in 0.0, 1.0;
            dapo.epochs in 1, 10_000;
            dapo.prompts in 1, 4096;
            dapo.batch in 1, 4096;
            dapo.samples in 2, 64;
            dapo.sample_tokens in 1, 4096;
            dapo.reward_threshold in 0.0, 1.0;
            dapo.clip_low in 0.0, 1.0;
            dapo.clip_high in 1.0, 100.0;
            dapo.kl_weight in 0.0, 100.0;
            cream.share in 0.001, 1e6;
            cream.rounds in 1, 1000;
            cream.learning_rate in 0.0, 1.0;
            cream.prompts in 1, 1_000_000;
            cream.batch in 1, 4096;
            cream.samples in 2, 64;
            cream.sample_tokens in 1, 4096;
            cream.temperature in 0.01, 10.0;
            cream.top_p in 0.01, 1.0;
            cream.beta in 0.0001, 100.0;
            cream.kl_weight in 0.0, 100.0;
        }
        ensure!(!self.train.stages.is_empty(), "`train.stages` is empty; name sft at least");
        self.cluster.check()
    }

    /// Without those that change only a run's speed.
    pub fn deciding(&self) -> Self {
        let mut own = self.clone();
        (own.threads, own.timeout_seconds, own.gpu_memory_mb, own.parsing, own.serve, own.batch, own.cluster) =
            Default::default();
        (own.train.checkpoint_seconds, own.train.memory_limit_mb) = (0, 0);
        own
    }

    /// With the vision model in place of `model`.
    pub(crate) fn for_vision(&self) -> Self {
        let mut own = Self { model: self.vision.model.clone(), ..self.clone() };
        // All that SmolVLM reads.
        own.context_tokens = own.context_tokens.min(8192);
        let Self { sft, context, dapo, cream, .. } = &mut own;
        for rate in
            [&mut sft.learning_rate, &mut context.learning_rate, &mut dapo.learning_rate, &mut cream.learning_rate]
        {
            *rate *= self.vision.rate_share;
        }
        own
    }

    /// ragwell's own, if they may answer in place of llama.cpp.
    pub(crate) fn answering_kernels(&self) -> Result<Option<Isa>> {
        let is_wanted = (self.generator, self.device) == (GeneratorKind::Auto, Device::Cpu);
        Ok(match Backend::candidates(&self.train.kernels, self.device, self.quantization)?[0] {
            Backend::Fast(isa, Quantization::Q8_0) if is_wanted => Some(isa),
            _ => None,
        })
    }

    /// A stage's weight in the sharing of a run's time.
    pub fn share(&self, stage: Stage) -> f64 {
        match stage {
            Stage::Sft => self.sft.share,
            Stage::Context => self.context.share,
            Stage::Dapo => self.dapo.share,
            Stage::Cream => self.cream.share,
        }
    }

    pub(crate) fn max_steps(&self) -> usize {
        if self.train.max_steps == 0 { usize::MAX } else { self.train.max_steps }
    }

    pub(crate) fn example_tokens(&self) -> usize {
        self.train.max_tokens.min(self.context_tokens)
    }

    pub(crate) fn threads(&self) -> usize {
        if self.threads > 0 { self.threads } else { std::thread::available_parallelism().map_or(1, usize::from) }
    }

    pub(crate) fn mix(&self) -> Mix {
        Mix { passages: self.retrieval.passages, refusals: self.train.refusals, full_answers: self.train.full_answers }
    }

    pub(crate) fn limits(&self, style: Style) -> Limits {
        let answer = if style == Style::Full { self.answer.full_tokens } else { self.answer.short_tokens };
        Limits {
            context: self.context_tokens,
            answer,
            passages: self.retrieval.passage_tokens,
            is_closed_book: self.retrieval.book == Book::Closed,
        }
    }
}
