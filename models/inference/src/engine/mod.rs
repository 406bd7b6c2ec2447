//! What batching needs of a model. llama.cpp runs any model on any device; ragwell's own decoder runs those that it
//! can train on a CPU, faster.

mod footprint;
mod kernels;

use anyhow::Result;
use ragwell_weights::adapter::Adapter;
use ragwell_weights::features::ImageRow;

pub use kernels::KernelEngine;

use crate::Generator;

/// The next tokens of one sequence.
#[derive(Default)]
pub struct Piece {
    pub sequence: usize,
    /// The tokens that the sequence has so far.
    pub start: usize,
    pub tokens: Vec<u32>,
    /// One for each of the tokens that is `IMAGE_ROW`.
    pub image_rows: Vec<ImageRow>,
    /// Logits are wanted after this many of the last tokens.
    pub outputs: usize,
}

pub struct Step<'a> {
    pub adapter: Option<&'a str>,
    pub pieces: &'a [Piece],
    /// Nobody waits for it.
    pub background: bool,
}

pub trait Engine {
    fn add_adapter(&mut self, id: &str, adapter: &Adapter) -> Result<()>;

    fn remove_adapter(&mut self, id: &str) -> Result<()>;

    /// Returns the logits that are wanted, in order.
    fn step(&mut self, step: Step) -> Result<Vec<Vec<f32>>>;

    /// Leaves `to` with the first `length` tokens of `from`, which may be the same sequence.
    fn branch(&mut self, from: usize, to: usize, length: usize) -> Result<()>;

    /// A recurrent model can only go on, or start afresh.
    fn can_rewind(&self) -> bool {
        true
    }

    fn as_llama(&mut self) -> Option<&mut Generator> {
        None
    }
}
