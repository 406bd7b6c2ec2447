//! Going through the daemon that runs on a data folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::ensure;
use ragwell_core::{Call, Request};
use ragwell_supervision::{ActorStatus, Link};
use ragwell_team::wiring::Actors;
use ragwell_team::{BUILD, daemon_socket};
use serde::{Deserialize, Serialize};

use super::client::Client;
use super::error::{Error, Result};
use super::handle::Ragwell;
use crate::settings::Config;

/// The name under which a daemon answers [`Describe`].
pub const DAEMON: &str = "daemon";

/// Asks for what a command needs to know of the daemon that it goes through.
#[derive(Serialize, Deserialize)]
pub struct Describe;

#[derive(Serialize, Deserialize)]
pub struct Description {
    pub version: String,
    pub settings: toml::Table,
    pub actors: Vec<ActorStatus>,
}

impl Request for Describe {
    type Reply = Description;
}

/// A connection to the daemon that runs on a data folder.
pub struct Connection {
    link: Arc<Link>,
    data_dir: PathBuf,
    config: Config,
}

impl Connection {
    /// Returns `None` if no daemon runs on the folder, and fails if the daemon is another build of ragwell.
    pub fn open(data_dir: impl AsRef<Path>) -> Result<Option<Self>> {
        Self::dial(data_dir.as_ref()).map_err(Error::new)
    }

    /// The daemon's settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// A handle whose calls go to the daemon's actors, so that no model is loaded twice. It serves what the command line
    /// asks of a daemon; what only the HTTP API offers, and exporting or importing an adapter, need [`Ragwell::open`].
    pub fn ragwell(&self) -> Result<Ragwell> {
        let resources = self.config.resources(&self.data_dir, false)?;
        let actors = Actors::over(&self.link, resources).map_err(Error::new)?;
        Ok(Ragwell::around(Client::new(actors), Some(self.link.clone())))
    }

    fn dial(data_dir: &Path) -> anyhow::Result<Option<Self>> {
        let Some(socket) = daemon_socket::dial(data_dir)? else { return Ok(None) };
        let link = Link::over(DAEMON, socket)?;
        let Description { version, settings, .. } = link.call(DAEMON, &Describe, &Call::detached())?;
        ensure!(version == BUILD, "the daemon on this data folder is another build of ragwell, {version}; restart it");
        Ok(Some(Self { link, data_dir: data_dir.into(), config: Config::from_values(settings) }))
    }
}

impl Ragwell {
    /// Fails if this handle goes through a daemon, and the daemon has stopped.
    pub fn check_connection(&self) -> Result<()> {
        match &self.daemon {
            Some(link) => link.check().map_err(Error::new),
            None => Ok(()),
        }
    }
}
