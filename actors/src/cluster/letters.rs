//! What passes between a coordinator and a worker, as MessagePack.

use anyhow::Result;
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Role;
use super::nats::{Bus, Depot};
use crate::generator::Generate;
use crate::retriever::EmbedPassages;
use crate::supervision::{Failure, Request};
use crate::writer::Continue;

/// The folders of parcels, which are also those that a worker keeps them in.
pub const ADAPTERS: &str = "adapters";
pub const WEIGHTS: &str = "weights";
pub const FEATURES: &str = "features";

/// A message that changes nothing where it is handled, so that it may be handled twice.
pub trait Job: Request {
    const ROLE: Role;
    /// It is waited for even after a cancel, so that a run stops between two steps.
    const IS_SEEN_THROUGH: bool = false;
}

impl Job for Generate {
    const ROLE: Role = Role::Generator;
}

impl Job for Continue {
    const ROLE: Role = Role::Writer;
}

impl Job for EmbedPassages {
    const ROLE: Role = Role::Embedder;
}

/// One attempt at a job.
#[derive(Serialize, Deserialize)]
pub struct Letter {
    /// The subject for its news, which no other attempt has.
    pub attempt: String,
    /// The files that it needs.
    pub parcels: Vec<String>,
    pub job: Packet,
}

/// The coordinator replies to each with whether it still wants this worker's result.
#[derive(Serialize, Deserialize)]
pub struct News {
    pub worker: String,
    pub event: Event,
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    /// The first one takes the job.
    Working,
    /// A piece of an answer, after so many bytes of it.
    Text(usize, String),
    Done(Packet),
    Failed(Failure),
    /// The worker is stopping, which is no fault of the job.
    Left,
    /// The coordinator's own note that it refused a worker who has failed at the job.
    TurnedAway,
}

/// A value, in the message itself or, if it is too large for that, in the object store.
#[derive(Clone, Serialize, Deserialize)]
pub enum Packet {
    Inline(Bytes),
    Stored(String),
}

pub fn encode(value: &impl Serialize) -> Result<Bytes> {
    Ok(rmp_serde::to_vec_named(value)?.into())
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    Ok(rmp_serde::from_slice(bytes)?)
}

impl Event {
    /// For one that nobody wants.
    pub fn discard(&self, bus: &Bus) {
        if let Self::Done(packet) = self {
            packet.discard(bus);
        }
    }
}

impl Packet {
    pub fn of(bytes: &Bytes, bus: &Bus) -> Result<Self> {
        if bytes.len() <= bus.chunk_bytes() {
            return Ok(Self::Inline(bytes.clone()));
        }
        let name = format!("packets/{}", bus.unique_subject());
        bus.put(Depot::Parcels, &name, &bytes[..]).map(|()| Self::Stored(name))
    }

    pub fn open(&self, bus: &Bus) -> Result<Bytes> {
        match self {
            Self::Inline(bytes) => Ok(bytes.clone()),
            Self::Stored(name) => bus.get(Depot::Parcels, name)?.into_bytes(),
        }
    }

    pub fn discard(&self, bus: &Bus) {
        if let Self::Stored(name) = self {
            bus.discard(name);
        }
    }
}
