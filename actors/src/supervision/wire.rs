//! Requests between processes, as lines of JSON over a Unix socket. Any number share one connection.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::Result;
use ragwell_task::Invalid;
use ragwell_training::Broken;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Fault, Request};
use crate::Progress;

pub(super) const HEARTBEAT: Duration = Duration::from_secs(1);
/// A host that is silent for this long is frozen.
pub(super) const SILENCE: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    Ask { id: u64, route: String, message: String },
    Cancel(u64),
}

#[derive(Serialize, Deserialize)]
pub(super) enum News {
    Alive,
    Progress(u64, Progress),
    Reply(u64, Result<String, Failure>),
}

/// An error's text, and those of its causes that callers act on.
#[derive(Serialize, Deserialize)]
pub(crate) enum Failure {
    /// With what stands before its text.
    Fault(Vec<String>, Fault),
    Broken(String),
    Invalid(String),
    Other(String),
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        let text = format!("{error:#}");
        match error.downcast_ref::<Fault>() {
            Some(fault) => Self::Fault(error.chain().rev().skip(1).map(ToString::to_string).collect(), fault.clone()),
            None if error.is::<Broken>() => Self::Broken(text),
            None if error.is::<Invalid>() => Self::Invalid(text),
            None => Self::Other(text),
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

pub(super) fn route<M: Request>(actor: &str) -> String {
    format!("{actor} {}", std::any::type_name::<M>())
}

pub(super) fn send(mut socket: &UnixStream, value: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(socket.write_all(&line)?)
}

/// Until the other side hangs up, falls silent or makes no sense.
pub(super) fn receive<T: DeserializeOwned>(socket: &UnixStream) -> impl Iterator<Item = T> {
    BufReader::new(socket).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok())
}
