//! Loads a model into the engine that its settings choose.

use std::path::PathBuf;

use anyhow::Result;
use ragwell_core::Call;
use ragwell_decoder::{Packing, Weights};
use ragwell_inference::{Batcher, Engine, Generator, GeneratorOptions, KernelEngine};
use ragwell_platform::memory::return_freed_memory;
use ragwell_weights::base::BaseModel;
use ragwell_weights::progress::on_conversion;
use rayon::ThreadPool;

use super::chat_model::ChatModel;

/// A base model in the form that its engine reads.
pub enum Converted {
    Packed { weights: Box<Weights>, vocabulary: PathBuf },
    Gguf(PathBuf),
}

impl Converted {
    /// Converts `base` on `pool`, unless the cache has it. It is run with the settings of `model`.
    pub fn new(base: &BaseModel, model: &ChatModel, pool: &ThreadPool, call: &Call) -> Result<Self> {
        let settings = &model.settings;
        let cache = &model.hub.cache;
        let progress = &on_conversion(call);
        let (Some(isa), Ok(folder)) = (settings.answering_kernels()?, base.trainable()) else {
            return Ok(Self::Gguf(base.gguf(settings.quantization, cache, progress)?));
        };
        let bits = settings.quantization.bits(&folder.architecture);
        let weights = pool.install(|| Weights::open(folder, isa, bits, Packing { cache, progress }))?;
        Ok(Self::Packed { weights: weights.into(), vocabulary: base.vocabulary(cache)? })
    }

    /// `pools` are for steps that somebody waits for, and for the others.
    pub fn into_batcher(self, options: GeneratorOptions, pools: [ThreadPool; 2]) -> Result<Batcher> {
        let (Self::Packed { vocabulary, .. } | Self::Gguf(vocabulary)) = &self;
        let vocabulary = vocabulary.clone();
        let batcher = Batcher::new(self.into_engine(options, pools)?, &vocabulary, options);
        return_freed_memory();
        batcher
    }

    pub fn into_engine(self, options: GeneratorOptions, pools: [ThreadPool; 2]) -> Result<Box<dyn Engine>> {
        Ok(match self {
            Self::Packed { weights, .. } => {
                options.check_within(weights.shape.max_positions)?;
                tracing::info!("generating with the {} kernels", weights.isa.name());
                Box::new(KernelEngine::new(*weights, pools))
            }
            Self::Gguf(gguf) => Box::new(Generator::load(&gguf, options)?),
        })
    }
}
