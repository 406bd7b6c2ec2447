//! The settings that a command runs with, and whether it goes through a daemon.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::administration::Administer;
use super::arguments::{AdapterAction, Command, Options};
use crate::program::{Connection, with_own_parser};
use crate::{Config, Ragwell};

/// Options that cannot be honoured, though each is well formed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongUsage(String);

impl Options {
    pub fn data_dir(&self) -> Result<PathBuf> {
        if let Some(folder) = &self.data_dir {
            return Ok(folder.clone());
        }
        let folder = dirs::data_dir().context("this user has no home folder; give --data-dir")?;
        Ok(folder.join("ragwell"))
    }

    pub fn configure(&self, data_dir: &Path) -> crate::Result<Config> {
        let own_file = data_dir.join("ragwell.toml");
        let loaded = match &self.config {
            Some(name_or_file) => Config::load(name_or_file)?,
            None if own_file.exists() => Config::load(own_file)?,
            None => Config::default(),
        };
        let config = self.changed(loaded)?;
        match self.threads {
            Some(threads) => config.set("threads", threads),
            None => Ok(config),
        }
    }

    /// Applies the options for single settings that decide results.
    fn changed(&self, mut config: Config) -> crate::Result<Config> {
        for (key, value) in &self.set {
            config = config.set(key, value)?;
        }
        if let Some(model) = &self.model {
            config = config.set("model", model)?;
        }
        if let Some(seed) = self.seed {
            config = config.set("seed", seed)?;
        }
        Ok(config)
    }

    /// A daemon cannot take other settings for one command, and ignoring them would give another result than was asked.
    fn agree_with(&self, daemons: &Config, own: &Config) -> Result<()> {
        let mut wanted = self.changed(daemons.clone())?;
        if self.config.is_some() {
            wanted = wanted.set("model", own.model()?)?;
        }
        let keys = wanted.differences(daemons);
        ensure!(
            keys.is_empty(),
            WrongUsage(format!(
                "the daemon on this data folder has another `{}`; leave that option out, or stop the daemon first",
                keys.join("`, `")
            ))
        );
        Ok(())
    }
}

/// Returns the library, and the settings in force.
pub fn open(options: &Options, command: &Command) -> Result<(Ragwell, Config)> {
    let data_dir = options.data_dir()?;
    let own = options.configure(&data_dir)?.for_data_dir(&data_dir)?;
    let connection = if is_about_this_machine(command) { None } else { Connection::open(&data_dir)? };
    let Some(connection) = connection else {
        let ragwell = Ragwell::open(data_dir, &with_own_parser(&own)?)?;
        return Ok((ragwell, own));
    };
    let config = connection.config().clone();
    options.agree_with(&config, &own)?;
    // A daemon may be confined, and unable to touch the file that the command names.
    let ragwell = if moves_an_adapter(command) { Ragwell::open(data_dir, &config)? } else { connection.ragwell()? };
    Ok((ragwell, config))
}

fn is_about_this_machine(command: &Command) -> bool {
    matches!(command, Command::Bench(_) | Command::Doctor { .. } | Command::Administer(Administer::Fetch))
}

fn moves_an_adapter(command: &Command) -> bool {
    matches!(command, Command::Adapters { action: Some(AdapterAction::Export { .. } | AdapterAction::Import { .. }) })
}
