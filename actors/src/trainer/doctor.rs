//! Checks a device's arithmetic against plain candle on the CPU, on small random models. It needs no network.

use std::iter::zip;
use std::path::Path;

use anyhow::Result;
use ragwell_inference::{Engine, Generator, GeneratorOptions, KernelEngine, Piece, Step};
use ragwell_task::sampling::{Sampler, Sampling};
use ragwell_training::decoder::{Backend, Decoder, GpuOptions, Group, Rows};
use ragwell_training::learner::Term;
use ragwell_training::losses::{CrossEntropy, Goal};
use ragwell_weights::adapter::Adapter;
use ragwell_weights::base::ModelFolder;
use ragwell_weights::device::Device;
use ragwell_weights::gguf::{self, Quantization};
use ragwell_weights::random;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Trainer;
use crate::supervision::{Call, Handle, Request};

const VOCABULARY: u32 = 512;

#[derive(Serialize, Deserialize)]
pub struct Examine {
    /// Check a GPU, whatever `device` says.
    pub gpu: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Diagnosis {
    pub passed: bool,
    pub device: String,
    pub llama_cpp: String,
    pub checks: Vec<Check>,
}

#[derive(Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub passed: bool,
    /// The length of the difference from the reference, as a share of the reference's.
    pub error: f32,
    pub limit: f32,
}

impl Request for Examine {
    type Reply = Diagnosis;
}

impl Handle<Examine> for Trainer {
    fn handle(&mut self, Examine { gpu }: Examine, call: &Call) -> Result<Diagnosis> {
        let settings = &self.environment.settings;
        let device = if gpu && settings.device == Device::Cpu { Device::Cuda(0) } else { settings.device };
        let (card, configs, mut checks) = (device.card()?, configs(), Vec::new());
        // First, so that the other checks show that the card still works afterwards.
        if let Some(card) = &card {
            let error = f32::from(u8::from(device.can_allocate(2 * card.total_bytes)?));
            checks.push(Check {
                name: "too large an allocation is an error".into(),
                passed: error == 0.0,
                error,
                limit: 0.0,
            });
        }
        for (index, (name, config)) in configs.iter().enumerate() {
            call.count("checking architectures", index, configs.len())?;
            let folder = tempfile::tempdir()?;
            checks.extend(self.threads.install(|| {
                let mut patient = Patient::new(name, config, folder.path())?;
                patient.check_trainer(device)?;
                patient.check_generator(GeneratorOptions::one_at_a_time(device, settings.threads(), 256))?;
                anyhow::Ok(patient.checks)
            })?);
        }
        Ok(Diagnosis {
            passed: checks.iter().all(|check| check.passed),
            device: card.map_or("cpu".into(), |card| {
                format!("{} (sm_{}, {} MB)", card.name, card.generation, card.total_bytes >> 20)
            }),
            llama_cpp: ragwell_inference::system_info().into(),
            checks,
        })
    }
}

/// Heads of the real models' sizes, so that llama.cpp picks the kernels that it would for them.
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

struct Patient<'a> {
    name: &'a str,
    model: ModelFolder,
    /// It changes the logits by far more than any limit.
    adapter: Adapter,
    terms: Vec<Term>,
    reference: Box<dyn Decoder>,
    checks: Vec<Check>,
}

impl<'a> Patient<'a> {
    fn new(name: &'a str, config: &Value, folder: &Path) -> Result<Self> {
        random::write(config, folder, &|_, _, _| Ok(()))?;
        let (model, mut random) = (ModelFolder::open(folder)?, ragwell_task::random(0, "doctor", 0));
        let mut adapter = Adapter::untrained(&model.architecture, 16, 32.0, 0);
        adapter.values_mut().fill_with(|| random.random_range(-0.08..0.08));
        let mut tokens = |count| (0..count).map(|_| random.random_range(0..VOCABULARY)).collect();
        let terms = [100, 57].map(|prompt| Term {
            group: Group { prompt: tokens(prompt), images: Vec::new(), answers: [9, 14, 1].map(&mut tokens).into() },
            goal: Goal::CrossEntropy(CrossEntropy { weight: 1.0 }),
        });
        let mut reference = Backend::Plain.load(&model, 0)?;
        reference.set_adapter(&adapter)?;
        Ok(Self { name, model, adapter, terms: terms.into(), reference, checks: Vec::new() })
    }

