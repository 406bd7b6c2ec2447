//! The kernel engine's memory, known from a model's shape alone.

use ragwell_decoder::{PAGE_TOKENS, Sizes};
use ragwell_kernels::Bits;
use ragwell_weights::architecture::Architecture;

use super::KernelEngine;
use crate::GeneratorOptions;

impl KernelEngine {
    /// In bytes: the mapped weights, a full cache, one step's work and two adapters of this rank.
    pub fn footprint(shape: &Architecture, bits: Bits, options: GeneratorOptions, rank: usize) -> usize {
        let sizes = Sizes { shape, rank, threads: options.threads };
        // Each sequence may end in a page that is not full.
        let cache = shape.layers * sizes.cache(options.capacity() + options.sequences() * PAGE_TOKENS);
        let rows = options.prompt_tokens_at_once() + options.outputs_at_once();
        let layer = 2 * sizes.hidden(rows) + sizes.activations(rows) + sizes.scratch(rows, options.context_tokens);
        sizes.weights(bits) + cache + layer + 2 * sizes.logits(options.outputs_at_once()) + 2 * sizes.adapter()
    }
}
