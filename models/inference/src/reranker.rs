//! A cross-encoder that scores how well a passage answers a query. It does not run in llama.cpp, which gives both
//! texts the same segment id.

use anyhow::{Context, Result, ensure};
use ragwell_weights::hub::{Hub, OnDownload};

use crate::bert::{Bert, Classifier, EncoderOptions};
use crate::sentence::ensure_plain_cross_encoder;

pub struct Reranker {
    bert: Bert,
    classifier: Classifier,
}

impl Reranker {
    pub fn load(name: &str, hub: &Hub, options: EncoderOptions, progress: OnDownload) -> Result<Self> {
        let attempt = || -> Result<Self> {
            let bert = Bert::load(name, hub, options, progress)?;
            ensure_plain_cross_encoder(&bert.folder)?;
            Ok(Self { classifier: bert.classifier(1)?, bert })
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

    /// A logit for each query and passage.
    pub fn score(&self, pairs: &[(&str, String)]) -> Result<Vec<f32>> {
        self.bert.map(pairs, |(query, passage)| {
            let encoding = self.bert.tokenize((*query, passage.as_str()))?;
            let (length, limit) = (encoding.len(), self.max_tokens());
            ensure!(length <= limit, "query and passage take {length} tokens, and the reranker's limit is {limit}");
            Ok(self.classifier.logits(&self.bert, &encoding)?[0])
        })
    }
}
