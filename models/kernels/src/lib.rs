//! CPU kernels for the trainer, the generator and the encoders. Each works on a few rows on one thread; the caller
//! spreads rows over the cores.

mod attention;
mod elementwise;
mod encoder;
mod matmul;
mod matrix;
mod packed;
mod peak;
mod quantized;
mod quantized_matmul;
mod simd;

pub use attention::{Attended, Attention, AttentionGradients, AttentionScratch};
pub use elementwise::Bf16;
pub use matrix::{Matrix, MatrixMut, Write};
pub use packed::Packed;
pub use quantized::Quantized;
pub use simd::Isa;

/// The most rows that attention takes at once. All that a layer makes from this many stays in a core's cache.
pub const TILE_ROWS: usize = 32;

/// A vector that starts on a cache line, so that no vector load straddles two.
pub type Aligned<T> = aligned_vec::AVec<T, aligned_vec::ConstAlign<64>>;

pub fn zeros<T: Clone + Default>(length: usize) -> Aligned<T> {
    let mut zeros = Aligned::with_capacity(64, length);
    zeros.resize(length, T::default());
    zeros
}
