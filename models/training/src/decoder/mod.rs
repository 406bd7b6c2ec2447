//! A frozen model with an adapter, as training sees it.

mod backend;
mod fast;
mod gpu;
mod plain;
mod plain_ops;
mod rows;

use std::path::PathBuf;

use anyhow::Result;
use ragwell_weights::adapter::Adapter;
use serde::{Deserialize, Serialize};

pub use backend::Backend;
pub use gpu::GpuOptions;
pub use ragwell_kernels::Isa;
pub use rows::Rows;

use crate::learner::Term;
use crate::losses::Objective;

/// One prompt and the answers that follow it. The prompt is computed once for all of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub prompt: Vec<u32>,
    /// The files with the vectors for the prompt's image rows.
    pub images: Vec<PathBuf>,
    pub answers: Vec<Vec<u32>>,
}

/// The mean of the last layer's states over some rows of a prompt.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pooling {
    pub prompt: Vec<u32>,
    pub images: Vec<PathBuf>,
    /// Rising, and not empty.
    pub rows: Vec<usize>,
}

impl Group {
    pub fn answer_tokens(&self) -> usize {
        self.answers.iter().map(Vec::len).sum()
    }

    pub fn tokens(&self) -> usize {
        self.prompt.len() + self.answer_tokens()
    }

    /// Splits a value for each answer token by answer.
    fn by_answer(&self, values: &[f32]) -> Vec<Vec<f32>> {
        let mut values = values.iter().copied();
        self.answers.iter().map(|answer| values.by_ref().take(answer.len()).collect()).collect()
    }
}

pub trait Decoder: Send {
    /// The kernels that it runs on.
    fn name(&self) -> &'static str;

    /// Must come before any other work.
    fn set_adapter(&mut self, adapter: &Adapter) -> Result<()>;

    /// For each answer, each token's log-probability.
    fn log_probs(&mut self, group: &Group) -> Result<Vec<Vec<f32>>>;

    /// Returns the loss, and adds its gradient to `gradient`, which has the adapter's layout.
    fn add_gradient(&mut self, group: &Group, objective: &dyn Objective, gradient: &mut [f32]) -> Result<f64>;

    /// Whether `add_gradients` lays its prompts end to end, and so wants as many as it can get.
    fn packs_prompts(&self) -> bool {
        false
    }

    /// The same as `add_gradient` for the sum of the terms.
    fn add_gradients(&mut self, terms: &[Term], gradient: &mut [f32]) -> Result<f64> {
        terms.iter().map(|term| self.add_gradient(&term.group, term.goal.objective(), gradient)).sum()
    }

    fn pool(&mut self, pooling: &Pooling) -> Result<Vec<f32>>;

    /// Adds the gradient of a loss that has these `slopes` by the pooled state.
    fn add_pooled_gradient(&mut self, pooling: &Pooling, slopes: &[f32], gradient: &mut [f32]) -> Result<()>;

    /// The logits after each of the rows `outputs`. The first `known` rows are those of the last call, and need not
    /// be computed again.
    fn next_logits(&mut self, rows: &Rows, known: usize, outputs: &[usize]) -> Result<Vec<Vec<f32>>>;
}
