//! The kinds of error that callers act on, and the form in which they cross a socket.

use serde::{Deserialize, Serialize};

use crate::request::MAX_REQUESTS;

/// Why a request got no reply of its own.
#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum Fault {
    #[error("the {0} is busy with {MAX_REQUESTS} requests; try again shortly")]
    Busy(String),
    #[error("it was cancelled")]
    Cancelled,
    #[error("nothing happened for {0} seconds; try again, or raise `timeout_seconds`")]
    Deadline(u64),
    #[error("the {0} crashed ({1}) and is being restarted; try again")]
    Crashed(String, String),
    #[error("the {0} keeps crashing and has been stopped for a minute; try again after that")]
    Stopped(String),
    #[error(
        "the {0} cannot start, since there is too little memory or there are too many processes; stop other programs, \
         or raise the limits of `ulimit -v` and `ulimit -u`"
    )]
    NoThread(String),
    #[error("the {0} has stopped; run the command again")]
    Gone(String),
    #[error("{0}")]
    Cluster(String),
}

/// A request that cannot be met as it stands. Every other error is the program's or the machine's.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

/// A failure that resuming the work would only repeat.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Broken(pub String);

/// Like `anyhow::ensure!`, but the error is [`Invalid`].
#[macro_export]
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        anyhow::ensure!($holds, $crate::Invalid(format!($($message)+)))
    };
}

/// An error on its way to another process: its kind and its text.
#[derive(Serialize, Deserialize)]
pub enum Failure {
    /// The contexts that were added to the fault, innermost first, and the fault.
    Fault(Vec<String>, Fault),
    Broken(String),
    Invalid(String),
    Other(String),
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        if let Some(fault) = error.downcast_ref::<Fault>() {
            let contexts = error.chain().rev().skip(1).map(ToString::to_string).collect();
            return Self::Fault(contexts, fault.clone());
        }
        let text = format!("{error:#}");
        if error.is::<Broken>() {
            Self::Broken(text)
        } else if error.is::<Invalid>() {
            Self::Invalid(text)
        } else {
            Self::Other(text)
        }
    }
}

impl Failure {
    pub fn into_error(self) -> anyhow::Error {
        match self {
            Self::Fault(contexts, fault) => contexts.into_iter().fold(fault.into(), anyhow::Error::context),
            Self::Broken(text) => Broken(text).into(),
            Self::Invalid(text) => Invalid(text).into(),
            Self::Other(text) => anyhow::Error::msg(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_keeps_its_kind_and_its_text_on_the_way() {
        let carried = |error: anyhow::Error| Failure::from(error.context("cannot answer")).into_error();
        let fault = carried(Fault::Cancelled.into());
        assert_eq!(fault.downcast_ref(), Some(&Fault::Cancelled));
        assert_eq!(format!("{fault:#}"), "cannot answer: it was cancelled");
        assert!(carried(Invalid("too long".into()).into()).is::<Invalid>());
        assert!(carried(Broken("no examples".into()).into()).is::<Broken>());
        assert!(!carried(anyhow::anyhow!("the disk is full")).is::<Invalid>());
    }
}
