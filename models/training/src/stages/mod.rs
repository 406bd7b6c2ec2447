//! The stages of the recipe. Each is a [`Stage`](crate::step_loop::Stage) for the one step loop.

pub mod cream;
pub mod dapo;
pub mod sft;

use ragwell_task::examples::Example;
use rand::seq::SliceRandom;

/// What every stage trains on.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub examples: &'a [Example],
    pub seed: u64,
}

impl<'a> Data<'a> {
    /// The example at `position` in an endless run of shuffled epochs.
    fn at(&self, stage: &str, position: usize) -> &'a Example {
        let count = self.examples.len();
        let mut order: Vec<usize> = (0..count).collect();
        order.shuffle(&mut ragwell_task::random(self.seed, stage, (position / count) as u64));
        &self.examples[order[position % count]]
    }
}
