//! The library's one error type.

use ragwell_answering::chat::Overlong;
use ragwell_core::{Fault, Invalid, Missing, NoDocuments};

/// The result of a call to ragwell.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong. Its text names the cause and the remedy.
#[derive(thiserror::Error)]
#[error("{cause:#}")]
pub struct Error {
    kind: ErrorKind,
    parameter: Option<&'static str>,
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
    /// The request cannot be met as it stands.
    InvalidRequest,
    /// An id names nothing.
    NotFound,
    /// There are no documents where the request looks.
    NoDocuments,
    /// A chat's messages do not fit the model's context.
    Overlong,
    /// The daemon is already training.
    AlreadyRunning,
    /// An upload's name clashes with documents in the library.
    Conflict,
    /// The key that the handle acts as may not do this.
    Forbidden,
    /// Anything else.
    Other,
}

impl Error {
    /// What sort of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The parameter that made a request invalid, if the fault lies with a single one.
    pub fn parameter(&self) -> Option<&'static str> {
        self.parameter
    }

    /// An error whose kind is found from its cause.
    pub(crate) fn new(cause: anyhow::Error) -> Self {
        Self { kind: kind_of(&cause), parameter: None, cause: with_remedy(cause) }
    }

    pub(crate) fn config(cause: anyhow::Error) -> Self {
        Self { kind: ErrorKind::Config, parameter: None, cause }
    }

    pub(crate) fn with_message(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, parameter: None, cause: anyhow::Error::msg(message.into()) }
    }

    /// The message is the parameter's name, followed by `complaint`.
    pub(crate) fn in_parameter(name: &'static str, complaint: &str) -> Self {
        let error = Self::with_message(ErrorKind::InvalidRequest, format!("`{name}` {complaint}"));
        Self { parameter: Some(name), ..error }
    }
}

/// Any write may find the disk full, and any step the memory. Only the text of that error is left after another process.
fn with_remedy(cause: anyhow::Error) -> anyhow::Error {
    let text = format!("{cause:#}");
    let is_full = ["No space left on device", "quota exceeded", "disk is full"].iter().any(|sign| text.contains(sign));
    if is_full && !text.contains("make room") {
        cause.context(
            "the disk of the data folder or of the models' cache is full; make room, and run the command again",
        )
    } else if text.contains("Cannot allocate memory") {
        cause.context("there is too little memory; stop other programs, or use `--config edge` or `--config tiny`")
    } else {
        cause
    }
}

fn kind_of(cause: &anyhow::Error) -> ErrorKind {
    if let Some(error) = cause.downcast_ref::<Error>() {
        return error.kind;
    }
    match cause.downcast_ref::<Fault>() {
        Some(Fault::Busy(_)) => ErrorKind::Busy,
        Some(Fault::Cancelled) => ErrorKind::Cancelled,
        Some(Fault::Deadline(_)) => ErrorKind::Deadline,
        Some(Fault::Crashed(..) | Fault::Stopped(_) | Fault::NoThread(_)) => ErrorKind::Restarting,
        Some(Fault::Cluster(_)) => ErrorKind::Cluster,
        _ if cause.is::<Missing>() => ErrorKind::NotFound,
        _ if cause.is::<Overlong>() => ErrorKind::Overlong,
        _ if cause.is::<Invalid>() => ErrorKind::InvalidRequest,
        _ if cause.is::<NoDocuments>() => ErrorKind::NoDocuments,
        _ => ErrorKind::Other,
    }
}

/// A `main` that returns this error prints it with `Debug`.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:?}: {self}", self.kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_s_kind_is_found_under_its_contexts() {
        let kind = |cause: anyhow::Error| Error::new(cause.context("cannot answer")).kind();
        assert_eq!(kind(Fault::Cancelled.into()), ErrorKind::Cancelled);
        assert_eq!(kind(Missing("no such answer".into()).into()), ErrorKind::NotFound);
        assert_eq!(kind(Invalid("too long".into()).into()), ErrorKind::InvalidRequest);
        assert_eq!(kind(NoDocuments::at_all().into()), ErrorKind::NoDocuments);
        assert_eq!(kind(Error::config(anyhow::anyhow!("no such profile")).into()), ErrorKind::Config);
        assert_eq!(kind(anyhow::anyhow!("the disk is full")), ErrorKind::Other);
    }

    #[test]
    fn a_full_disk_is_named_with_its_remedy() {
        let error = Error::new(std::fs::write("/dev/full", "x").unwrap_err().into());
        assert!(error.to_string().contains("is full; make room"), "{error}");
    }
}
