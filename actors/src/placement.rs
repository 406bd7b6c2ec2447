//! The memory that is kept for answering, on the host or on the card that the models share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use ragwell_inference::{Generator, GeneratorOptions, KernelEngine};
use ragwell_training::memory::Room;
use ragwell_weights::architecture::Architecture;
use ragwell_weights::base::BaseModel;
use ragwell_weights::card::Card;

use crate::environment::shared;
use crate::settings::Settings;
use crate::supervision::Call;
use crate::{Environment, process};

/// The reranker, and an embedder each for the Ingestor and the Retriever, at MiniLM's size and with room to work.
const ENCODERS: usize = 512 << 20;
/// llama.cpp's scratch pool and cuBLAS's workspaces. llama.cpp aborts the process if it cannot have them.
const WORKSPACES: usize = 512 << 20;
/// The trainer's own workspaces, the gaps in its pool, and the CUDA context of a second process.
const BESIDE_THE_TRAINER: usize = 1280 << 20;

/// With less free than this, an answer could abort the process. A run stops at twice as much, so that it gives way first.
const HEADROOM: usize = 256 << 20;

/// Tells the memory plan that the generator is loaded, for as long as it lives.
pub(crate) struct Resident(Arc<AtomicBool>);

impl Drop for Resident {
    fn drop(&mut self) {
        self.0.store(false, Ordering::Relaxed);
    }
}

pub(crate) fn generator_options(settings: &Settings) -> GeneratorOptions {
    GeneratorOptions {
        device: settings.device,
        threads: settings.threads(),
        context_tokens: settings.context_tokens,
        replies: settings.batch.replies,
        cache_tokens: settings.batch.tokens,
    }
}

/// Whether ragwell's own kernels can answer in this much memory. Where they cannot, llama.cpp answers: its cache is half
/// as large, and its weights stay in their file.
pub fn kernels_fit(settings: &Settings, shape: &Architecture, free_bytes: usize) -> bool {
    KernelEngine::footprint(shape, generator_options(settings), settings.train.rank) <= free_bytes
}

/// With llama.cpp, which is the only engine on a card.
fn generator_bytes(settings: &Settings, shape: &Architecture) -> usize {
    Generator::footprint(
        shape,
        settings.quantization,
        settings.context_tokens.max(settings.batch.tokens),
        settings.train.rank,
    )
}

/// What a trainer has on a card with this much free memory, if this many processes are to have their generators there.
pub fn training_room(settings: &Settings, shape: &Architecture, free_bytes: usize, generators: usize) -> Room {
    let used = generators * (generator_bytes(settings, shape) + WORKSPACES) + ENCODERS + BESIDE_THE_TRAINER;
    Room { limit: card_limit(settings, free_bytes), used }
}

fn card_limit(settings: &Settings, free_bytes: usize) -> usize {
    if settings.gpu_memory_mb == 0 { free_bytes } else { free_bytes.min(settings.gpu_memory_mb << 20) }
}

impl Environment {
    /// `None` on the CPU.
    pub(crate) fn card(&self) -> Result<Arc<Option<Card>>> {
        shared(&self.card, || self.settings.device.card())
    }

    /// Runs `work`. On a GPU, also returns the most megabytes that were in use there meanwhile.
    pub fn watching_card<T>(&self, work: impl FnOnce() -> T) -> Result<(T, Option<usize>)> {
        match &*self.card()? {
            Some(card) => card.watch(work).map(|(result, bytes)| (result, Some(bytes >> 20))),
            None => Ok((work(), None)),
        }
    }

    pub(crate) fn generator_is_resident(&self) -> Resident {
        self.generator_loaded.store(true, Ordering::Relaxed);
        Resident(self.generator_loaded.clone())
    }

    pub(crate) fn host_room(&self) -> Room {
        process::return_freed_memory();
        let wanted = Some(self.settings.train.memory_limit_mb << 20).filter(|&limit| limit > 0).unwrap_or(usize::MAX);
        Room { limit: wanted.min(process::attainable_bytes()), used: process::resident_bytes() }
    }

    /// `None` on the CPU.
    pub(crate) fn training_room(&self, shape: &Architecture, generators: usize) -> Result<Option<Room>> {
        let Some(card) = &*self.card()? else { return Ok(None) };
        // A daemon's only generator has its memory already, in another process.
        let generators = if self.is_daemon { 0 } else { generators };
        let is_loaded = self.generator_loaded.load(Ordering::Relaxed);
        let own = if is_loaded { generator_bytes(&self.settings, shape) } else { 0 };
        Ok(Some(training_room(&self.settings, shape, card.free_bytes()? + own, generators)))
    }

    pub(crate) fn check_headroom_to_answer(&self) -> Result<()> {
        self.check_headroom(HEADROOM)
    }

    pub(crate) fn check_headroom_to_train(&self) -> Result<()> {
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

    /// Fetches at most `config.json`. `None` for a GGUF file.
    pub(crate) fn shape(&self, call: &Call) -> Result<Option<Architecture>> {
        self.card()?;
        BaseModel::shape(&self.settings.model, &self.hub, &call.on_download())
    }

    /// Whether the kernels fit beside what this process holds already.
    pub(crate) fn has_room_for_kernels(&self, shape: &Architecture) -> bool {
        process::return_freed_memory();
        kernels_fit(&self.settings, shape, process::attainable_bytes().saturating_sub(process::resident_bytes()))
    }

    pub(crate) fn check_answering_fits(&self, call: &Call) -> Result<()> {
        let (settings, model) = (&self.settings, &self.settings.model);
        let generator = match self.shape(call)? {
            Some(shape) if settings.answering_kernels()?.is_some() && self.has_room_for_kernels(&shape) => {
                return Ok(());
            }
            Some(shape) => generator_bytes(settings, &shape),
            None => std::fs::metadata(model).map_or(0, |file| file.len() as usize),
        };
        let (needed, limit, memory) = match &*self.card()? {
            Some(card) => (
                generator + ENCODERS + WORKSPACES,
                card_limit(settings, card.free_bytes()?),
                format!("the {}'s memory (see `gpu_memory_mb`)", card.name),
            ),
            None => (generator, process::attainable_bytes(), "this machine's memory".into()),
        };
        ensure!(
            needed <= limit,
            "`{model}` needs {} MB to answer, and {} MB of {memory} are to be had; free some, set quantization=q4_0, \
             lower `context_tokens` and `batch.tokens`, or use a smaller model",
            needed.div_ceil(1 << 20),
            limit >> 20
        );
        Ok(())
    }
}
