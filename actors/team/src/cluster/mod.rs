//! Connects the actors to a cluster: which messages are jobs, how a coordinator diverts them to workers, and which
//! actors a worker starts. `ragwell_cluster` carries the jobs.

mod diversions;
mod jobs;
mod worker;

pub use diversions::{divert_generator, divert_writer};
pub use worker::work;
