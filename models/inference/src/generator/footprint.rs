//! llama.cpp's memory, known from a model's shape alone.

use ragwell_weights::adapter::Layout;
use ragwell_weights::architecture::{self, Architecture};
use ragwell_weights::gguf::Quantization;
use ragwell_weights::inventory;

use super::{BATCH_TOKENS, Generator};

impl Generator {
    /// In bytes on its device: the weights, the f16 cache, one batch's work and two adapters of this rank.
    pub fn footprint(shape: &Architecture, quantization: Quantization, cache_tokens: usize, rank: usize) -> usize {
        // llama.cpp leaves the embedding in the file, and reads single rows from it.
        let mut items = inventory::of(shape);
        items.retain(|item| item.name != architecture::EMBEDDING || shape.tied_embeddings);
        let weights: usize = items.iter().map(|item| item.bytes(quantization)).sum();
        let cache = 2 * 2 * cache_tokens.next_multiple_of(256) * shape.layers * shape.kv_heads * shape.head_size;
        let widest = shape.vocabulary.max(4 * shape.intermediate);
        let batch = 4 * BATCH_TOKENS as usize * (widest + 4 * shape.hidden + cache_tokens);
        weights + cache + batch + 2 * 4 * shape.layers * Layout::new(shape, rank).layer_length()
    }
}
