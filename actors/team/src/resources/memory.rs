//! The memory that is kept for answering, on the host or on the GPU that the models share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use ragwell_core::get_or_load_shared;
use ragwell_inference::{Generator, GeneratorOptions, KernelEngine};
use ragwell_platform::memory::{attainable_bytes, resident_bytes, return_freed_memory};
use ragwell_training::memory::Room;
use ragwell_weights::architecture::Architecture;
use ragwell_weights::card::Card;

use super::model_settings::ModelSettings;

/// The reranker, and an embedder each for the Ingestor and the Retriever, at MiniLM's size and with room to work.
const ENCODERS: usize = 512 << 20;
/// llama.cpp's scratch pool and cuBLAS's workspaces. llama.cpp aborts the process if it cannot have them.
const WORKSPACES: usize = 512 << 20;
/// The trainer's own workspaces, the gaps in its pool, and the CUDA context of a second process.
const BESIDE_THE_TRAINER: usize = 1280 << 20;
/// With less free than this, an answer could abort the process. A run stops at twice as much, so that it gives way first.
const HEADROOM: usize = 256 << 20;

/// What a trainer has on a GPU with this much free memory, if this many processes are to have their generators there.
pub fn training_room(settings: &ModelSettings, shape: &Architecture, free_bytes: usize, generators: usize) -> Room {
    let used = generators * (generator_bytes(settings, shape) + WORKSPACES) + ENCODERS + BESIDE_THE_TRAINER;
    Room { limit: card_limit(settings, free_bytes), used }
}

/// What llama.cpp needs, which is the only engine on a GPU.
fn generator_bytes(settings: &ModelSettings, shape: &Architecture) -> usize {
    let cache_tokens = settings.context_tokens.max(settings.batch.tokens);
    Generator::footprint(shape, settings.quantization, cache_tokens, settings.rank)
}

fn card_limit(settings: &ModelSettings, free_bytes: usize) -> usize {
    free_bytes.min(settings.gpu_memory_limit.unwrap_or(usize::MAX))
}

/// One model's memory plan.
pub struct Memory {
    settings: ModelSettings,
    /// Whether the generator is in another process, as a daemon's is.
    is_generator_apart: bool,
    card: Mutex<Option<Arc<Option<Card>>>>,
    is_generator_loaded: Arc<AtomicBool>,
}

/// Tells the memory plan that the generator is loaded, for as long as it lives.
pub struct Resident(Arc<AtomicBool>);

impl Drop for Resident {
    fn drop(&mut self) {
        self.0.store(false, Ordering::Relaxed);
    }
}

impl Memory {
    pub fn new(settings: ModelSettings, is_generator_apart: bool) -> Self {
        Self { settings, is_generator_apart, card: Mutex::default(), is_generator_loaded: Arc::default() }
    }

    /// The GPU; `None` on the CPU.
    pub fn card(&self) -> Result<Arc<Option<Card>>> {
        get_or_load_shared(&self.card, || self.settings.device.card())
    }

    /// Runs `work`. On a GPU, also returns the most megabytes that were in use there meanwhile.
    pub fn watch_card<T>(&self, work: impl FnOnce() -> T) -> Result<(T, Option<usize>)> {
        match &*self.card()? {
            Some(card) => card.watch(work).map(|(result, bytes)| (result, Some(bytes >> 20))),
            None => Ok((work(), None)),
        }
    }

    pub fn mark_generator_resident(&self) -> Resident {
        self.is_generator_loaded.store(true, Ordering::Relaxed);
        Resident(self.is_generator_loaded.clone())
    }

    /// What training has on the host.
    pub fn host_room(&self) -> Room {
        return_freed_memory();
        let wanted = self.settings.training_memory_limit.unwrap_or(usize::MAX);
        Room { limit: wanted.min(attainable_bytes()), used: resident_bytes() }
    }

    /// What training has on the GPU; `None` on the CPU.
    pub fn training_room(&self, shape: &Architecture, generators: usize) -> Result<Option<Room>> {
        let Some(card) = &*self.card()? else { return Ok(None) };
        // A generator in another process has its memory already.
        let generators = if self.is_generator_apart { 0 } else { generators };
        let is_loaded = self.is_generator_loaded.load(Ordering::Relaxed);
        let own = if is_loaded { generator_bytes(&self.settings, shape) } else { 0 };
        Ok(Some(training_room(&self.settings, shape, card.free_bytes()? + own, generators)))
    }

    pub fn check_headroom_to_answer(&self) -> Result<()> {
        self.check_headroom(HEADROOM)
    }

    pub fn check_headroom_to_train(&self) -> Result<()> {
        self.check_headroom(2 * HEADROOM)
    }

    /// The plan leaves more than this, but other programs may have taken it since.
    fn check_headroom(&self, wanted: usize) -> Result<()> {
        let Some(card) = &*self.card()? else { return Ok(()) };
        let free = card.free_bytes()?;
        ensure!(
            free >= wanted,
            "the {} is out of memory, with {} MB free; stop the other programs that use it, or lower `gpu_memory_mb`",
            card.name,
            free >> 20
        );
        Ok(())
    }

    /// The largest batch, up to `wanted`, in which a model of this shape can write beside a run.
    pub fn fit_writer(&self, shape: &Architecture, wanted: GeneratorOptions) -> Result<GeneratorOptions> {
        let room = match &*self.card()? {
            Some(card) => card_limit(&self.settings, card.free_bytes()?).saturating_sub(WORKSPACES + 2 * HEADROOM),
            None => self.host_room().free(),
        };
        let quantization = self.settings.quantization;
        let has_kernels = self.settings.answering_kernels()?.is_some();
        let bytes = |options: &GeneratorOptions| match has_kernels {
            true => KernelEngine::footprint(shape, quantization.bits(shape), *options, 0),
            false => Generator::footprint(shape, quantization, options.cache_tokens.max(options.context_tokens), 0),
        };
        let with = |replies| GeneratorOptions {
            replies,
            cache_tokens: wanted.cache_tokens * replies / wanted.replies,
            ..wanted
        };
        Ok((1..=wanted.replies).rev().map(with).find(|options| bytes(options) <= room).unwrap_or(with(1)))
    }

    /// `shape` is `None` for a ready-made GGUF file.
    pub fn check_answering_fits(&self, shape: Option<&Architecture>) -> Result<()> {
        let settings = &self.settings;
        let generator = match shape {
            Some(shape) if settings.answering_kernels()?.is_some() => KernelEngine::footprint(
                shape,
                settings.quantization.bits(shape),
                settings.generator_options(),
                settings.rank,
            ),
            Some(shape) => generator_bytes(settings, shape),
            None => std::fs::metadata(&settings.name).map_or(0, |file| file.len() as usize),
        };
        match &*self.card()? {
            Some(card) => {
                let memory = format!("the {}'s memory (see `gpu_memory_mb`)", card.name);
                self.check_within(generator + ENCODERS + WORKSPACES, card_limit(settings, card.free_bytes()?), &memory)
            }
            None => self.check_within(generator, attainable_bytes(), "this machine's memory"),
        }
    }

    fn check_within(&self, needed: usize, limit: usize, memory: &str) -> Result<()> {
        ensure!(
            needed <= limit,
            "`{}` needs {} MB to answer, and {} MB of {memory} are to be had; free some, set quantization=q4_0, \
             lower `context_tokens` and `batch.tokens`, or use a smaller model",
            self.settings.name,
            needed.div_ceil(1 << 20),
            limit >> 20
        );
        Ok(())
    }
}
