//! Checks that training fits into memory, before time is spent on it.

use anyhow::Result;
use ragwell_core::{Call, Modality};

use super::state::Setup;
use crate::budget::Schedule;
use crate::examples::dataset::Dataset;
use crate::parts::{FitCheck, Parts};
use crate::stage::Stage;

/// Checks the stages with the shortest examples that a run could have.
pub fn check_stages(modality: Modality, stages: &[Stage], parts: &Parts, call: &Call) -> Result<()> {
    check(FitCheck { modality, stages: stages.to_vec(), start: None, examples: Vec::new() }, parts, call)
}

/// Checks each stage with its own examples.
pub fn check_dataset(dataset: &Dataset, schedule: &Schedule, setup: &Setup, parts: &Parts, call: &Call) -> Result<()> {
    for &(stage, _) in &schedule.stages {
        let examples = dataset.for_stage(stage);
        let start = setup.parent.clone();
        check(FitCheck { modality: setup.modality, stages: vec![stage], start, examples }, parts, call)?;
    }
    Ok(())
}

fn check(question: FitCheck, parts: &Parts, call: &Call) -> Result<()> {
    parts.models.release_serving(call)?;
    parts.trainer.check_fit(question, call)
}
