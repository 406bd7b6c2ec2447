//! The messages that a run sends to the Trainer.

use ragwell_core::example::Example;
use ragwell_core::{Modality, Request};
use ragwell_improving::parts::StageOrder;
use ragwell_improving::stage::Stage;
use ragwell_training::step_loop::Summary;
use serde::{Deserialize, Serialize};

/// Fails if one of the stages could not run here.
#[derive(Serialize, Deserialize)]
pub struct CheckFit {
    pub modality: Modality,
    pub stages: Vec<Stage>,
    /// The adapter to go on from.
    pub start: Option<String>,
    /// With no examples, the shortest that a run could have is assumed.
    pub examples: Vec<Example>,
}

impl Request for CheckFit {
    type Reply = ();
}

#[derive(Serialize, Deserialize)]
pub struct Train(pub StageOrder);

#[derive(Serialize, Deserialize)]
pub struct StageResult {
    /// `None` if the stage took no step.
    pub adapter: Option<String>,
    pub summary: Summary,
}

impl Request for Train {
    type Reply = StageResult;
}

/// Times one supervised step of the text model, after one to warm up, and replies with its tokens a second.
#[derive(Serialize, Deserialize)]
pub struct TimeSteps {
    pub prompt_tokens: usize,
}

impl Request for TimeSteps {
    type Reply = f64;
}
