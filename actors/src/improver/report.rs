//! What a run reports.

use ragwell_task::metrics::Scores;
use ragwell_training::step_loop::Summary;
use serde::{Deserialize, Serialize};

use crate::curator::{Curation, RowCounts};
use crate::trainer::Stage;

/// The result of a training run. An adapter that was not promoted is a result, not an error.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunReport {
    /// The run's id.
    pub run: String,
    /// The adapter that it made; `None` if no stage took a step.
    pub adapter: Option<String>,
    /// Whether that adapter now answers.
    pub promoted: bool,
    /// The gate's verdict, in words.
    pub reason: String,
    /// The scores of what was live, on the held-out questions.
    pub before: Scores,
    /// The new adapter's, on the same questions.
    pub after: Scores,
    /// In the order they ran.
    pub stages: Vec<StageReport>,
    /// What became of the data's rows.
    pub rows: RowCounts,
    /// Where they came from, if not from a file.
    pub examples: Option<Curation>,
}

/// What one stage did.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StageReport {
    /// Which stage it was.
    pub name: Stage,
    /// Whether the run went on from its result.
    pub kept: bool,
    /// Optimizer steps.
    pub steps: usize,
    /// Prompt and answer tokens trained on.
    pub tokens: usize,
    /// Its wall time.
    pub seconds: f64,
    /// The loss before the first update.
    pub first_loss: Option<f64>,
    /// The loss before the last update.
    pub last_loss: Option<f64>,
    /// For `cream`: how alike two versions of the model rank answers, from 0 to 1.
    pub consistency: Option<f64>,
    /// For `dapo`: the mean reward of its samples, from 0 to 1.
    pub mean_reward: Option<f64>,
    /// Why it stopped early or was undone, and what else went amiss.
    pub note: Option<String>,
}

impl StageReport {
    pub(super) fn new(name: Stage, summary: Summary) -> Self {
        let Summary { steps, tokens, seconds, first_loss, last_loss, consistency, mean_reward, notes } = summary;
        let note = (!notes.is_empty()).then(|| notes.join("; "));
        Self { name, kept: steps > 0, steps, tokens, seconds, first_loss, last_loss, consistency, mean_reward, note }
    }
}
