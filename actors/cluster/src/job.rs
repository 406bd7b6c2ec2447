//! What a coordinator asks of workers: a job, and the files that it needs.

use anyhow::Result;
use bytes::Bytes;
use ragwell_core::Request;

use crate::role::Role;

/// The folder of the parcels that are adapters' files. A worker keeps each parcel in the folder that its name gives.
pub const ADAPTERS: &str = "adapters";
/// The folder of the parcels that hold an adapter's values during training.
pub const WEIGHTS: &str = "weights";
/// The folder of the parcels that hold images' vectors.
pub const FEATURES: &str = "features";

/// A message that changes nothing where it is handled, so that it may be handled twice.
pub trait Job: Request {
    const ROLE: Role;
    /// Whether the job is waited for even after a cancel, so that a run stops between two steps.
    const IS_SEEN_THROUGH: bool = false;
}

/// A job with the files that it needs.
pub struct Task<'a, J> {
    pub job: J,
    pub parcels: Vec<Parcel<'a>>,
}

impl<J> Task<'_, J> {
    /// A task with no parcels.
    pub fn new(job: J) -> Self {
        Self { job, parcels: Vec::new() }
    }
}

/// A file that a job needs. Its name holds a hash, so that the name never changes its meaning.
pub struct Parcel<'a> {
    pub name: String,
    /// Is called only if the object store lacks the parcel.
    pub contents: Box<dyn Fn() -> Result<Bytes> + 'a>,
}
