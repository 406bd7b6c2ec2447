//! What a run saves after each stage. Within a stage, the trainer's checkpoint takes over.

use serde::{Deserialize, Serialize};

use crate::report::StageReport;

/// Paused runs are stored in this form, so a new field needs a default.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Saved {
    pub stages: Vec<StageReport>,
    /// The adapter of the last stage that was kept.
    pub candidate: Option<String>,
    /// Every stage's adapter.
    pub made: Vec<String>,
}

impl Saved {
    pub fn parse(json: Option<&str>) -> serde_json::Result<Self> {
        match json {
            Some(json) => serde_json::from_str(json),
            None => Ok(Self::default()),
        }
    }
}

/// The adapters that a run's stages made, from its saved state. It is for a run that is given up, so a damaged state is
/// no error.
pub fn adapters_made(state_json: Option<&str>) -> Vec<String> {
    Saved::parse(state_json).map(|saved| saved.made).unwrap_or_default()
}
