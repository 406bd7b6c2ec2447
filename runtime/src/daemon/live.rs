//! The progress of the run that the daemon is training.

use ragwell_core::Progress;
use schemars::JsonSchema;
use serde::Serialize;

const MAX_NOTES: usize = 20;

/// The progress of the run in hand, which is live before it is listed.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
#[schemars(rename = "Live")]
pub struct LiveRun {
    /// A stage's name, or what else is being done, in words for a person.
    pub task: String,
    /// The share of the task that is done, from 0 to 1.
    #[schemars(range(min = 0, max = 1))]
    pub done: Option<f64>,
    /// The stage's steps so far.
    pub step: Option<usize>,
    /// The last step's loss.
    pub loss: Option<f64>,
    /// An estimate of the time that the stage still takes.
    pub seconds_left: Option<f64>,
    /// The latest things that a person should know, oldest first.
    pub notes: Vec<String>,
}

impl LiveRun {
    pub(super) fn starting() -> Self {
        Self { task: "starting".into(), ..Self::default() }
    }

    pub(super) fn update(&mut self, progress: &Progress) {
        match progress {
            Progress::Note(note) => {
                self.notes.push(note.clone());
                if self.notes.len() > MAX_NOTES {
                    self.notes.remove(0);
                }
            }
            Progress::Download { name, done, total, .. } => {
                self.set_task(format!("downloading {name}"), share(*done as f64, *total as f64));
            }
            Progress::Count { task, done, total, .. } => {
                self.set_task(task.clone(), share(*done as f64, *total as f64));
            }
            Progress::Step { stage, step, loss, done, seconds_left, .. } => {
                self.set_task(stage.clone(), Some(*done));
                self.step = Some(*step);
                self.loss = *loss;
                self.seconds_left = Some(*seconds_left);
            }
            _ => {}
        }
    }

    /// Keeps only the notes of what went before.
    fn set_task(&mut self, task: String, done: Option<f64>) {
        let notes = std::mem::take(&mut self.notes);
        *self = Self { task, done, notes, ..Self::default() };
    }
}

fn share(done: f64, total: f64) -> Option<f64> {
    if total > 0.0 { Some(done / total) } else { None }
}
