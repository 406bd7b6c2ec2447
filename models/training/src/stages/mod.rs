//! The stages of the recipe. Each is a [`Stage`](crate::step_loop::Stage) for the one step loop.

pub mod bundles;
pub mod cream;
pub mod dapo;
mod merit;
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
    /// The order of `count` items in one epoch.
    fn order(&self, stage: &str, count: usize, epoch: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..count).collect();
        order.shuffle(&mut ragwell_task::random(self.seed, stage, epoch as u64));
        order
    }

    /// The item at `position` in an endless run of shuffled epochs.
    fn item<T>(&self, stage: &str, items: &'a [T], position: usize) -> &'a T {
        &items[self.order(stage, items.len(), position / items.len())[position % items.len()]]
    }

    fn at(&self, stage: &str, position: usize) -> &'a Example {
        self.item(stage, self.examples, position)
    }
}
