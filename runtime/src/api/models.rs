//! The embedder and the reranker on their own, and downloading every model.

use std::path::PathBuf;

use ragwell_core::Passage;
use ragwell_team::retriever::{Embed, Relevance};
use schemars::JsonSchema;
use serde::Serialize;

use super::error::{Error, Result};
use super::handle::Ragwell;

/// The texts in one message. Other requests get their turn between two messages.
const BATCH: usize = 16;

/// The embedder's vectors for some texts.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Embeddings {
    /// A vector for each text, in the texts' order.
    pub vectors: Vec<Vec<f32>>,
    /// The tokens of all the texts.
    pub tokens: usize,
}

/// The models that [`Ragwell::fetch`] has made ready.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Fetched {
    /// The models' names.
    pub models: Vec<String>,
    /// The folder that holds them.
    pub cache: PathBuf,
}

impl Ragwell {
    /// The name of the model that [`embed`](Self::embed) uses.
    pub fn embedder_name(&self) -> &str {
        &self.client.settings().embedder
    }

    /// The name of the model that [`rerank`](Self::rerank) uses.
    pub fn reranker_name(&self) -> &str {
        &self.client.settings().reranker
    }

    /// Embeds texts with the library's embedder.
    pub fn embed(&self, texts: &[String]) -> Result<Embeddings> {
        let mut embeddings = Embeddings::default();
        for batch in texts.chunks(BATCH) {
            let (vectors, tokens) = self.send(&self.actors().bulk_retriever, Embed(batch.to_vec()))?;
            embeddings.vectors.extend(vectors);
            embeddings.tokens += tokens;
        }
        Ok(embeddings)
    }

    /// Returns the log-odds that each text bears on the query, in the texts' order.
    pub fn rerank(&self, query: &str, texts: &[String]) -> Result<Vec<f32>> {
        let pair = |text: &String| (query.to_owned(), Passage { text: text.clone(), ..Passage::default() });
        let mut log_odds = Vec::new();
        for batch in texts.chunks(BATCH) {
            let pairs = batch.iter().map(pair).collect();
            log_odds.extend(self.send(&self.actors().bulk_retriever, Relevance(pairs))?);
        }
        Ok(log_odds)
    }

    /// Downloads and converts every model that the settings name, for use without a network. The models for images are
    /// fetched only for a library with pictures.
    pub fn fetch(&self) -> Result<Fetched> {
        let call = self.client.direct_call();
        let (models, cache) = ragwell_team::fetch::fetch(&self.actors().resources, &call).map_err(Error::new)?;
        Ok(Fetched { models, cache })
    }
}
