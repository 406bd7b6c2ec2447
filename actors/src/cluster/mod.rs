//! The same actors on several machines. Whoever has the data folder is the coordinator, and puts jobs on NATS's work
//! queues. A worker hands each job to its own actor, and keeps nothing that could not be sent again.

mod coordinator;
mod letters;
mod nats;
mod roster;
mod settings;
mod terms;
mod worker;

use serde::{Deserialize, Serialize};

pub(crate) use coordinator::{Cluster, Crew, Errand, Parcel, divert_generator, divert_writer};
pub use coordinator::{ClusterStatus, Inspect, SetAsideJob, WorkerStatus};
pub(crate) use letters::{FEATURES, Job, WEIGHTS};
pub use settings::ClusterSettings;
pub(crate) use terms::Part;
pub use worker::work;

/// An actor that a worker can host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Role {
    Generator,
    Trainer,
    Writer,
    Embedder,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Generator, Self::Trainer, Self::Writer, Self::Embedder];
}

impl std::fmt::Display for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(["generator", "trainer", "writer", "embedder"][*self as usize])
    }
}

impl TryFrom<String> for Role {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|role| role.to_string().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| format!("`{name}` is not a role; use generator, trainer, writer or embedder"))
    }
}
