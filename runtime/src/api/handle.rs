//! `Ragwell` itself: opening it, and the clones that listen, cancel or act as a key.

use std::path::PathBuf;
use std::sync::Arc;

use ragwell_core::{Cancel, Progress, Request, Scope};
use ragwell_search::scope::is_name;
use ragwell_supervision::{Address, Handle, Link};
use ragwell_team::clerk::{Key, Role};
use ragwell_team::wiring::Actors;

use super::client::Client;
use super::error::{Error, Result};
use crate::settings::Config;

/// A library of documents with its adapters. Clones share the actors, which stop when the last one is dropped.
/// Models are downloaded and loaded when they are first needed.
#[derive(Clone)]
pub struct Ragwell {
    pub(super) client: Client,
    /// The link to the daemon that holds the actors, if they are not in this process.
    pub(super) daemon: Option<Arc<Link>>,
    key: Option<Key>,
}

impl Ragwell {
    /// Opens the data folder, and creates it if it is new.
    pub fn open(data_dir: impl Into<PathBuf>, config: &Config) -> Result<Self> {
        let data_dir = data_dir.into();
        let resources = config.for_data_dir(&data_dir)?.resources(&data_dir, false)?;
        let actors = Actors::start(resources).map_err(Error::new)?;
        Ok(Self::around(Client::new(actors), None))
    }

    pub(crate) fn around(client: Client, daemon: Option<Arc<Link>>) -> Self {
        Self { client, daemon, key: None }
    }

    /// A clone whose calls tell `listener` how they are going, on the calling thread. Answers stream through it.
    pub fn with_progress(&self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { client: self.client.with_progress(listener), ..self.clone() }
    }

    /// A clone whose calls stop when `cancel` is used.
    pub fn with_cancel(&self, cancel: &Cancel) -> Self {
        Self { client: self.client.with_cancel(cancel), ..self.clone() }
    }

    /// A clone that acts for the holder of `key`. Its answers are recorded under the key's name, and its answers,
    /// searches, figures, history and lists of documents and collections hold only what the key may see.
    ///
    /// The clone does not refuse a reader the methods that change the library. A server checks the key's role itself.
    pub fn acting_as(&self, key: &Key) -> Self {
        Self { key: Some(key.clone()), ..self.clone() }
    }

    pub(super) fn actors(&self) -> &Actors {
        &self.client.actors
    }

    pub(super) fn send<M: Request, W: Handle<M>>(&self, actor: &Address<W>, message: M) -> Result<M::Reply> {
        self.client.send(actor, message)
    }

    pub(super) fn key_name(&self) -> Option<String> {
        self.key.as_ref().map(|key| key.name.clone())
    }

    /// The key's name, if the key is a reader's.
    pub(super) fn reader_name(&self) -> Option<String> {
        self.key.as_ref().filter(|key| key.role == Role::Reader).map(|key| key.name.clone())
    }

    pub(super) fn sees(&self, collection: &str) -> bool {
        self.allowed_collections().is_none_or(|names| names.iter().any(|name| name == collection))
    }

    /// The scope that was asked for, narrowed to the key's collections.
    pub(super) fn scope(&self, asked: &Scope) -> Scope {
        Scope {
            source: asked.source.clone().map(|path| if is_name(&path) { path } else { self.located(path) }),
            among: asked.among.clone(),
            collection: asked.collection.clone(),
            allowed: self.allowed_collections().cloned(),
        }
    }

    /// Makes a path absolute for a daemon, which has another working folder.
    pub(super) fn located(&self, path: PathBuf) -> PathBuf {
        if self.daemon.is_none() {
            return path;
        }
        std::path::absolute(&path).unwrap_or(path)
    }

    /// `None` is every collection.
    fn allowed_collections(&self) -> Option<&Vec<String>> {
        self.key.as_ref()?.collections.as_ref()
    }
}

impl std::fmt::Debug for Ragwell {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Ragwell").finish_non_exhaustive()
    }
}
