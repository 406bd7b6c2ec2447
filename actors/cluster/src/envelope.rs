//! The messages between a coordinator and a worker, as MessagePack.

use anyhow::Result;
use bytes::Bytes;
use ragwell_core::Failure;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::nats::{Bucket, Connection};

/// One attempt at a job, as it lies on a queue.
#[derive(Serialize, Deserialize)]
pub struct Envelope {
    /// The subject for the attempt's updates, which no other attempt has.
    pub attempt: String,
    /// The names of the files that the job needs.
    pub parcels: Vec<String>,
    pub job: Payload,
}

/// What a worker says of an attempt. The coordinator replies with whether it still wants this worker's result.
#[derive(Serialize, Deserialize)]
pub struct Update {
    pub worker: String,
    pub event: Event,
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    /// A heartbeat. The first one claims the job.
    Working,
    /// A piece of an answer, with the number of bytes before it.
    Text(usize, String),
    Done(Payload),
    Failed(Failure),
    /// The worker is stopping, which is no fault of the job.
    Left,
    /// The coordinator's own note that it refused a worker that has already failed at the job.
    TurnedAway,
}

impl Event {
    /// Deletes the stored reply of an event that nobody wants.
    pub fn discard(&self, connection: &Connection) {
        if let Self::Done(payload) = self {
            payload.discard(connection);
        }
    }
}

/// A value, in the message itself or, if it is too large for that, in the object store.
#[derive(Clone, Serialize, Deserialize)]
pub enum Payload {
    Inline(Bytes),
    Stored(String),
}

impl Payload {
    pub fn new(bytes: &Bytes, connection: &Connection) -> Result<Self> {
        if bytes.len() <= connection.chunk_bytes() {
            return Ok(Self::Inline(bytes.clone()));
        }
        let name = format!("packets/{}", connection.unique_subject());
        connection.put_object(Bucket::Parcels, &name, &bytes[..])?;
        Ok(Self::Stored(name))
    }

    pub fn read(&self, connection: &Connection) -> Result<Bytes> {
        match self {
            Self::Inline(bytes) => Ok(bytes.clone()),
            Self::Stored(name) => connection.get_object(Bucket::Parcels, name)?.into_bytes(),
        }
    }

    pub fn discard(&self, connection: &Connection) {
        if let Self::Stored(name) = self {
            connection.discard_parcel(name);
        }
    }
}

pub fn encode(value: &impl Serialize) -> Result<Bytes> {
    Ok(rmp_serde::to_vec_named(value)?.into())
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    Ok(rmp_serde::from_slice(bytes)?)
}
