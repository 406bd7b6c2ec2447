//! Past and present training runs.

use std::collections::BTreeMap;

use ragwell_improving::{Sample, Stage};
use ragwell_team::clerk::{self, RunInfo, Runs};
use ragwell_team::registry::CurrentRun;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::error::Result;
use super::handle::Ragwell;

/// A run with its steps and some of its answers.
#[derive(Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RunDetail {
    /// The run as [`Ragwell::runs`] lists it.
    #[serde(flatten)]
    pub info: RunInfo,
    /// An object for each training step, with `stage`, `step`, `loss` and whatever else the stage measured.
    #[schemars(with = "Vec<Step>")]
    pub steps: Vec<Value>,
    /// Held-out questions with the answers from before and after the run.
    pub samples: Vec<Sample>,
}

/// A training step, with whatever else its stage measured.
#[derive(JsonSchema)]
#[allow(dead_code, reason = "it only describes the steps, which are passed on as they were stored")]
struct Step {
    /// The stage that took the step.
    stage: Stage,
    /// The step's number in its stage.
    step: usize,
    /// The loss before the step's update.
    loss: f64,
    #[schemars(flatten)]
    measures: BTreeMap<String, Option<f64>>,
}

impl Ragwell {
    /// Every training run, newest first.
    pub fn runs(&self) -> Result<Vec<RunInfo>> {
        let current = self.send(&self.actors().registry, CurrentRun)?;
        let running_id = current.filter(|run| run.running).map(|run| run.id);
        let mut runs = self.send(&self.actors().clerk, Runs)?;
        for run in &mut runs {
            if run.status == "paused" && running_id.as_ref() == Some(&run.id) {
                run.status = "running".into();
            }
        }
        Ok(runs)
    }

    /// The run with this id, if there is one.
    pub fn run_detail(&self, id: &str) -> Result<Option<RunDetail>> {
        let Some(info) = self.runs()?.into_iter().find(|run| run.id == id) else { return Ok(None) };
        let (steps, samples) = self.send(&self.actors().clerk, clerk::RunDetail(id.into()))?;
        Ok(Some(RunDetail { info, steps, samples }))
    }
}
