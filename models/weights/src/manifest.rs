//! A model's files by their contents, so that two machines can compare theirs, and one can send them to the other.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::gguf_source::GgufSource;
use crate::hub::{Hub, layout};
use crate::{files, random};

const MODEL_FILE: &str = "model.gguf";
const PROJECTOR_FILE: &str = "projector.gguf";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// An embedder's family is known by this name.
    folder: String,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub hash: String,
    /// On the machine that listed it.
    #[serde(skip)]
    pub path: PathBuf,
}

impl Manifest {
    /// `None` if the model `name` is not on this machine. `projector` goes with a GGUF file, and may be empty.
    pub fn at_hand(name: &str, projector: &str, hub: &Hub) -> Result<Option<Self>> {
        let gguf = GgufSource::of(name);
        let folder = match name.strip_prefix(random::PREFIX) {
            Some(shape) => Some(random::place(&random::config(shape)?, &hub.cache)),
            None if let Some(source) = &gguf => source.at_hand(hub),
            None => hub.place(name).ok().filter(|place| place.has_weights()).map(|place| place.folder),
        };
        let Some(folder) = folder.filter(|folder| folder.exists()) else { return Ok(None) };
        let named: Vec<(String, PathBuf)> = if gguf.is_some() {
            vec![(MODEL_FILE.into(), folder.clone()), (PROJECTOR_FILE.into(), projector.into())]
        } else {
            layout::file_names(&folder)?.into_iter().map(|file| (file.clone(), folder.join(file))).collect()
        };
        let entry = |(name, path): (String, PathBuf)| {
            Ok(Entry { name, hash: files::content_hash(std::slice::from_ref(&path), &hub.cache)?, path })
        };
        let entries = named.into_iter().filter(|(_, path)| path.is_file()).map(entry).collect::<Result<_>>()?;
        Ok(Some(Self { folder: folder.file_name().unwrap_or_default().to_string_lossy().into(), entries }))
    }

    pub fn hash(&self) -> String {
        ragwell_core::digest(String::from_iter(self.entries.iter().map(|one| format!("{} {}\n", one.name, one.hash))))
    }

    /// The same, with the paths that its files get when they are received.
    pub fn placed_in(mut self, cache: &Path) -> Result<(Self, Received)> {
        let folder = files::inside(&cache.join("received").join(&self.hash()[..24]), &format!("of-{}", self.folder))?;
        for entry in &mut self.entries {
            entry.path = files::inside(&folder, &entry.name)?;
        }
        let path_of = |name: &str| self.entries.iter().find(|one| one.name == name).map(|one| one.path.clone());
        let received = Received { model: path_of(MODEL_FILE).unwrap_or(folder), projector: path_of(PROJECTOR_FILE) };
        Ok((self, received))
    }
}

/// What the settings name in place of the sender's model.
pub struct Received {
    pub model: PathBuf,
    pub projector: Option<PathBuf>,
}

impl Entry {
    /// The file appears only whole and with the right contents. An error from `tick` stops it.
    pub fn receive(&self, reader: impl Read, tick: impl Fn() -> Result<()>) -> Result<()> {
        self.path.parent().into_iter().for_each(files::sweep);
        files::write_whole(&self.path, |file| {
            let hash = files::hash_stream(reader, |block| tick().and_then(|()| Ok(file.write_all(block)?)))?;
            ensure!(ragwell_core::digest(hash) == self.hash, "it was changed or damaged on its way");
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_received_model_has_the_sender_s_hash_and_no_other_contents_or_place() {
        let folder = tempfile::tempdir().unwrap();
        let (hub, file) = (Hub::from_environment(folder.path().into()), folder.path().join("chat.gguf"));
        let at_hand = |path: &Path| Manifest::at_hand(path.to_str().unwrap(), "", &hub).unwrap();
        assert!(at_hand(&file).is_none());
        std::fs::write(&file, "weights").unwrap();
        let mut sent = at_hand(&file).unwrap();

        let (placed, received) = sent.clone().placed_in(folder.path()).unwrap();
        assert!(placed.entries[0].receive(&b"others"[..], || Ok(())).is_err() && !received.model.exists());
        placed.entries[0].receive(&b"weights"[..], || Ok(())).unwrap();
        assert_eq!(at_hand(&received.model).unwrap().hash(), sent.hash());

        sent.entries[0].name = "../../chat.gguf".into();
        assert!(sent.placed_in(folder.path()).is_err());
    }
}
