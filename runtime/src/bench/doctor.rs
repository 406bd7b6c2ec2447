//! Checks a device's arithmetic against plain candle on the CPU, on small random models. It needs no network.

use std::iter::zip;
use std::path::Path;

use anyhow::Result;
use ragwell_core::sampling::{Sampler, Sampling};
use ragwell_core::{Call, Random};
use ragwell_decoder::{Packing, Weights};
use ragwell_inference::{Engine, Generator, GeneratorOptions, KernelEngine, Piece, Step};
use ragwell_platform::Priority;
use ragwell_team::resources::threads::Threads;
use ragwell_team::wiring::Actors;
use ragwell_training::decoder::{Backend, Decoder, GpuOptions, Group, Isa, Rows};
use ragwell_training::learner::Term;
use ragwell_training::losses::{CrossEntropy, Goal};
use ragwell_weights::adapter::Adapter;
use ragwell_weights::base::ModelFolder;
use ragwell_weights::device::Device;
use ragwell_weights::gguf::{self, Quantization};
use rand::RngExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const VOCABULARY: u32 = 512;
/// The name under which the engines hold the test model's adapter.
const ADAPTER: &str = "checked";

/// Whether a device computes what it should.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Whether every check passed.
    pub passed: bool,
    /// The device that was checked: `cpu`, or a GPU's name, generation and memory.
    pub device: String,
    /// The features that llama.cpp was built with.
    pub llama_cpp: String,
    /// The checks, in the order in which they ran.
    pub checks: Vec<Check>,
}

/// One comparison of a device's result with the reference's.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Check {
    /// What was compared.
    pub name: String,
    /// Whether the error is within the limit.
    pub passed: bool,
    /// The length of the difference from the reference, as a share of the reference's length.
    pub error: f32,
    /// The largest error that passes.
    pub limit: f32,
}

/// Checks the configured device. With `gpu`, checks a GPU even where the configured device is the CPU.
pub fn doctor(actors: &Actors, gpu: bool, call: &Call) -> Result<Diagnosis> {
    let configured = actors.resources.settings.device;
    let device = if gpu && configured == Device::Cpu { Device::Cuda(0) } else { configured };
    let card = device.card()?;
    let mut checks = Vec::new();
    // This check comes first, so that the others show that the GPU still works afterwards.
    if let Some(card) = &card {
        let passed = !device.can_allocate(2 * card.total_bytes)?;
        let error = if passed { 0.0 } else { 1.0 };
        checks.push(Check { name: "too large an allocation is an error".into(), passed, error, limit: 0.0 });
    }
    let threads = actors.resources.threads;
    let pool = threads.background_pool("doctor")?;
    let configs = configs();
    for (index, (name, config)) in configs.iter().enumerate() {
        call.count("checking architectures", index, configs.len())?;
        checks.extend(pool.install(|| check_architecture(name, config, device, threads))?);
    }
    let device = match &card {
        Some(card) => format!("{} (sm_{}, {} MB)", card.name, card.generation, card.total_bytes >> 20),
        None => "cpu".into(),
    };
    let passed = checks.iter().all(|check| check.passed);
    Ok(Diagnosis { passed, device, llama_cpp: ragwell_inference::system_info().into(), checks })
}

