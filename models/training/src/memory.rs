//! Fits a run into the memory of the host and of the card before anything is loaded.

use anyhow::{Result, anyhow, ensure};
use ragwell_weights::adapter::Layout;
use ragwell_weights::architecture::Architecture;
use ragwell_weights::device::Device;

use crate::decoder::Backend;

/// The adapter, its gradient, two moments, the halfway and the earlier copy, and one to mask, to save or to sum a share in.
const ADAPTER_COPIES: usize = 7;
/// For what is not counted: sampled logits, thread stacks and the allocator's slack.
const MARGIN: usize = 40 << 20;

/// The largest pass that a run will make.
#[derive(Clone, Copy, Debug)]
pub struct Needs {
    /// A prompt's tokens and those of all its answers.
    pub rows: usize,
    pub answer_rows: usize,
    pub rank: usize,
    pub threads: usize,
}

/// A decoder's memory, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// With one layer's activations kept.
    pub least: usize,
    /// For each further one.
    pub per_layer: usize,
}

/// In bytes.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    pub limit: usize,
    /// Of the limit, what is already in use or set aside.
    pub used: usize,
}

impl Room {
    pub fn free(self) -> usize {
        self.limit.saturating_sub(self.used)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub backend: Backend,
    /// The layers whose activations fit. Each other layer costs a second forward pass.
    pub kept_layers: usize,
    /// On the backend's device, with what was in use or set aside there.
    pub bytes: usize,
}

/// The first of `candidates` that fits. `card` is needed for those on a GPU.
pub fn plan(
    candidates: &[Backend],
    shape: &Architecture,
    needs: Needs,
    host: Room,
    card: Option<Room>,
) -> Result<Plan> {
    let none = Err(anyhow!("there is no decoder to train with"));
    candidates.iter().fold(none, |found, &backend| found.or_else(|_| fit(backend, shape, needs, host, card)))
}

fn fit(backend: Backend, shape: &Architecture, needs: Needs, host: Room, card: Option<Room>) -> Result<Plan> {
    let (footprint, card) = (backend.footprint(shape, needs), card.filter(|_| backend.device() != Device::Cpu));
    let adapter = 4 * shape.layers * Layout::new(shape, needs.rank).layer_length();
    let decoder = backend.loading_bytes(shape, needs) + if card.is_none() { footprint.least } else { 0 };
    let on_host = host.used + decoder + ADAPTER_COPIES * adapter + MARGIN;
    ensure!(
        on_host <= host.limit,
        "training on {} tokens at a time needs {} MB, and {} MB are allowed; raise `train.memory_limit_mb` or free \
         memory, lower `train.max_tokens`, --threads or the stage's `samples`, or use a smaller model",
        needs.rows,
        on_host.div_ceil(1 << 20),
        host.limit >> 20
    );
    let (least, limit) = card.map_or((on_host, host.limit), |card| (card.used + footprint.least, card.limit));
    ensure!(
        least <= limit,
        "training on {} tokens at a time needs {} MB of the GPU, beside {} MB for answering, and {} MB are allowed; \
         raise `gpu_memory_mb` or free the card, set quantization=q4_0, lower `train.max_tokens`, `context_tokens` or \
         the stage's `samples`, or use a smaller model",
        needs.rows,
        footprint.least.div_ceil(1 << 20),
        (least - footprint.least).div_ceil(1 << 20),
        limit >> 20
    );
    let more_layers = (limit - least).checked_div(footprint.per_layer).unwrap_or(0).min(shape.layers - 1);
    Ok(Plan { backend, kept_layers: 1 + more_layers, bytes: least + more_layers * footprint.per_layer })
}