    fn compare(&mut self, what: &str, found: &[f32], expected: &[f32], limit: f32) {
        let difference: f32 = zip(found, expected).map(|(found, expected)| (found - expected).powi(2)).sum();
        let error = (difference / expected.iter().map(|value| value * value).sum::<f32>()).sqrt();
        let passed = error <= limit && found.len() == expected.len();
        self.checks.push(Check { name: format!("{}: {what}", self.name), passed, error, limit });
    }

    fn check_trainer(&mut self, device: Device) -> Result<()> {
        // Small pieces, so that attention and the loss both take several.
        let bf16 = GpuOptions { piece: 8192, ..GpuOptions::new(device) };
        let mut backends = vec![
            // Candle lets cuBLAS run an f32 product on tensor cores, which round its inputs.
            (Backend::Gpu(GpuOptions { bf16: false, ..bf16 }), if device == Device::Cpu { 0.0001 } else { 0.005 }),
            (Backend::Gpu(bf16), 0.05),
            (Backend::Gpu(GpuOptions { quantized: Some(Quantization::Q8_0), ..bf16 }), 0.06),
        ];
        if device == Device::Cpu {
            backends.push((Backend::candidates("auto", device, Quantization::Q8_0)?[0], 0.1));
        }
        let [logits, gradient] = outputs(&mut *self.reference, &self.terms, &self.adapter)?;
        for (backend, limit) in backends {
            let mut decoder = backend.load(&self.model, 1)?;
            let found = outputs(&mut *decoder, &self.terms, &self.adapter)?;
            self.compare(&format!("{} logits", decoder.name()), &found[0], &logits, limit);
            self.compare(&format!("{} gradients", decoder.name()), &found[1], &gradient, limit);
        }
        Ok(())
    }

    fn check_generator(&mut self, options: GeneratorOptions) -> Result<()> {
        const ADAPTER: &str = "checked";
        let (folder, prompt) = (self.model.path.clone(), self.terms[0].group.prompt.clone());
        gguf::convert(&self.model, Quantization::Q8_0, &folder.join("base.gguf"), &|_, _| Ok(()))?;
        gguf::write_adapter(&self.adapter, &folder.join("adapter.gguf"))?;
        let mut generator = Generator::load(&folder.join("base.gguf"), options)?;
        generator.add_adapter(ADAPTER, &self.adapter)?;
        let expected = last_logits(&mut *self.reference, &prompt)?;
        self.compare("llama.cpp logits", &generator.logits(&prompt, &[], Some(ADAPTER))?, &expected, 0.06);
        if let Backend::Fast(isa, _) = Backend::candidates("auto", options.device, Quantization::Q8_0)?[0] {
            let threads = || rayon::ThreadPoolBuilder::new().num_threads(options.threads).build();
            let mut engine =
                KernelEngine::load(&folder.join("base.gguf"), &self.model.architecture, isa, [threads()?, threads()?])?;
            engine.add_adapter(ADAPTER, &self.adapter)?;
            let pieces = &[Piece { sequence: 0, start: 0, tokens: prompt.clone(), outputs: 1, ..Piece::default() }];
            let found = engine.step(Step { adapter: Some(ADAPTER), pieces, background: false })?.concat();
            self.compare(&format!("{} answers' logits", isa.name()), &found, &expected, 0.06);
        }

        let sampling = Sampling { temperature: 1.0, top_p: 1.0 };
        let sampler = Sampler { sampling, answers: 8, max_tokens: 8, end_token: VOCABULARY };
        generator.set_sampling_adapter(&folder.join("adapter.gguf"))?;
        let drawn = generator.sample(&prompt, &[], sampler, &mut ragwell_task::random(0, "doctor", 1))?;
        let (answers, log_probs): (_, Vec<_>) = drawn.into_iter().map(|one| (one.tokens, one.log_probs)).unzip();
        let expected = self.reference.log_probs(&Group { prompt, answers, ..Group::default() })?;
        self.compare("llama.cpp samples' log-probabilities", &log_probs.concat(), &expected.concat(), 0.015);
        Ok(())
    }
}

fn last_logits(decoder: &mut dyn Decoder, prompt: &[u32]) -> Result<Vec<f32>> {
    Ok(decoder.next_logits(&Rows::new(prompt, &[], 0)?, 0, &[prompt.len() - 1])?.concat())
}

/// The logits after the first prompt, and the gradient of all terms.
fn outputs(decoder: &mut dyn Decoder, terms: &[Term], adapter: &Adapter) -> Result<[Vec<f32>; 2]> {
    let mut gradient = vec![0.0; adapter.values().len()];
    decoder.set_adapter(adapter)?;
    decoder.add_gradients(terms, &mut gradient)?;
    Ok([last_logits(decoder, &terms[0].group.prompt)?, gradient])
}
