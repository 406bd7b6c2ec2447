//! What the Retriever owns, and how it is loaded and released.

use anyhow::Result;
use ragwell_answering::settings::Retrieval;
use ragwell_core::{Call, Scope, get_or_load};
use ragwell_inference::{Embedder, Reranker};
use ragwell_search::open_index;
use ragwell_search::retrieve::ScopeCache;
use ragwell_store::{Store, VectorIndex};
use ragwell_supervision::Handle;

use super::cache::SearchCache;
use super::embedder::LazyEmbedder;
use super::image_encoder::LazyImageEncoder;
use super::messages::Search;
use crate::messages::{Load, Release};
use crate::resources::data_dir::DataDir;
use crate::resources::encoders::Encoders;

#[derive(Clone)]
pub struct RetrieverParts {
    pub retrieval: Retrieval,
    pub data: DataDir,
    pub encoders: Encoders,
}

pub struct Retriever {
    pub(super) parts: RetrieverParts,
    pub(super) store: Store,
    /// A second connection, so that keyword search and vector search run at once.
    pub(super) keyword_store: Store,
    pub(super) index: Option<VectorIndex>,
    pub(super) embedder: LazyEmbedder,
    pub(super) reranker: Option<Reranker>,
    pub(super) image_encoder: LazyImageEncoder,
    pub(super) scopes: ScopeCache,
    pub(super) cache: SearchCache,
}

impl Retriever {
    pub fn new(parts: RetrieverParts) -> Result<Self> {
        let store = parts.data.store()?;
        Self::on(parts, store)
    }

    /// A Retriever for the library in `store`, which need not be the data folder's.
    pub fn on(parts: RetrieverParts, store: Store) -> Result<Self> {
        Ok(Self {
            parts,
            keyword_store: store.for_searching()?,
            store,
            index: None,
            embedder: LazyEmbedder::default(),
            reranker: None,
            image_encoder: LazyImageEncoder::default(),
            scopes: ScopeCache::default(),
            cache: SearchCache::default(),
        })
    }

    /// The embedder that the library's vectors came from.
    pub fn embedder(&mut self, call: &Call) -> Result<&Embedder> {
        self.embedder.load(&self.parts.encoders, &self.store, call)
    }
}

impl Handle<Load> for Retriever {
    fn handle(&mut self, _: Load, call: &Call) -> Result<()> {
        self.embedder(call)?;
        get_or_load(&mut self.index, || open_index(&self.store, call))?;
        // The image encoder loads its text model only for its first text.
        self.figures(&Search::new("a picture", 1, Scope::default()), call)?;
        self.load_reranker(call)
    }
}

impl Handle<Release> for Retriever {
    fn handle(&mut self, _: Release, _: &Call) -> Result<()> {
        self.embedder.release();
        self.index = None;
        self.reranker = None;
        self.image_encoder.release();
        Ok(())
    }
}
