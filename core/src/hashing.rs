//! Digests, and random numbers that depend only on a seed and a purpose.

use rand::SeedableRng;
use sha2::{Digest, Sha256};

pub type Random = rand_chacha::ChaCha8Rng;

/// A generator for the `index`th draw of one purpose. Nothing carries over between draws, so a resumed run
/// needs no saved random state.
pub fn random(seed: u64, purpose: &str, index: u64) -> Random {
    Random::from_seed(Sha256::digest(format!("{seed}/{purpose}/{index}")).into())
}

/// SHA-256 in hexadecimal.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
