//! The Parser, the encoders and the data folder, as the traits that ingest calls.

use std::sync::Arc;

use anyhow::Result;
use ragwell_cluster::Cluster;
use ragwell_core::Call;
use ragwell_documents::{Document, Picture};
use ragwell_inference::{Embedder, ImageEncoder};
use ragwell_search::ingest::{self, Parse};
use ragwell_store::{Chunk, EmbedderId, Store};
use ragwell_supervision::Address;

use crate::embedding::embed_all;
use crate::parser::Parser;
use crate::resources::data_dir::DataDir;
use crate::resources::encoders::Encoders;
use crate::resources::features;
use crate::{retirement, run_cleanup};

#[derive(Clone)]
pub struct IngestorParts {
    pub settings: ingest::Settings,
    pub data: DataDir,
    pub encoders: Encoders,
    pub cluster: Arc<Cluster>,
    pub parser: Address<Parser>,
}

impl ingest::Parser for IngestorParts {
    fn parse(&self, request: Parse, call: &Call) -> Result<Result<Document, String>> {
        self.parser.call(request, call)
    }
}

impl ingest::Models for IngestorParts {
    fn load_embedder(&self, call: &Call) -> Result<Box<dyn ingest::Embedder>> {
        let model = self.encoders.load_embedder(call)?;
        Ok(Box::new(LoadedEmbedder { name: self.encoders.embedder.clone(), model, cluster: self.cluster.clone() }))
    }

    fn image_encoder_name(&self) -> Option<&str> {
        self.encoders.image_encoder.as_deref()
    }

    fn lacks_image_encoder(&self) -> bool {
        self.image_encoder_name().is_some_and(|name| self.encoders.hub.needs_download(name))
    }

    fn load_image_encoder(&self, call: &Call) -> Result<Option<Box<dyn ingest::ImageEncoder>>> {
        let Some(model) = self.encoders.load_image_encoder(call)? else { return Ok(None) };
        Ok(Some(Box::new(LoadedImageEncoder(model))))
    }
}

impl ingest::Cleanup for IngestorParts {
    fn sweep_features(&self, store: &Store) -> Result<()> {
        features::sweep(&self.data, store)
    }

    fn clear_run(&self, store: &Store, call: &Call) -> Result<()> {
        run_cleanup::clear_run(&self.data, store, call)
    }

    fn noting_changes(&self, store: &Store, call: &Call, erase: &dyn Fn() -> Result<()>) -> Result<()> {
        retirement::noting_changes(store, call, erase)
    }
}

/// Counts tokens in this process, and embeds on the cluster's workers if there are any.
struct LoadedEmbedder {
    name: String,
    model: Embedder,
    cluster: Arc<Cluster>,
}

impl ingest::Embedder for LoadedEmbedder {
    fn id(&self) -> EmbedderId<'_> {
        EmbedderId { name: &self.name, hash: &self.model.hash }
    }

    fn max_tokens(&self) -> usize {
        self.model.max_tokens
    }

    fn count_tokens(&self, text: &str) -> Result<usize> {
        self.model.count_tokens(text)
    }

    fn embed(&self, chunks: &[&Chunk], call: &Call, tick: &dyn Fn() -> Result<()>) -> Result<Vec<Vec<f32>>> {
        embed_all(&self.cluster, &self.model, chunks, call, tick)
    }
}

struct LoadedImageEncoder(ImageEncoder);

impl ingest::ImageEncoder for LoadedImageEncoder {
    fn hash(&self) -> &str {
        &self.0.hash
    }

    fn embed(&mut self, picture: &Picture) -> Result<Vec<f32>> {
        self.0.embed_image(&picture.pixels()?)
    }
}
