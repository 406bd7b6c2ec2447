//! A daemon starts in two steps, so that a server can fail on its address before any child process or run begins.

use std::os::unix::net::UnixListener;
use std::path::Path;

use ragwell_core::Cancel;
use ragwell_platform::process::OWN_PROGRAM;
use ragwell_team::daemon_socket::{self, DaemonLock};
use ragwell_team::settings::Serve;
use ragwell_team::wiring::{Actors, Resources};

use super::handle::Daemon;
use super::log::log_note;
use super::{chores, commands};
use crate::api::client::Client;
use crate::{Config, Error, Result};

/// A daemon that holds its data folder, and has not started yet.
pub struct Startup {
    resources: Resources,
    config: Config,
    socket: UnixListener,
    /// Keeps other daemons off the data folder until it is dropped.
    folder_lock: DaemonLock,
}

impl Startup {
    /// Fails if another daemon runs on the data folder.
    pub fn new(data_dir: impl AsRef<Path>, config: &Config) -> Result<Self> {
        let config = &config.for_data_dir(data_dir.as_ref())?;
        let resources = config.resources(data_dir.as_ref(), true)?;
        let (folder_lock, socket) = daemon_socket::open(resources.data.path()).map_err(Error::new)?;
        Ok(Self { resources, config: config.clone(), socket, folder_lock })
    }

    /// The settings under `serve`.
    pub fn settings(&self) -> &Serve {
        &self.resources.settings.serve
    }

    /// Whether the library has any key.
    pub fn has_keys(&self) -> Result<bool> {
        let store = self.resources.data.store().map_err(Error::new)?;
        store.has_keys().map_err(Error::new)
    }

    /// Starts the daemon, and runs `serve` with it. `serve` should return once `stopping` is used; a training run then
    /// gets time to write a checkpoint. The daemon's threads last until the process ends.
    ///
    /// The child processes are this very program, so its `main` must call
    /// [`serve_as_child`](crate::program::serve_as_child).
    pub fn run<T>(self, stopping: &Cancel, serve: impl FnOnce(Daemon) -> T) -> Result<T> {
        let daemon = start(self.resources, &self.config, self.socket, stopping).map_err(Error::new)?;
        let served = serve(daemon.clone());
        daemon.runner.wind_down();
        drop(self.folder_lock);
        Ok(served)
    }
}

fn start(resources: Resources, config: &Config, socket: UnixListener, stopping: &Cancel) -> anyhow::Result<Daemon> {
    let actors = Actors::start_as_daemon(resources, Path::new(OWN_PROGRAM))?;
    let client = Client::new(actors).with_cancel(stopping).with_progress(|progress| log_note(&progress));
    let daemon = Daemon::new(client)?;
    commands::serve(&daemon, config, socket)?;
    daemon.runner.resume()?;
    chores::start(&daemon)?;
    Ok(daemon)
}
