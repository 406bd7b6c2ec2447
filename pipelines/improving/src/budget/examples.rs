//! The time for making examples.

use ragwell_core::Modality;

use super::schedule::Schedule;
use super::time::Time;
use crate::stage::Stage;

/// Questions without a label take at most this share of the tokens that there is time to train on.
const UNLABELLED_SHARE: f64 = 0.2;
/// What sampling for a question without a label and training on it cost, in tokens of plain training.
pub const UNLABELLED_TOKENS: usize = 1000;

/// Turning labelled rows into examples takes at most this share of the budget.
const CURATION_SHARE: f64 = 0.2;
/// The share for labelled rows whose images must be encoded.
const ENCODING_SHARE: f64 = 0.45;
/// Ranking the passages of the `context` stage's examples beforehand takes this share of that stage's time.
pub(super) const CHOOSING_SHARE: f64 = 0.25;

/// A run on the figures writes questions until this share of its budget is spent.
const FIGURE_WRITING_SHARE: f64 = 0.5;
/// A run on the figures has this share of its budget for turning the questions into examples.
const FIGURE_ASSEMBLY_SHARE: f64 = 0.15;
/// A run on the text gives this share of its time for writing and training to questions about figures.
const FIGURES_BESIDE_TEXT_SHARE: f64 = 0.15;

/// The seconds for turning labelled rows into examples.
pub fn curating_seconds(budget: f64, modality: Modality) -> f64 {
    budget * if modality == Modality::Image { ENCODING_SHARE } else { CURATION_SHARE }
}

/// The seconds for finding what the context gate would choose from, for labelled rows.
pub fn choosing_seconds(budget: f64, schedule: &Schedule) -> f64 {
    CHOOSING_SHARE * schedule.share_of(Stage::Context) * budget
}

/// The most questions without a label that a run takes, if it has time to train on `tokens`.
pub fn unlabelled_questions(tokens: usize, cream_prompts: usize) -> usize {
    let affordable = ((UNLABELLED_SHARE * tokens as f64) as usize).div_ceil(UNLABELLED_TOKENS);
    affordable.min(cream_prompts)
}

pub fn figure_writing_seconds(time: Time) -> f64 {
    FIGURE_WRITING_SHARE * time.budget - time.spent
}

pub fn figure_assembly_seconds(budget: f64) -> f64 {
    FIGURE_ASSEMBLY_SHARE * budget
}

pub fn figures_beside_text_seconds(writing_and_training_seconds: f64) -> f64 {
    FIGURES_BESIDE_TEXT_SHARE * writing_and_training_seconds
}
