//! Who is there: the leases that workers renew, and the posts in which coordinators say what they need.

use std::collections::BTreeMap;

use anyhow::Result;
use ragwell_weights::manifest::Manifest;
use serde::{Deserialize, Serialize};

use super::nats::Bus;
use super::terms::Terms;
use super::{Part, Role};

const WORKER: &str = "worker.";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub name: String,
    pub roles: Vec<Role>,
    pub device: String,
    /// Whether its trainer lays a step's prompts end to end, as on a GPU, and so wants them in one job.
    pub packs_prompts: bool,
    pub jobs: u64,
    /// Of its last job, if that failed.
    pub problem: Option<String>,
    /// Empty for a worker whose lease this version cannot read.
    pub parts: BTreeMap<Part, (Terms, Phase)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    /// It lacks the model, and no coordinator has offered it.
    Idle,
    /// It waits for these files, by their hashes.
    Wanting(Vec<String>),
    Preparing(String),
    Ready,
}

impl Phase {
    /// In words, if it is on its way to being ready.
    pub fn activity(&self, part: Part) -> Option<String> {
        match self {
            Self::Idle | Self::Ready => None,
            Self::Wanting(files) => Some(format!("waiting for {} of the files of `{}`", files.len(), part.setting())),
            Self::Preparing(activity) => Some(activity.clone()),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Post {
    pub terms: Terms,
    pub manifest: Manifest,
}

fn post_key(part: Part) -> String {
    format!("post.{}", part.setting())
}

impl Lease {
    pub fn objection(&self, part: Part, coordinator: &Terms) -> Option<String> {
        match self.parts.get(&part) {
            Some((terms, _)) => terms.objection(coordinator, part),
            None if self.parts.is_empty() => {
                Some("it is another version of ragwell; install one version on both".into())
            }
            None => Some(format!("its `{}` is not set; give it the coordinator's", part.setting())),
        }
    }
}

impl Bus {
    pub fn renew(&self, lease: &Lease) -> Result<()> {
        self.put_key(&format!("{WORKER}{}", lease.name), serde_json::to_vec(lease)?.into())
    }

    pub fn resign(&self, name: &str) -> Result<()> {
        self.delete_key(&format!("{WORKER}{name}"))
    }

    /// By name.
    pub fn workers(&self) -> Result<Vec<Lease>> {
        let read = |(name, json): (String, bytes::Bytes)| {
            serde_json::from_slice(&json).unwrap_or_else(|_| Lease {
                name,
                roles: Role::ALL.into(),
                ..Lease::default()
            })
        };
        Ok(self.keys_under(WORKER)?.into_iter().map(read).collect())
    }

    pub fn announce(&self, part: Part, post: &Post) -> Result<()> {
        self.put_key(&post_key(part), serde_json::to_vec(post)?.into())
    }

    pub fn withdraw(&self, part: Part) -> Result<()> {
        self.delete_key(&post_key(part))
    }

    /// The inner error is for a post that this version cannot read.
    pub fn post(&self, part: Part) -> Result<Option<serde_json::Result<Post>>> {
        Ok(self.key(&post_key(part))?.map(|json| serde_json::from_slice(&json)))
    }
}