/// The heads have the real models' sizes, so that llama.cpp picks the kernels that it would for them.
fn configs() -> [(&'static str, Value); 3] {
    let config = |family: &str, head_size: usize, rope_scaling: Value| {
        json!({
            "model_type": family, "vocab_size": VOCABULARY, "hidden_size": 256, "intermediate_size": 512,
            "num_hidden_layers": 2, "num_attention_heads": 256 / head_size, "num_key_value_heads": 128 / head_size,
            "head_dim": head_size, "max_position_embeddings": 512, "rope_scaling": rope_scaling,
        })
    };
    let llama3 = json!({
        "rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4,
        "original_max_position_embeddings": 64,
    });
    [
        ("llama 3", config("llama", 64, llama3)),
        ("qwen2", config("qwen2", 128, Value::Null)),
        ("qwen3", config("qwen3", 128, Value::Null)),
    ]
}

fn check_architecture(name: &str, config: &Value, device: Device, threads: Threads) -> Result<Vec<Check>> {
    let folder = tempfile::tempdir()?;
    let mut model = TestModel::new(name, config, folder.path())?;
    model.check_trainer(device)?;
    model.check_generators(device, threads)?;
    Ok(model.checks)
}

/// A small random model, with the checks that were made on it.
struct TestModel<'a> {
    name: &'a str,
    folder: ModelFolder,
    /// The adapter changes the logits by far more than any limit.
    adapter: Adapter,
    terms: Vec<Term>,
    reference: Box<dyn Decoder>,
    checks: Vec<Check>,
}

impl<'a> TestModel<'a> {
    fn new(name: &'a str, config: &Value, path: &Path) -> Result<Self> {
        ragwell_weights::random::write(config, path, &|_, _, _| Ok(()))?;
        let folder = ModelFolder::open(path)?;
        let mut random = ragwell_core::random(0, "doctor", 0);
        let mut adapter = Adapter::untrained(&folder.architecture, 16, 32.0, 0);
        adapter.values_mut().fill_with(|| random.random_range(-0.08..0.08));
        let terms = vec![random_term(100, &mut random), random_term(57, &mut random)];
        let mut reference = Backend::Plain.load(&folder, 0, Packing::quietly(path))?;
        reference.set_adapter(&adapter)?;
        Ok(Self { name, folder, adapter, terms, reference, checks: Vec::new() })
    }

    fn compare(&mut self, what: &str, found: &[f32], expected: &[f32], limit: f32) {
        let difference: f32 = zip(found, expected).map(|(found, expected)| (found - expected).powi(2)).sum();
        let error = (difference / expected.iter().map(|value| value * value).sum::<f32>()).sqrt();
        let passed = error <= limit && found.len() == expected.len();
        self.checks.push(Check { name: format!("{}: {what}", self.name), passed, error, limit });
    }

    fn check_trainer(&mut self, device: Device) -> Result<()> {
        let expected = outputs(&mut *self.reference, &self.terms, &self.adapter)?;
        for (backend, limit) in backends_and_limits(device)? {
            let mut decoder = backend.load(&self.folder, 1, Packing::quietly(&self.folder.path))?;
            let found = outputs(&mut *decoder, &self.terms, &self.adapter)?;
            self.compare(&format!("{} logits", decoder.name()), &found.logits, &expected.logits, limit);
            self.compare(&format!("{} gradients", decoder.name()), &found.gradient, &expected.gradient, limit);
        }
        Ok(())
    }

    fn check_generators(&mut self, device: Device, threads: Threads) -> Result<()> {
        let prompt = self.terms[0].group.prompt.clone();
        let expected = last_logits(&mut *self.reference, &prompt)?;
        let base_file = self.folder.path.join("base.gguf");
        gguf::convert(&self.folder, Quantization::Q8_0, &base_file, &|_, _| Ok(()))?;
        let mut llama = Generator::load(&base_file, GeneratorOptions::one_at_a_time(device, threads.count, 256))?;
        llama.add_adapter(ADAPTER, &self.adapter)?;
        self.compare("llama.cpp logits", &llama.logits(&prompt, &[], Some(ADAPTER))?, &expected, 0.06);
        if let Backend::Fast(isa, _) = Backend::candidates("auto", device, Quantization::Q8_0)?[0] {
            let found = self.kernel_logits(isa, threads, &prompt)?;
            self.compare(&format!("{} answers' logits", isa.name()), &found, &expected, 0.1);
        }
        self.check_sampling(&mut llama, prompt)
    }

