//! Replies that are put together from more than one actor's, or from a part of one.

use serde::Serialize;

use crate::{ActorStatus, RunStatus, SetAsideJob, WorkerStatus};

/// A passage or a figure that a search found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// The file's path.
    pub source: String,
    /// The number of the page, slide or sheet, where the format has those.
    pub page: Option<u32>,
    /// The same in words, such as "slide 3" or "sheet Costs".
    pub place: Option<String>,
    /// The day of the file's last change, as YYYY-MM-DD.
    pub date: Option<String>,
    /// The headings above it.
    pub title: String,
    /// The passage, or a figure's caption, which may be empty.
    pub text: String,
    /// A figure's id, for [`Ragwell::figure`](crate::Ragwell::figure).
    pub figure: Option<String>,
    /// On the reranker's scale; higher is better.
    pub score: f32,
}

/// What the program is doing.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// This process's actors, or the daemon's.
    pub actors: Vec<ActorStatus>,
    /// The data folder's unfinished run, in this process or another.
    pub run: Option<RunStatus>,
    /// The URL of the cluster's NATS server, if there is a cluster.
    pub cluster: Option<String>,
    /// Why that server could not be asked.
    pub cluster_error: Option<String>,
    /// The cluster's workers, by name.
    pub workers: Vec<WorkerStatus>,
    /// The latest jobs that they kept failing at, the newest first.
    pub set_aside: Vec<SetAsideJob>,
}
