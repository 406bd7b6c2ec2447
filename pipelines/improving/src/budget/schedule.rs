//! A run's stages, with their weights.

use serde::{Deserialize, Serialize};

use crate::gate::LOOKS;
use crate::settings::StageShares;
use crate::stage::Stage;

/// It is stored beside a run's dataset, so a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    /// Each stage, with its weight in the sharing of time.
    pub stages: Vec<(Stage, f64)>,
    /// The number of held-out questions that time is kept back for in any case.
    pub first_look: usize,
}

impl Schedule {
    pub fn of(stages: &[Stage], shares: &StageShares) -> Self {
        Self { stages: stages.iter().map(|&stage| (stage, shares.of(stage))).collect(), first_look: LOOKS[0] }
    }

    /// The stage's share of all stages' time, from 0 to 1.
    pub fn share_of(&self, stage: Stage) -> f64 {
        weight_of(stage, &self.stages).unwrap_or(0.0) / total_weight(&self.stages)
    }

    /// The share that the stage at `position` gets of the time for itself and the stages after it.
    pub fn share_of_rest(&self, position: usize) -> f64 {
        self.stages[position].1 / total_weight(&self.stages[position..])
    }
}

pub(super) fn weight_of(wanted: Stage, stages: &[(Stage, f64)]) -> Option<f64> {
    stages.iter().find(|(stage, _)| *stage == wanted).map(|(_, weight)| *weight)
}

pub(super) fn total_weight(stages: &[(Stage, f64)]) -> f64 {
    stages.iter().map(|(_, weight)| weight).sum()
}
