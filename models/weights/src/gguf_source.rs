//! The GGUF file that a model's name stands for: a path, a file on the hub, or a model that Ollama has pulled.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};

use crate::hub::{Hub, OnDownload};
use crate::ollama_store;

pub enum GgufSource<'a> {
    Path(&'a Path),
    /// The repository may end in `@revision`.
    Hub {
        repository: &'a str,
        file: &'a str,
    },
    Ollama(&'a str),
}

impl<'a> GgufSource<'a> {
    /// `None` if the name stands for a folder, here or on the hub.
    pub fn of(name: &'a str) -> Option<Self> {
        let path = Path::new(name);
        if path.is_dir() {
            return None;
        }
        if let Some(model) = name.strip_prefix(ollama_store::PREFIX) {
            return Some(Self::Ollama(model));
        }
        if name.to_lowercase().ends_with(".gguf") {
            return Some(Self::on_the_hub(name).unwrap_or(Self::Path(path)));
        }
        // A hub name has a slash and no tag.
        let may_be_ollamas = name.contains(':') || !name.contains('/');
        (may_be_ollamas && ollama_store::weights(name).is_ok()).then_some(Self::Ollama(name))
    }

    /// A mistyped path that starts in a folder of this machine is not sent to the hub.
    fn on_the_hub(name: &'a str) -> Option<Self> {
        let Component::Normal(owner) = Path::new(name).components().next()? else { return None };
        let (second_slash, _) = name.match_indices('/').nth(1).filter(|_| !Path::new(owner).exists())?;
        Some(Self::Hub { repository: &name[..second_slash], file: &name[second_slash + 1..] })
    }

    /// `None` unless the file is on the disk.
    pub fn at_hand(&self, hub: &Hub) -> Option<PathBuf> {
        let path = match self {
            Self::Path(path) => path.to_path_buf(),
            Self::Hub { repository, file } => hub.place_of_file(repository, file).ok()?,
            Self::Ollama(model) => ollama_store::weights(model).ok()?,
        };
        path.is_file().then_some(path)
    }

    pub fn fetch(&self, hub: &Hub, progress: OnDownload) -> Result<PathBuf> {
        match self {
            Self::Path(path) => {
                ensure!(path.is_file(), "there is no such file");
                Ok(path.into())
            }
            Self::Hub { repository, file } => hub.file(repository, file, progress),
            Self::Ollama(model) => ollama_store::weights(model),
        }
    }
}
