//! Requests between processes, as lines of JSON over a Unix socket. Any number of them share one connection.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::Result;
use ragwell_call::{Failure, Progress, Request};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A host with nothing to send says this often that it is alive.
pub const HEARTBEAT: Duration = Duration::from_secs(1);
/// A host that is silent for this long is frozen.
pub const MAX_SILENCE: Duration = Duration::from_secs(30);

/// A reply as JSON, or the error that took its place.
pub type Reply = Result<String, Failure>;

/// A line from a link to a host. The link gives each request an id.
#[derive(Serialize, Deserialize)]
pub enum ToHost {
    Ask { id: u64, route: String, message: String },
    Cancel(u64),
}

/// A line from a host to a link, with the id of the request that it concerns.
#[derive(Serialize, Deserialize)]
pub enum FromHost {
    Alive,
    Progress(u64, Progress),
    Reply(u64, Reply),
}

/// The key under which a host finds the handler of `M` for this actor.
pub fn route<M: Request>(actor: &str) -> String {
    format!("{actor} {}", std::any::type_name::<M>())
}

pub fn send(mut socket: &UnixStream, value: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(socket.write_all(&line)?)
}

/// Yields values until the other side hangs up, falls silent or sends a line that cannot be parsed.
pub fn receive<T: DeserializeOwned>(socket: &UnixStream) -> impl Iterator<Item = T> {
    BufReader::new(socket).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok())
}
