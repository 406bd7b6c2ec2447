//! What a run is asked to do. A daemon stores its order in this form, and a run's fingerprint hashes parts of it.

use std::time::Duration;

use ragwell_core::Request;
use serde::{Deserialize, Serialize};

use crate::examples::orders::Rows;
use crate::report::RunReport;
use crate::stage::Stage;

#[derive(Clone, Serialize, Deserialize)]
pub struct Improve {
    pub material: Material,
    /// The marks of questions that no example may resemble.
    pub excluded: Vec<String>,
    /// The budget.
    pub seconds: f64,
    pub trial: Option<Trial>,
    /// A crash cut the run off. It goes on whatever the library has gained meanwhile, as it would have without the crash.
    pub recovering: bool,
}

impl Improve {
    pub fn new(material: Material, budget: Duration) -> Self {
        Self { material, excluded: Vec::new(), seconds: budget.as_secs_f64(), trial: None, recovering: false }
    }
}

impl Request for Improve {
    type Reply = RunReport;
}

/// A run whose result is only to be measured. It has no gate, and changes nothing that is live.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trial {
    /// The adapter to go on from; `None` is the base model.
    pub start: Option<String>,
    /// Whether it is measured by verified replies. It then trains on their prompts, and pays by worth.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_verified: bool,
}

/// What a run learns from.
#[derive(Clone, Serialize, Deserialize)]
pub enum Material {
    Labelled {
        files: Vec<Rows>,
        stages: Option<Vec<Stage>>,
    },
    /// The documents and the feedback.
    Library {
        /// Go back first to an adapter whose documents have not changed at all.
        forget: bool,
        /// Train the vision model, whether it is its turn or not.
        figures: bool,
    },
    /// Nothing: this adapter of the text model is put to the gate as it is.
    Contest {
        adapter: String,
    },
}

impl Material {
    /// The stages that are named. With none named: the default stages, and `cream` if the files have pairs for it.
    pub fn stages(&self, default_stages: &[Stage]) -> Vec<Stage> {
        let mut stages = default_stages.to_vec();
        let Self::Labelled { files, stages: named } = self else { return stages };
        if let Some(named) = named {
            return named.clone();
        }
        let has_pairs = files.iter().flat_map(|file| &file.questions).any(|row| row.rejected.is_some());
        if has_pairs && !stages.contains(&Stage::Cream) {
            stages.push(Stage::Cream);
        }
        stages
    }
}