    /// The logits after the prompt, from the engine that answers with ragwell's own kernels.
    fn kernel_logits(&self, isa: Isa, threads: Threads, prompt: &[u32]) -> Result<Vec<f32>> {
        let pools = [threads.pool("answers", Priority::Normal)?, threads.pool("scores", Priority::Normal)?];
        let bits = Quantization::Q8_0.bits(&self.folder.architecture);
        let weights = Weights::open(&self.folder, isa, bits, Packing::quietly(&self.folder.path))?;
        let mut engine = KernelEngine::new(weights, pools);
        engine.add_adapter(ADAPTER, &self.adapter)?;
        let pieces = &[Piece { sequence: 0, start: 0, tokens: prompt.to_vec(), outputs: 1, ..Piece::default() }];
        Ok(engine.step(Step { adapter: Some(ADAPTER), pieces, background: false })?.concat())
    }

    fn check_sampling(&mut self, llama: &mut Generator, prompt: Vec<u32>) -> Result<()> {
        let adapter_file = self.folder.path.join("adapter.gguf");
        gguf::write_adapter(&self.adapter, &adapter_file)?;
        llama.set_sampling_adapter(&adapter_file)?;
        let sampling = Sampling { temperature: 1.0, top_p: 1.0 };
        let sampler = Sampler { sampling, answers: 8, max_tokens: 8, end_token: VOCABULARY };
        let mut answers = Vec::new();
        let mut found = Vec::new();
        for drawn in llama.sample(&prompt, &[], sampler, &mut ragwell_core::random(0, "doctor", 1))? {
            answers.push(drawn.tokens);
            found.extend(drawn.log_probs);
        }
        let expected = self.reference.log_probs(&Group { prompt, answers, ..Group::default() })?;
        self.compare("llama.cpp samples' log-probabilities", &found, &expected.concat(), 0.015);
        Ok(())
    }
}

fn random_term(prompt_tokens: usize, random: &mut Random) -> Term {
    let mut tokens = |count: usize| -> Vec<u32> { (0..count).map(|_| random.random_range(0..VOCABULARY)).collect() };
    let prompt = tokens(prompt_tokens);
    let answers = vec![tokens(9), tokens(14), tokens(1)];
    Term {
        group: Group { prompt, images: Vec::new(), answers },
        goal: Goal::CrossEntropy(CrossEntropy { weight: 1.0 }),
    }
}

/// The trainer's backends on this device, each with the largest error that passes.
fn backends_and_limits(device: Device) -> Result<Vec<(Backend, f32)>> {
    // The pieces are small, so that attention and the loss both take several.
    let bf16 = GpuOptions { piece: 8192, ..GpuOptions::new(device) };
    // Candle lets cuBLAS run an f32 product on tensor cores, which round its inputs.
    let f32_limit = if device == Device::Cpu { 0.0001 } else { 0.005 };
    let mut backends = vec![
        (Backend::Gpu(GpuOptions { bf16: false, ..bf16 }), f32_limit),
        (Backend::Gpu(bf16), 0.05),
        (Backend::Gpu(GpuOptions { quantized: Some(Quantization::Q8_0), ..bf16 }), 0.06),
    ];
    if device == Device::Cpu {
        backends.push((Backend::candidates("auto", device, Quantization::Q8_0)?[0], 0.1));
    }
    Ok(backends)
}

struct Outputs {
    /// The logits after the first prompt.
    logits: Vec<f32>,
    /// The gradient of all terms.
    gradient: Vec<f32>,
}

fn outputs(decoder: &mut dyn Decoder, terms: &[Term], adapter: &Adapter) -> Result<Outputs> {
    let mut gradient = vec![0.0; adapter.values().len()];
    decoder.set_adapter(adapter)?;
    decoder.add_gradients(terms, &mut gradient)?;
    Ok(Outputs { logits: last_logits(decoder, &terms[0].group.prompt)?, gradient })
}

fn last_logits(decoder: &mut dyn Decoder, prompt: &[u32]) -> Result<Vec<f32>> {
    Ok(decoder.next_logits(&Rows::new(prompt, &[], 0)?, 0, &[prompt.len() - 1])?.concat())
}
