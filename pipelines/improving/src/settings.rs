//! The settings that decide a run's course. `configs/defaults.toml` gives their values and meanings.

use crate::stage::Stage;

#[derive(Clone, Debug)]
pub struct Settings {
    /// `train.stages`.
    pub stages: Vec<Stage>,
    pub shares: StageShares,
    /// `cream.prompts`.
    pub cream_prompts: usize,
    /// `retrieval.passages`.
    pub passages: usize,
    /// `retrieval.passage_tokens`.
    pub passage_tokens: usize,
    /// `chunks.tokens`.
    pub chunk_tokens: usize,
    /// The longest example: the smaller of `train.max_tokens` and `context_tokens`.
    pub example_tokens: usize,
    /// Every setting of the program that changes a run's result, as compact JSON. A paused run's fingerprint hashes
    /// these very bytes.
    pub deciding_json: String,
}

/// Each stage's weight in the sharing of a run's time.
#[derive(Clone, Copy, Debug)]
pub struct StageShares {
    pub sft: f64,
    pub context: f64,
    pub dapo: f64,
    pub cream: f64,
}

impl StageShares {
    pub fn of(&self, stage: Stage) -> f64 {
        match stage {
            Stage::Sft => self.sft,
            Stage::Context => self.context,
            Stage::Dapo => self.dapo,
            Stage::Cream => self.cream,
        }
    }
}
