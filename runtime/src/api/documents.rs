//! Adding, listing and removing documents.

use std::path::PathBuf;

use ragwell_search::{AddReport, Inventory, StoredDocument};
use ragwell_team::ingestor::{Add, EmbedPictures, Reindex, Remove};
use ragwell_team::registry::TakeInventory;

use super::error::Result;
use super::handle::Ragwell;

/// Files for [`Ragwell::add_with`] and [`Ragwell::watch`].
#[derive(Clone, Debug)]
pub struct Addition {
    paths: Vec<PathBuf>,
    collection: Option<String>,
}

impl Addition {
    /// Each file stays in its collection, and a new one joins its folder's.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { paths: paths.into_iter().map(Into::into).collect(), collection: None }
    }

    /// Puts the files into this collection.
    pub fn collection(self, name: impl Into<String>) -> Self {
        Self { collection: Some(name.into()), ..self }
    }
}

impl Ragwell {
    /// Indexes files and folders, or brings them up to date. A file that fails is listed, and the rest go on.
    pub fn add(&self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Result<AddReport> {
        self.add_with(&Addition::new(paths))
    }

    /// Like [`add`](Self::add), with options.
    pub fn add_with(&self, addition: &Addition) -> Result<AddReport> {
        self.scan(addition, false)
    }

    /// `watching` is set for each scan of a watch but the first.
    pub(super) fn scan(&self, addition: &Addition, watching: bool) -> Result<AddReport> {
        let paths = addition.paths.iter().map(|path| self.located(path.clone())).collect();
        let request = Add { paths, collection: addition.collection.clone(), watching, keeping: false };
        self.send(&self.actors().ingestor, request)
    }

    /// Takes files and folders out of the library, and returns the number of documents. The files stay on disk.
    pub fn remove(&self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Result<usize> {
        let paths = paths.into_iter().map(|path| self.located(path.into())).collect();
        self.send(&self.actors().ingestor, Remove(paths))
    }

    /// The documents in the library.
    pub fn documents(&self) -> Result<Vec<StoredDocument>> {
        Ok(self.inventory()?.documents)
    }

    /// The documents, with the files and pages that could not be read. A reader's key gets only the documents.
    pub fn inventory(&self) -> Result<Inventory> {
        let mut inventory = self.send(&self.actors().registry, TakeInventory)?;
        inventory.documents.retain(|document| self.sees(&document.collection));
        if self.reader_name().is_some() {
            inventory.failed.clear();
            inventory.unread.clear();
            inventory.set_aside.clear();
        }
        Ok(inventory)
    }

    /// Embeds the stored text again, after a change of embedder. Returns the number of passages.
    pub fn reindex(&self) -> Result<usize> {
        self.send(&self.actors().ingestor, Reindex)
    }

    /// Lets searches find pictures by what they show, and downloads the image encoder for that if need be. Returns the
    /// number of pictures that were embedded.
    pub fn embed_pictures(&self) -> Result<usize> {
        self.send(&self.actors().ingestor, EmbedPictures)
    }
}
