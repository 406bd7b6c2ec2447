//! The LoRA trainer: a decoder that gives log-probabilities and their gradients, losses over those, and the stages.

pub mod alignment;
pub mod bench;
mod checkpoint;
pub mod decoder;
pub mod dropout;
mod gate_losses;
pub mod learner;
pub mod losses;
pub mod memory;
pub mod mixing;
pub mod optimizer;
pub mod policy;
pub mod rollout;
pub mod shares;
pub mod stages;
pub mod step_loop;
