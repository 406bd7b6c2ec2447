//! The library's one error type.

use ragwell_actors::supervision::Fault;

/// The result of a call to ragwell.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong. Its text names the cause and the remedy.
#[derive(thiserror::Error)]
#[error("{cause:#}")]
pub struct Error {
    kind: ErrorKind,
    cause: anyhow::Error,
}

/// The errors that a program may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A profile or a setting is unknown or out of range.
    Config,
    /// Too many requests are waiting; try again shortly.
    Busy,
    /// The request's [`Cancel`](crate::Cancel) was used.
    Cancelled,
    /// Nothing happened for `timeout_seconds`.
    Deadline,
    /// An actor crashed, and is being restarted; try again.
    Restarting,
    /// A cluster's server or workers cannot be reached, or refuse.
    Cluster,
    /// Anything else.
    Other,
}

impl Error {
    /// What sort of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn is<E: std::error::Error + Send + Sync + 'static>(&self) -> bool {
        self.cause.is::<E>()
    }

    pub(crate) fn config(cause: anyhow::Error) -> Self {
        Self { kind: ErrorKind::Config, cause }
    }

    pub(crate) fn new(cause: anyhow::Error) -> Self {
        let kind = match cause.downcast_ref() {
            Some(Fault::Busy(_)) => ErrorKind::Busy,
            Some(Fault::Cancelled) => ErrorKind::Cancelled,
            Some(Fault::Deadline(_)) => ErrorKind::Deadline,
            Some(Fault::Crashed(..) | Fault::Stopped(_)) => ErrorKind::Restarting,
            Some(Fault::Cluster(_)) => ErrorKind::Cluster,
            _ => ErrorKind::Other,
        };
        Self { kind, cause }
    }
}

/// A `main` that returns this error prints it with `Debug`.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:?}: {self}", self.kind)
    }
}
