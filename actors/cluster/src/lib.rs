//! Runs jobs on other machines, over NATS.
//!
//! The process that has the data folder is the coordinator, and puts jobs on work queues through a [`Cluster`]. A
//! worker ([`work`]) hands each job to one of its own actors, and keeps nothing that could not be sent again.

mod cluster;
mod coordinator;
mod envelope;
mod fingerprint;
mod job;
mod lease;
mod model_setup;
mod nats;
mod offer;
mod part;
mod role;
mod settings;
mod worker;

pub use cluster::{Cluster, Workers};
pub use coordinator::status::{ClusterStatus, SetAsideJob, WorkerStatus};
pub use job::{ADAPTERS, FEATURES, Job, Parcel, Task, WEIGHTS};
pub use model_setup::ModelSetup;
pub use part::Part;
pub use role::Role;
pub use settings::ClusterSettings;
pub use worker::assignment::Assignment;
pub use worker::consumer::Consumer;
pub use worker::run::{WorkerOptions, work};
