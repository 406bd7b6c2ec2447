//! A cross-encoder that scores how well a passage answers a query. It runs in candle, because llama.cpp gives
//! both texts the same segment id.

use anyhow::{Context, Result, ensure};
use candle_nn::{Linear, Module, linear};
use ragwell_weights::device::Device;
use ragwell_weights::hub::{Hub, OnDownload};

use crate::bert::Bert;

pub struct Reranker {
    bert: Bert,
    pooler: Linear,
    classifier: Linear,
}

impl Reranker {
    pub fn load(name: &str, hub: &Hub, device: Device, threads: usize, progress: OnDownload) -> Result<Self> {
        let attempt = || -> Result<Self> {
            let bert = Bert::load(name, hub, device, threads, progress)?;
            let hidden = bert.config.hidden_size;
            let head =
                |outputs, name| linear(hidden, outputs, bert.weights.pp(name)).context("it is not a cross-encoder");
            Ok(Self { pooler: head(hidden, "bert.pooler.dense")?, classifier: head(1, "classifier")?, bert })
        };
        attempt().with_context(|| format!("cannot use the reranker `{name}`"))
    }

    /// The most tokens it reads, query and special tokens included.
    pub fn max_tokens(&self) -> usize {
        self.bert.config.max_position_embeddings
    }

    pub fn count_tokens(&self, query: &str, passage: &str) -> Result<usize> {
        Ok(self.bert.tokenize((query, passage))?.len())
    }

    /// A logit for each passage.
    pub fn score(&self, query: &str, passages: &[String]) -> Result<Vec<f32>> {
        self.bert.map(passages, |passage| {
            let encoding = self.bert.tokenize((query, passage))?;
            let (length, limit) = (encoding.len(), self.max_tokens());
            ensure!(length <= limit, "query and passage take {length} tokens, and the reranker's limit is {limit}");
            let pooled = self.pooler.forward(&self.bert.encode(&encoding)?.narrow(0, 0, 1)?)?.tanh()?;
            Ok(self.classifier.forward(&pooled)?.reshape(())?.to_scalar()?)
        })
    }
}
