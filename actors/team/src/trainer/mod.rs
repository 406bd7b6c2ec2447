//! The Trainer runs one stage at a time, on its own low-priority threads, and holds no model in between.
//! In a cluster the stage and its optimizer stay here, and the workers' Trainers run the model.

mod actor;
mod compute;
mod messages;
mod parts;
mod planning;
mod server;
mod setup;
mod size;
mod spread;
mod stages;
mod step_log;
mod timing;
mod worker;

pub use actor::Trainer;
pub use compute::{Compute, Computed};
pub use messages::{CheckFit, StageResult, TimeSteps, Train};
pub use parts::{TrainerParts, TrainerSettings};
pub use timing::{StepTimer, TimedSteps};
