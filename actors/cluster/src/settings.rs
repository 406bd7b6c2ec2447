//! The `[cluster]` settings.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_nats::ServerAddr;
use serde::{Deserialize, Serialize};

use crate::role::Role;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClusterSettings {
    pub url: String,
    pub name: String,
    pub roles: Vec<Role>,
    pub user: String,
    pub password_file: String,
    pub tls_ca: String,
    pub tls_certificate: String,
    pub tls_key: String,
    pub lease_seconds: u64,
    pub wait_seconds: u64,
}

impl ClusterSettings {
    /// Fails on the first value that cannot be used.
    pub fn check(&self) -> Result<()> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        ensure!(
            (1..=64).contains(&self.name.len()) && self.name.chars().all(is_plain),
            "`cluster.name` is `{}`, and must be up to 64 letters, digits, - and _",
            self.name
        );
        ensure!(
            self.tls_certificate.is_empty() == self.tls_key.is_empty(),
            "`cluster.tls_certificate` and `cluster.tls_key` go together; set both or neither"
        );
        ensure!(
            self.user.is_empty() || !self.password_file.is_empty(),
            "`cluster.user` needs a password; name a file that holds it in `cluster.password_file`"
        );
        if !self.url.is_empty() {
            self.address()?;
        }
        Ok(())
    }

    pub(crate) fn address(&self) -> Result<ServerAddr> {
        // The URL is shown in `status` and in errors, so it must hold no secret.
        ensure!(
            !self.url.contains('@'),
            "`cluster.url` holds credentials; give them in `cluster.user` and `cluster.password_file`"
        );
        let address = self.url.parse::<ServerAddr>().ok().filter(is_usable);
        address.with_context(|| {
            format!("`cluster.url` is `{}`, and must be like nats://host:4222 or tls://host:4222", self.url)
        })
    }

    /// A worker or a coordinator that is silent for this long counts as gone.
    pub(crate) fn lease(&self) -> Duration {
        Duration::from_secs(self.lease_seconds)
    }

    /// The time between two signs of life.
    pub(crate) fn heartbeat(&self) -> Duration {
        (self.lease() / 4).min(Duration::from_secs(1))
    }

    /// How long a server or a worker that has gone is waited for.
    pub(crate) fn wait(&self) -> Duration {
        Duration::from_secs(self.wait_seconds)
    }
}

fn is_usable(address: &ServerAddr) -> bool {
    let url = address.clone().into_inner();
    let has_host = url.host_str().is_some_and(|host| !host.is_empty());
    has_host && ["nats", "tls"].contains(&address.scheme())
}
