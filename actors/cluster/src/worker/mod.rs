//! The worker's side: it holds a lease, gets the models that it lacks, and takes jobs from the queues. Start at `run`.

pub mod assignment;
pub mod consumer;
mod execution;
mod provisioning;
mod reporting;
mod resident;
pub mod run;
mod scratch;
mod state;
mod upkeep;
