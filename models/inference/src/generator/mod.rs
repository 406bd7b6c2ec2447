//! A model in llama.cpp.

mod footprint;
mod sampling;
mod stepping;

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, ensure};
use llama_cpp_2::model::params::{LlamaModelParams, LlamaSplitMode};
use ragwell_weights::device::Device;
use ragwell_weights::features::Features;

use crate::batching::CPU_PROMPT_TOKENS;
use crate::engine::{Engine, Piece, Step};
use crate::llama::{self, Capacity, Session};

const BATCH_TOKENS: u32 = 512;
/// Answers that are sampled side by side.
const SAMPLES_AT_ONCE: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct GeneratorOptions {
    pub device: Device,
    pub threads: usize,
    /// Of one prompt with its reply.
    pub context_tokens: usize,
    /// Written at once.
    pub replies: usize,
    /// Of all prompts and replies together; it counts as at least `context_tokens`.
    pub cache_tokens: usize,
}

impl GeneratorOptions {
    pub fn one_at_a_time(device: Device, threads: usize, context_tokens: usize) -> Self {
        Self { device, threads, context_tokens, replies: 1, cache_tokens: 0 }
    }

    pub(crate) fn prompt_tokens_at_once(&self) -> usize {
        if self.device == Device::Cpu { CPU_PROMPT_TOKENS } else { BATCH_TOKENS as usize }
    }

    pub fn check_within(&self, trained_tokens: usize) -> Result<()> {
        let wanted = self.context_tokens;
        ensure!(
            wanted <= trained_tokens,
            "`context_tokens` is {wanted}, but the model reads {trained_tokens}; lower it"
        );
        Ok(())
    }
}

pub struct Generator {
    session: Session,
    options: GeneratorOptions,
    /// For each sequence, of each token.
    places: HashMap<usize, Vec<stepping::Place>>,
}

impl Generator {
    pub fn load(gguf: &Path, options: GeneratorOptions) -> Result<Self> {
        let placement = match options.device {
            Device::Cpu => LlamaModelParams::default().with_n_gpu_layers(0).with_devices(&[])?,
            Device::Cuda(ordinal) => LlamaModelParams::default()
                .with_n_gpu_layers(u32::from(u16::MAX))
                .with_split_mode(LlamaSplitMode::None)
                .with_main_gpu(ordinal as i32),
        };
        let model = llama::load_model(gguf, &placement)?;
        tracing::info!("llama.cpp: {}", llama::system_info());
        options.check_within(model.n_ctx_train() as usize)?;
        let capacity = Capacity {
            tokens: options.capacity(),
            batch: BATCH_TOKENS,
            // In sampling, sequence 0 holds the prompt that the answers share.
            sequences: options.sequences().max(1 + SAMPLES_AT_ONCE),
            threads: options.threads,
            uses_gpu: options.device != Device::Cpu,
        };
        Ok(Self { session: Session::new(model, capacity)?, options, places: HashMap::new() })
    }

    /// Empties the cache, and returns the logits for the token after `prompt`, which is left in sequence 0.
    pub fn logits(&mut self, prompt: &[u32], images: &[Features], adapter: Option<&str>) -> Result<Vec<f32>> {
        ensure!(!prompt.is_empty(), "the prompt is empty");
        self.options.check_fits(prompt.len())?;
        self.clear();
        let image_rows = images.iter().flat_map(Features::rows).collect();
        let pieces = &[Piece { sequence: 0, start: 0, tokens: prompt.into(), image_rows, outputs: 1 }];
        Ok(self.step(Step { adapter, pieces, background: false })?.concat())
    }

    pub(crate) fn clear(&mut self) {
        self.session.clear();
        self.places.clear();
    }
}
