//! What a run reports. Reports are stored in this form, so a new field needs a default.

use ragwell_datasets::correctness::OutcomeShares;
use ragwell_datasets::metrics::Scores;
use serde::{Deserialize, Serialize};

use crate::examples::dataset::{Curation, RowCounts};
use crate::stage::Stage;

/// The result of a training run. An adapter that was not promoted is a result, not an error.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct RunReport {
    /// The run's id.
    pub run: String,
    /// The adapter that the run made; `None` if no stage took a step.
    pub adapter: Option<String>,
    /// Whether that adapter now answers.
    pub promoted: bool,
    /// The gate's verdict, in words.
    pub reason: String,
    /// How many held-out questions were right, refused and wrong, which is what the gate goes by; `None` if it asked none.
    #[serde(default)]
    pub outcomes: Option<Outcomes>,
    /// The scores of what was live, on the held-out questions.
    pub before: Scores,
    /// The new adapter's scores, on the same questions.
    pub after: Scores,
    /// The stages, in the order that they ran.
    pub stages: Vec<StageReport>,
    /// What became of the data's rows.
    pub rows: RowCounts,
    /// Where the examples came from, if not from a file.
    pub examples: Option<Curation>,
}

/// The outcomes of two adapters on the same questions.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Outcomes {
    /// Those of what was live.
    pub before: OutcomeShares,
    /// Those of the new adapter.
    pub after: OutcomeShares,
}

/// What one stage did.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct StageReport {
    /// The stage's name.
    pub name: Stage,
    /// Whether the run went on from the stage's result.
    pub kept: bool,
    /// Optimizer steps.
    pub steps: usize,
    /// Prompt and answer tokens trained on.
    pub tokens: usize,
    /// The stage's wall time.
    pub seconds: f64,
    /// The loss before the first update.
    pub first_loss: Option<f64>,
    /// The loss before the last update.
    pub last_loss: Option<f64>,
    /// For `cream`: how alike two versions of the model rank answers, from 0 to 1.
    pub consistency: Option<f64>,
    /// For `dapo`: the mean reward of its samples, from 0 to 1.
    pub mean_reward: Option<f64>,
    /// Why the stage stopped early or was undone, and what else went amiss.
    pub note: Option<String>,
}
