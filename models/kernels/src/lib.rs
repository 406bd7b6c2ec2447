//! CPU kernels for the decoder and the encoders. Each works on some rows on one thread; the caller spreads the work
//! over the cores.

mod elementwise;
mod encoder;
mod hadamard;
mod matrix;
mod packed;
mod packed_product;
mod pairs;
mod pairs_product;
mod peak;
mod prefetch;
mod quantized;
mod simd;
mod softmax;
mod sums;
mod unpacking;

pub use matrix::{Matrix, MatrixMut, Write};
pub use packed::{Bits, PANEL, Packed};
pub use packed_product::Direction;
pub use pairs::{Bf16, Pairs, PairsBuffer};
pub use quantized::Quantized;
pub use simd::Isa;
pub use softmax::SCORE_LANES;

/// The rows that are prepared for a product together. Every instruction set's patch divides it.
pub const TILE_ROWS: usize = 24;

/// A vector that starts on a cache line, so that no vector load straddles two.
pub type Aligned<T> = aligned_vec::AVec<T, aligned_vec::ConstAlign<64>>;

pub fn zeros<T: Clone + Default>(length: usize) -> Aligned<T> {
    let mut zeros = Aligned::with_capacity(64, length);
    zeros.resize(length, T::default());
    zeros
}
