//! Fits a stage to the host and the GPU before anything is loaded.

use anyhow::{Result, bail};
use ragwell_core::Call;
use ragwell_training::decoder::Backend;
use ragwell_training::memory::{self, Needs, Plan};
use ragwell_weights::architecture::Architecture;

use super::size::Size;
use crate::resources::chat_model::ChatModel;

/// The first CUDA compute capability that has bf16.
const BF16_GENERATION: u32 = 80;

pub struct Fit {
    pub plan: Plan,
    /// Whether the GPU is left with no room for another process's generator.
    pub shuts_out_others: bool,
}

/// Returns the model's shape without downloading its weights. Fails for a model that cannot be trained.
pub fn trainable_shape(model: &ChatModel, call: &Call) -> Result<Architecture> {
    match model.shape(call)? {
        Some(shape) => Ok(shape),
        None => Ok(model.base(call)?.trainable()?.architecture.clone()),
    }
}

pub fn fit(model: &ChatModel, shape: &Architecture, rank: usize, size: Size) -> Result<Fit> {
    let settings = &model.settings;
    let candidates = settings.backends()?;
    let is_gpu_decoder = matches!(candidates[0], Backend::Gpu(_));
    if let Some(card) = &*model.memory.card()?
        && is_gpu_decoder
        && card.generation < BF16_GENERATION
    {
        bail!("the {} has no bf16, which training needs; set device=cpu to train", card.name);
    }
    // Beside the GPU's decoder it is the Generator that samples, so its limit and its memory count.
    let sampled_by_generator = size.sampled.filter(|_| is_gpu_decoder);
    let limit = settings.context_tokens;
    if let Some(tokens) = sampled_by_generator
        && tokens > limit
    {
        bail!(
            "a prompt and a sampled answer take up to {tokens} tokens, and the limit is {limit}; raise \
             `context_tokens`, or lower the stage's `sample_tokens`"
        );
    }
    let host = model.memory.host_room();
    let needs = Needs { rows: size.rows, answer_rows: size.answers, rank, threads: settings.threads };
    let plan_beside =
        |generators| memory::plan(&candidates, shape, needs, host, model.memory.training_room(shape, generators)?);
    // A stage that samples fills the first generator's place itself.
    let generators = if sampled_by_generator.is_some() { 2 } else { 1 };
    match plan_beside(generators) {
        Ok(plan) => Ok(Fit { plan, shuts_out_others: false }),
        Err(_) => Ok(Fit { plan: plan_beside(1)?, shuts_out_others: true }),
    }
}
