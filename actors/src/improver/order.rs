//! What a run is asked to do.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::RunReport;
use crate::curator::Rows;
use crate::settings::Settings;
use crate::supervision::Request;
use crate::trainer::Stage;

#[derive(Clone, Serialize, Deserialize)]
pub struct Improve {
    pub material: Material,
    /// The marks of questions that no example may resemble.
    pub excluded: Vec<String>,
    pub seconds: f64,
    pub trial: Option<Trial>,
    /// It was cut off by a crash, and goes on whatever the library has gained meanwhile, as it would have without one.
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
    /// `None` is the bare base.
    pub start: Option<String>,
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
}

impl Material {
    /// Unless they are named, those of the settings, and `cream` if the files have pairs for it.
    pub fn stages(&self, settings: &Settings) -> Vec<Stage> {
        let mut stages = settings.train.stages.clone();
        match self {
            Self::Labelled { stages: Some(named), .. } => return named.clone(),
            Self::Labelled { files, .. } if !stages.contains(&Stage::Cream) => {
                let has_pairs = files.iter().flat_map(|file| &file.questions).any(|row| row.rejected.is_some());
                stages.extend(has_pairs.then_some(Stage::Cream));
            }
            _ => {}
        }
        stages
    }
}
