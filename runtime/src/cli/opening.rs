//! The settings that a command runs with, and whether it goes through a daemon.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use ragwell_actors::supervision::{Call, Link};
use ragwell_actors::{Actors, doorway};

use super::administration::Administer;
use super::arguments::{AdapterAction, Command, Options};
use crate::daemon::{self, Describe, Description};
use crate::{Cancel, Config, Error, Ragwell};

/// The link names this very program even after an upgrade has replaced its file.
pub const PROGRAM: &str = "/proc/self/exe";

impl Options {
    pub fn data_dir(&self) -> Result<PathBuf> {
        let chosen = self.data_dir.clone().or_else(|| Some(dirs::data_dir()?.join("ragwell")));
        chosen.context("this user has no home folder; give --data-dir")
    }

    pub fn configure(&self, data_dir: &Path) -> crate::Result<Config> {
        let chosen = self.config.clone().or(Some(data_dir.join("ragwell.toml")).filter(|file| file.exists()));
        let config = self.changed(chosen.map(Config::load).transpose()?.unwrap_or_default())?;
        self.threads.into_iter().try_fold(config, |config, threads| config.set("threads", threads))
    }

    /// With the single settings that decide results.
    fn changed(&self, config: Config) -> crate::Result<Config> {
        let flags = [("model", self.model.clone()), ("seed", self.seed.map(|seed| seed.to_string()))];
        let flags = flags.into_iter().filter_map(|(key, value)| Some((key.into(), value?)));
        self.set.iter().cloned().chain(flags).try_fold(config, |config, (key, value)| config.set(&key, value))
    }

    /// A daemon cannot take other settings for one command, and ignoring them would give another result than was asked.
    fn agree_with(&self, daemons: &Config, own: &Config) -> crate::Result<()> {
        let mut wanted = self.changed(daemons.clone())?;
        if self.config.is_some() {
            wanted = wanted.set("model", own.settings()?.model)?;
        }
        match wanted.differences(daemons).as_slice() {
            [] => Ok(()),
            keys => Err(Error::config(anyhow!(
                "the daemon on this data folder has another `{}`; leave that option out, or stop the daemon first",
                keys.join("`, `")
            ))),
        }
    }
}

pub fn with_own_parser(config: &Config) -> crate::Result<Config> {
    let config = config.clone();
    if config.settings()?.parsing.program.is_empty() { config.set("parsing.program", PROGRAM) } else { Ok(config) }
}

/// Returns the library, and the settings in force.
pub fn open(options: &Options, command: &Command) -> Result<(Ragwell, Config)> {
    let data_dir = options.data_dir()?;
    let own = options.configure(&data_dir)?;
    let is_about_this_machine =
        matches!(command, Command::Bench(_) | Command::Doctor { .. } | Command::Administer(Administer::Fetch));
    let Some(socket) = (!is_about_this_machine).then(|| doorway::dial(&data_dir)).transpose()?.flatten() else {
        return Ok((Ragwell::open(data_dir, &with_own_parser(&own)?)?, own));
    };
    let (link, (call, _events)) =
        (Link::over(daemon::NAME, socket)?, Call::new(Cancel::default(), std::time::Duration::MAX));
    let Description { version, settings, .. } = link.call(daemon::NAME, &Describe, &call)?;
    ensure!(
        version == ragwell_actors::BUILD,
        "the daemon on this data folder is another build of ragwell, {version}; restart it"
    );
    let config = Config::of(settings);
    options.agree_with(&config, &own)?;
    // A daemon may be confined, and unable to touch the files that these name.
    let ragwell = match command {
        Command::Adapters { action: Some(AdapterAction::Export { .. } | AdapterAction::Import { .. }) } => {
            Ragwell::open(data_dir, &config)?
        }
        _ => Ragwell::around(Actors::over(&link, config.environment(&data_dir)?)?, Some(link)),
    };
    Ok((ragwell, config))
}
