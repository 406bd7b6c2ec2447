//! Holds the embedder that the library's vectors came from.

use anyhow::Result;
use ragwell_core::{Call, get_or_load};
use ragwell_inference::Embedder;
use ragwell_store::{EmbedderId, Store};

use crate::resources::encoders::Encoders;

#[derive(Default)]
pub struct LazyEmbedder {
    model: Option<Embedder>,
    has_been_used: bool,
}

impl LazyEmbedder {
    /// The library's embedder must be the one in the settings, except while a reindex runs, or after one has run under
    /// this Retriever.
    pub fn load(&mut self, encoders: &Encoders, store: &Store, call: &Call) -> Result<&Embedder> {
        let stored = store.embedder()?;
        let is_stored = |embedder: &Embedder| stored.as_ref().is_none_or(|(_, hash)| *hash == embedder.hash);
        self.model.take_if(|embedder| !is_stored(embedder));
        let has_been_used = self.has_been_used;
        let embedder = get_or_load(&mut self.model, || {
            let mut embedder = encoders.load_embedder(call)?;
            if let Some((stored_name, _)) = &stored
                && !is_stored(&embedder)
                && (has_been_used || store.is_reindexing()?)
            {
                embedder = encoders.load_embedder_named(stored_name, call)?;
            }
            store.check_embedder(EmbedderId { name: &encoders.embedder, hash: &embedder.hash })?;
            Ok(embedder)
        })?;
        self.has_been_used = true;
        Ok(embedder)
    }

    pub fn release(&mut self) {
        self.model = None;
    }
}
