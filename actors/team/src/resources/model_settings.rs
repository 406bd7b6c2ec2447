//! The settings that say how one chat model is run.

use anyhow::Result;
use ragwell_inference::GeneratorOptions;
use ragwell_training::decoder::{Backend, Isa};
use ragwell_weights::device::Device;
use ragwell_weights::gguf::Quantization;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct ModelSettings {
    pub name: String,
    /// The small model that guesses its next tokens.
    pub drafter: Option<String>,
    pub quantization: Quantization,
    pub generator: GeneratorKind,
    pub device: Device,
    pub threads: usize,
    pub context_tokens: usize,
    pub batch: Batch,
    /// `vision.projector`: the file that lets a ready-made GGUF model see.
    pub projector: Option<String>,
    /// `vision.size`: an image's longer side.
    pub image_size: u32,
    /// `train.rank`, which the memory plan needs.
    pub rank: usize,
    /// `train.kernels`.
    pub kernels: String,
    /// `gpu_memory_mb` in bytes.
    pub gpu_memory_limit: Option<usize>,
    /// `train.memory_limit_mb` in bytes.
    pub training_memory_limit: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GeneratorKind {
    #[serde(rename = "auto")]
    Auto,
    #[serde(rename = "llama.cpp")]
    LlamaCpp,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    pub replies: usize,
    pub tokens: usize,
}

impl ModelSettings {
    pub fn generator_options(&self) -> GeneratorOptions {
        GeneratorOptions {
            device: self.device,
            threads: self.threads,
            context_tokens: self.context_tokens,
            replies: self.batch.replies,
            cache_tokens: self.batch.tokens,
        }
    }

    /// What `train.kernels` allows, from the fastest to the smallest.
    pub fn backends(&self) -> Result<Vec<Backend>> {
        // llama.cpp rounds in its own way, and coarse weights that are rounded in another would only mislead.
        let is_served_otherwise = self.generator == GeneratorKind::LlamaCpp && self.device == Device::Cpu;
        let served_as = if is_served_otherwise { Quantization::Q8_0 } else { self.quantization };
        Backend::candidates(&self.kernels, self.device, served_as)
    }

    /// The instruction set of ragwell's own kernels, if they answer in place of llama.cpp.
    pub fn answering_kernels(&self) -> Result<Option<Isa>> {
        let is_rounded = !matches!(self.quantization, Quantization::F32 | Quantization::F16);
        let is_wanted = self.generator == GeneratorKind::Auto && self.device == Device::Cpu && is_rounded;
        Ok(match self.backends()?[0] {
            Backend::Fast(isa, _) if is_wanted => Some(isa),
            _ => None,
        })
    }
}
