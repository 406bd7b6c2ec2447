//! What a caller hears while it waits.

use serde::{Deserialize, Serialize};

/// News from a request that is still running.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Progress {
    /// The next piece of an answer, in whole characters.
    Text(String),
    /// A model's file is being fetched.
    #[non_exhaustive]
    Download {
        /// The model and the file.
        name: String,
        /// Bytes so far.
        done: u64,
        /// Bytes in all, or 0 if that is not known.
        total: u64,
    },
    /// Files or questions are being worked through.
    #[non_exhaustive]
    Count {
        /// What is being done, in words for a person.
        task: String,
        /// Items so far.
        done: usize,
        /// Items in all.
        total: usize,
    },
    /// A training stage has moved on.
    #[non_exhaustive]
    Step {
        /// The stage's name.
        stage: String,
        /// Steps so far.
        step: usize,
        /// The last step's loss.
        loss: Option<f64>,
        /// The share of the stage that is done, from 0 to 1.
        done: f64,
        /// An estimate for the stage.
        seconds_left: f64,
    },
    /// Something that a person should know.
    Note(String),
}

impl Progress {
    #[doc(hidden)]
    pub fn count(task: &str, done: usize, total: usize) -> Self {
        Self::Count { task: task.into(), done, total }
    }
}
