//! The offers through which a coordinator says which models it needs, and which files it can send. They expire as
//! leases do.

use anyhow::Result;
use ragwell_weights::manifest::Manifest;
use serde::{Deserialize, Serialize};

use crate::fingerprint::Fingerprint;
use crate::nats::Connection;
use crate::part::Part;

#[derive(Serialize, Deserialize)]
pub struct ModelOffer {
    #[serde(rename = "terms")]
    pub fingerprint: Fingerprint,
    pub manifest: Manifest,
}

impl ModelOffer {
    pub fn publish(&self, part: Part, connection: &Connection) -> Result<()> {
        connection.put_key(&key(part), serde_json::to_vec(self)?.into())
    }

    pub fn withdraw(part: Part, connection: &Connection) -> Result<()> {
        connection.delete_key(&key(part))
    }

    /// The inner error is for an offer that this version cannot read.
    pub fn read(part: Part, connection: &Connection) -> Result<Option<serde_json::Result<Self>>> {
        let json = connection.get_key(&key(part))?;
        Ok(json.map(|json| serde_json::from_slice(&json)))
    }
}

fn key(part: Part) -> String {
    format!("post.{}", part.setting())
}
