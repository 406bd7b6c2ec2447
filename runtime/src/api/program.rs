//! The other parts that a program can play: a child process, and a cluster's worker.

use std::path::Path;

use anyhow::anyhow;
use ragwell_cluster::Role;
use ragwell_core::Cancel;
use ragwell_platform::process::OWN_PROGRAM;

use super::error::{Error, Result};
use crate::settings::Config;

/// If ragwell started this process to hold actors, serves the parent until it hangs up. Otherwise returns `None` at once.
/// A program that runs a daemon, or uses [`with_own_parser`], calls this at the start of `main`.
pub fn serve_as_child() -> Option<Result<()>> {
    let served = ragwell_team::serve_as_child()?;
    Some(served.map_err(Error::new))
}

/// The settings with this very program as `parsing.program`, unless they name one. Files are then read in a child
/// process, which contains a parser that hangs or exhausts memory.
pub fn with_own_parser(config: &Config) -> Result<Config> {
    if config.settings()?.parsing.program.is_empty() {
        config.clone().set("parsing.program", OWN_PROGRAM)
    } else {
        Ok(config.clone())
    }
}

/// Does a coordinator's jobs until `stopping` is used. No roles means all of them. `on_joining` is told the worker's
/// name and the cluster's URL. Nothing is written to the data folder.
pub fn work(
    data_dir: impl AsRef<Path>,
    config: &Config,
    roles: &[Role],
    stopping: &Cancel,
    on_joining: impl FnOnce(&str, &str),
) -> Result<()> {
    let resources = config.for_this_machine()?.resources(data_dir.as_ref(), false)?;
    let url = resources.settings.cluster.url.clone();
    if url.is_empty() {
        return Err(Error::config(anyhow!(
            "a worker needs a NATS server; give --set cluster.url=nats://HOST:4222, or the coordinator's settings file"
        )));
    }
    let roles = if roles.is_empty() { Role::ALL.as_slice() } else { roles };
    ragwell_team::cluster::work(resources, roles, stopping, |name: &str| on_joining(name, &url)).map_err(Error::new)
}
