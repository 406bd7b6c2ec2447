//! Sentence embeddings.

use anyhow::{Context, Result, ensure};
use ragwell_core::TokenVectors;
use ragwell_weights::hub::{Hub, OnDownload};
use ragwell_weights::{files, tensors};
use tokenizers::Encoding;

use crate::bert::{Bert, EncoderOptions};
use crate::sentence::Pipeline;

#[derive(Debug, thiserror::Error)]
#[error("the text takes {length} tokens, and the embedder's limit is {limit}; shorten it")]
pub struct TooLong {
    length: usize,
    limit: usize,
}

pub struct Embedder {
    bert: Bert,
    pipeline: Pipeline,
    /// Of what decides a passage's vector: vectors from different hashes are never compared.
    pub hash: String,
    /// The most tokens it reads, special ones included.
    pub max_tokens: usize,
}

impl Embedder {
    pub fn load(name: &str, hub: &Hub, options: EncoderOptions, progress: OnDownload) -> Result<Self> {
        let attempt = || -> Result<Self> {
            let bert = Bert::load(name, hub, options, progress)?;
            let pipeline = Pipeline::load(&bert, &hub.cache)?;
            let mut hash = files::content_hash(&tensors::shard_paths(&bert.folder)?, &hub.cache)?;
            // In a library, the hash of the weights alone stands for the vectors of the plain pipeline.
            let fingerprint = pipeline.fingerprint();
            if fingerprint != Pipeline::plain(&bert)?.fingerprint() {
                hash = ragwell_core::digest(format!("{hash} {fingerprint}"));
            }
            Ok(Self { hash, max_tokens: pipeline.max_tokens, pipeline, bert })
        };
        attempt().with_context(|| format!("cannot use the embedder `{name}`"))
    }

    pub fn dimensions(&self) -> usize {
        self.pipeline.dimensions
    }

    /// The tokens that `text` takes as a passage, special ones included.
    pub fn count_tokens(&self, text: &str) -> Result<usize> {
        Ok(self.tokenize(&self.pipeline.prompts.passage, text)?.len())
    }

    /// The tokens that `text` takes as a query, special ones included.
    pub fn count_query_tokens(&self, text: &str) -> Result<usize> {
        Ok(self.tokenize(&self.pipeline.prompts.query, text)?.len())
    }

    pub fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        Ok(self.embed_queries(&[query.into()])?.remove(0))
    }

    pub fn embed_queries(&self, queries: &[String]) -> Result<Vec<Vec<f32>>> {
        self.embed(&self.pipeline.prompts.query, queries)
    }

    pub fn embed_passages(&self, passages: &[String]) -> Result<Vec<Vec<f32>>> {
        self.embed(&self.pipeline.prompts.passage, passages)
    }

    /// From the last layer, for BERTScore, which like its reference reads a long text's opening only.
    pub fn token_vectors(&self, texts: &[String]) -> Result<Vec<TokenVectors>> {
        self.bert.map(texts, |text| {
            let (encoding, mut found) = (self.bert.opening(text.trim())?, TokenVectors::default());
            let hidden = self.bert.encode(&encoding, encoding.len())?;
            let vectors = hidden.broadcast_div(&hidden.sqr()?.sum_keepdim(1)?.sqrt()?)?.to_vec2()?;
            for (vector, &is_special) in vectors.into_iter().zip(encoding.get_special_tokens_mask()) {
                if is_special == 1 { &mut found.special } else { &mut found.words }.push(vector);
            }
            Ok(found)
        })
    }

    fn tokenize(&self, prompt: &str, text: &str) -> Result<Encoding> {
        self.bert.tokenize(self.pipeline.input(prompt, text))
    }

    /// Unit vectors.
    fn embed(&self, prompt: &str, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let skipped = self.pipeline.skipped_tokens(&self.bert, prompt)?;
        self.bert.map(texts, |text| {
            let encoding = self.tokenize(prompt, text)?;
            let length = encoding.len();
            ensure!(length <= self.max_tokens, TooLong { length, limit: self.max_tokens });
            self.pipeline.vector(&self.bert.encode(&encoding, length)?, skipped)
        })
    }
}
