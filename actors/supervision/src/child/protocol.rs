//! What a child sends to its parent.

use ragwell_call::Progress;
use serde::{Deserialize, Serialize};

/// One line from a child whose worker replies with an `R`.
#[derive(Serialize, Deserialize)]
pub enum Line<R> {
    /// The child's first line, with its program's version.
    Ready(String),
    Progress(Progress),
    Reply(Result<R, String>),
}
