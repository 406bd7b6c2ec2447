//! Fits a run into a memory limit before anything is loaded.

use anyhow::{Result, ensure};
use ragwell_weights::adapter::Layout;
use ragwell_weights::architecture::Architecture;

use crate::decoder::Backend;

/// The adapter, its gradient, two moments, the halfway copy and one more to compare with or to save.
const ADAPTER_COPIES: usize = 6;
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
    /// Of the limit, what the process already uses.
    pub used: usize,
}

/// How many layers' activations fit. Each layer that does not costs a second forward pass.
pub fn layers_to_keep(backend: Backend, shape: &Architecture, needs: Needs, room: Room) -> Result<usize> {
    let footprint = backend.footprint(shape, needs);
    let adapter = 4 * shape.layers * Layout::new(shape, needs.rank).layer_length();
    let least = room.used + footprint.least + ADAPTER_COPIES * adapter + MARGIN;
    ensure!(
        least <= room.limit,
        "training on {} tokens at a time needs {} MB, and {} MB are allowed; raise `train.memory_limit_mb` or free \
         memory, lower `train.max_tokens`, --threads or the stage's `samples`, or use a smaller model",
        needs.rows,
        least.div_ceil(1 << 20),
        room.limit >> 20
    );
    Ok(shape.layers.min(1 + (room.limit - least).checked_div(footprint.per_layer).unwrap_or(0)))
}
