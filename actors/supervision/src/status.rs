//! The state of an actor, as its supervisor reports it.

use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const RUNNING: &str = "running";
pub const RESTARTING: &str = "restarting";
pub const FAILED: &str = "failed";

/// How one actor is doing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ActorStatus {
    /// The actor's name.
    pub name: String,
    /// `running`, `restarting` or `failed`.
    #[schemars(extend("enum" = ["running", "restarting", "failed"]))]
    pub state: String,
    /// How often the actor has been restarted since the program started.
    pub restarts: usize,
}

pub type SharedStatus = Arc<Mutex<ActorStatus>>;

impl ActorStatus {
    pub(crate) fn running(name: &str) -> Self {
        Self { name: name.into(), state: RUNNING.into(), restarts: 0 }
    }

    /// Counts a crash, which leaves the actor in `state`.
    pub(crate) fn count_crash(&mut self, state: &str) {
        self.restarts += 1;
        self.state = state.into();
    }
}
