//! Finds a model's folder, downloading it from the Hugging Face hub the first time.

mod client;
mod download;
pub(crate) mod layout;
mod progress;
pub(crate) mod revisions;
mod source;
mod top_up;
mod transfer;
mod verify;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;
use url::Url;

use self::download::Download;
use self::layout::{CONFIG, State};
use self::revisions::HubName;
use self::source::Source;
use crate::files;

const DEFAULT_STALL_TIMEOUT: Duration = Duration::from_secs(60);
const HUB_HOSTS: [&str; 3] = ["huggingface.co", "www.huggingface.co", "hf.co"];

/// Told a file's name, the bytes so far and the total, also while nothing arrives. An error from it stops the download.
pub type OnDownload<'a> = &'a dyn Fn(&str, u64, u64) -> Result<()>;

#[derive(Clone, Debug)]
pub struct Hub {
    pub cache: PathBuf,
    pub endpoint: String,
    pub token: Option<String>,
    pub offline: bool,
    /// A request fails when no byte arrives for this long. A whole download has no time limit.
    pub stall_timeout: Duration,
    /// How often a failed request is repeated. The count starts again whenever the file has grown.
    pub retries: u32,
    /// The pause before the first retry. Each later pause is twice as long.
    pub backoff: Duration,
}

impl Hub {
    /// Reads the variables that the hub's own clients read.
    pub fn from_environment(cache: PathBuf) -> Self {
        let is_on = |value: String| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str());
        Self {
            cache,
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            token: variable("HF_TOKEN"),
            offline: variable("HF_HUB_OFFLINE").is_some_and(is_on),
            stall_timeout: stall_timeout(variable("HF_HUB_DOWNLOAD_TIMEOUT").as_deref()),
            retries: 4,
            backoff: Duration::from_secs(1),
        }
    }

    /// The `config.json` of `name`, which is a path or a hub name. Nothing else is fetched.
    pub fn config(&self, name: &str, progress: OnDownload) -> Result<Value> {
        let folder = self.place(name)?.folder;
        let may_download = !self.offline && !Path::new(name).is_dir();
        if may_download && !layout::has_config(&folder)? {
            let _lock = layout::lock(&folder, name, progress)?;
            // Another process may have fetched it while this one waited.
            if !layout::has_config(&folder)? {
                let source = Source::resolve(self, name, progress)?;
                Download::new(self, source, &folder, progress)?.config()?;
            }
        }
        files::read_json(&folder.join(CONFIG))
    }

    /// The folder of `name`. `accept` sees `config.json` before anything else is fetched.
    pub fn folder(&self, name: &str, accept: impl Fn(&Value) -> Result<()>, progress: OnDownload) -> Result<PathBuf> {
        let place = self.place(name)?;
        let folder = place.folder;
        if place.state == State::Incomplete {
            let _lock = layout::lock(&folder, name, progress)?;
            // Another process may have finished it while this one waited.
            if State::of(&folder) == State::Incomplete {
                let source = Source::resolve(self, name, progress)?;
                let mut download = Download::new(self, source, &folder, progress)?;
                download.config()?;
                accept(&files::read_json(&folder.join(CONFIG))?)?;
                download.remaining_files()?;
                return Ok(folder);
            }
        }
        accept(&self.config(name, progress)?)?;
        if place.state == State::Outdated && !self.offline {
            top_up::if_due(self, name, &folder, progress)?;
        }
        Ok(folder)
    }

    /// One file of a repository, such as a GGUF file.
    pub(crate) fn file(&self, repository: &str, file: &str, progress: OnDownload) -> Result<PathBuf> {
        let path = self.place_of_file(repository, file)?;
        if path.is_file() {
            return Ok(path);
        }
        ensure!(
            !self.offline,
            "it is not downloaded and HF_HUB_OFFLINE is set; unset that, or name a file on the disk"
        );
        ensure!(!file.contains("-00001-of-"), "it is one part of a split file; name a GGUF file in one piece");
        let folder = self.folder_of_files(repository)?;
        let _lock = layout::lock(&folder, repository, progress)?;
        Download::new(self, Source::as_named(repository)?, &folder, progress)?.required(file)?;
        Ok(path)
    }

    pub(crate) fn place_of_file(&self, repository: &str, file: &str) -> Result<PathBuf> {
        files::inside(&self.folder_of_files(repository)?, file)
    }

    /// It is not the model's own folder, whose files all go to a cluster's workers.
    fn folder_of_files(&self, repository: &str) -> Result<PathBuf> {
        Ok(HubName::parse(repository)?.folder(&self.cache.join("gguf")))
    }

    /// Whether `name` is a hub name whose weights are not in the cache.
    pub fn needs_download(&self, name: &str) -> bool {
        let is_incomplete = |name: HubName| State::of(&name.folder(&self.cache)) == State::Incomplete;
        !Path::new(name).is_dir() && HubName::parse(name).is_ok_and(is_incomplete)
    }

    pub(crate) fn place(&self, name: &str) -> Result<Place> {
        if Path::new(name).is_dir() {
            return Ok(Place { folder: name.into(), state: State::Complete });
        }
        let folder = HubName::parse(name)?.folder(&self.cache);
        let place = Place { state: State::of(&folder), folder };
        ensure!(
            place.has_weights() || !self.offline,
            "it is not downloaded and HF_HUB_OFFLINE is set; unset that, or name a folder"
        );
        Ok(place)
    }

    fn is_mirror(&self) -> bool {
        let Ok(endpoint) = Url::parse(&self.endpoint) else { return true };
        !HUB_HOSTS.contains(&endpoint.host_str().unwrap_or_default())
    }
}

/// Where a model is or will be, and how much of it is there.
pub(crate) struct Place {
    pub folder: PathBuf,
    state: State,
}

impl Place {
    pub fn has_weights(&self) -> bool {
        self.state != State::Incomplete
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_string()).filter(|value| !value.is_empty())
}

fn stall_timeout(setting: Option<&str>) -> Duration {
    let Some(setting) = setting else { return DEFAULT_STALL_TIMEOUT };
    match setting.parse::<f64>() {
        // Sockets refuse a timeout of zero, and a huge one overflows the clock.
        Ok(seconds) if seconds > 0.0 => Duration::from_secs_f64(seconds.clamp(0.001, 86_400.0)),
        _ => {
            tracing::warn!("HF_HUB_DOWNLOAD_TIMEOUT is `{setting}` and is ignored; set it to a number of seconds");
            DEFAULT_STALL_TIMEOUT
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_timeout_is_any_positive_number_of_seconds() {
        assert_eq!(stall_timeout(Some("2.5")), Duration::from_millis(2500));
        assert_eq!(stall_timeout(Some("1e300")), Duration::from_secs(86_400));
        for setting in [None, Some("0"), Some("-1"), Some("NaN"), Some("soon")] {
            assert_eq!(stall_timeout(setting), DEFAULT_STALL_TIMEOUT);
        }
    }

    #[test]
    fn the_hub_itself_is_no_mirror_however_its_address_is_written() {
        let at = |endpoint: &str| Hub { endpoint: endpoint.into(), ..Hub::from_environment(PathBuf::new()) };
        for endpoint in ["https://huggingface.co", "https://HuggingFace.co:443/", "https://hf.co"] {
            assert!(!at(endpoint).is_mirror(), "{endpoint}");
        }
        for endpoint in ["https://huggingface.co.example", "https://mirror.example/huggingface.co"] {
            assert!(at(endpoint).is_mirror(), "{endpoint}");
        }
    }
}
