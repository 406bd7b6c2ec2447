//! The kernel engine's memory, known from a model's shape alone.

use ragwell_kernels::{Packed, TILE_ROWS};
use ragwell_weights::adapter::Layout;
use ragwell_weights::architecture::Architecture;
use ragwell_weights::gguf::Quantization;
use ragwell_weights::inventory::{self, Item, Role};

use super::KernelEngine;
use super::cache::{PAGE_TOKENS, page_length};
use crate::GeneratorOptions;

const FLOAT: usize = size_of::<f32>();

impl KernelEngine {
    /// In bytes, none of which can be paged out to a file: the packed weights with the embedding, a full f32 cache, one
    /// step's work and two adapters of this rank.
    pub fn footprint(shape: &Architecture, options: GeneratorOptions, rank: usize) -> usize {
        let items = inventory::of(shape);
        let weights: usize = items.iter().map(packed_bytes).sum();
        // Each sequence may end in a page that is not full.
        let pages = options.capacity().div_ceil(PAGE_TOKENS) + options.sequences();
        let cache = FLOAT * pages * page_length(shape);
        let adapters = 2 * FLOAT * shape.layers * Layout::new(shape, rank).layer_length();
        let answering = cache + step_bytes(shape, options) + adapters;
        weights + answering.max(loading_bytes(&items, options.threads.min(shape.layers)))
    }
}

fn packed_bytes(item: &Item) -> usize {
    match item.role {
        Role::Table | Role::Weight(..) => Packed::size(item.shape[0], item.shape[1]),
        Role::Norm | Role::Bias => FLOAT * item.values(),
    }
}

/// A matrix is read whole before it is packed, and several layers are read at once.
fn loading_bytes(items: &[Item], layers_at_once: usize) -> usize {
    let read_at_once = |item: &Item| {
        let matrices = if item.role == Role::Table { 1 } else { layers_at_once };
        matrices * item.bytes(Quantization::Q8_0)
    };
    items.iter().map(read_at_once).max().unwrap_or(0)
}

fn step_bytes(shape: &Architecture, options: GeneratorOptions) -> usize {
    let rows = options.prompt_tokens_at_once() + options.outputs_at_once();
    // A product is held twice while its parts are joined.
    let activations = rows * (4 * shape.hidden + 4 * shape.intermediate);
    let logits = 2 * options.outputs_at_once() * shape.vocabulary;
    let scores = options.threads * TILE_ROWS * (shape.heads / shape.kv_heads) * options.context_tokens;
    FLOAT * (activations + logits + scores)
}
