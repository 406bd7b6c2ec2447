//! The leases through which workers say that they are there, and what they can do. A lease expires unless it is
//! renewed.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::fingerprint::Fingerprint;
use crate::nats::Connection;
use crate::part::Part;
use crate::role::Role;

const KEY_PREFIX: &str = "worker.";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub name: String,
    pub roles: Vec<Role>,
    pub device: String,
    /// Whether the worker's trainer lays a step's prompts end to end, as on a GPU, and so wants them in one job.
    pub packs_prompts: bool,
    pub jobs: u64,
    /// The error of the worker's last job, if that failed.
    pub problem: Option<String>,
    /// Is empty for a worker whose lease this version cannot read.
    pub parts: BTreeMap<Part, (Fingerprint, Phase)>,
}

/// How far a worker is with one of its models.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    /// The worker lacks the model, and no coordinator has offered it.
    Idle,
    /// The worker waits for the files with these hashes.
    Wanting(Vec<String>),
    Preparing(String),
    Ready,
}

impl Phase {
    /// What the worker is doing, if it is on its way to being ready.
    pub fn activity(&self, part: Part) -> Option<String> {
        match self {
            Self::Idle | Self::Ready => None,
            Self::Wanting(files) => Some(format!("waiting for {} of the files of `{}`", files.len(), part.setting())),
            Self::Preparing(activity) => Some(activity.clone()),
        }
    }
}

impl Lease {
    /// Why a coordinator with this fingerprint refuses the worker, if it does.
    pub fn mismatch(&self, part: Part, coordinator: &Fingerprint) -> Option<String> {
        if self.parts.is_empty() {
            return Some("it is another version of ragwell; install one version on both".into());
        }
        match self.parts.get(&part) {
            Some((fingerprint, _)) => fingerprint.mismatch(coordinator, part),
            None => Some(format!("its `{}` is not set; give it the coordinator's", part.setting())),
        }
    }

    pub fn renew(&self, connection: &Connection) -> Result<()> {
        connection.put_key(&key(&self.name), serde_json::to_vec(self)?.into())
    }

    pub fn end(worker: &str, connection: &Connection) -> Result<()> {
        connection.delete_key(&key(worker))
    }

    /// Every worker's lease, in the order of their names.
    pub fn all(connection: &Connection) -> Result<Vec<Self>> {
        let mut leases = Vec::new();
        for (name, json) in connection.keys_under(KEY_PREFIX)? {
            let unreadable = |_| Self { name, roles: Role::ALL.into(), ..Self::default() };
            leases.push(serde_json::from_slice::<Self>(&json).unwrap_or_else(unreadable));
        }
        Ok(leases)
    }
}

fn key(worker: &str) -> String {
    format!("{KEY_PREFIX}{worker}")
}
