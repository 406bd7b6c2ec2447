//! Sentence embeddings.

use anyhow::{Context, Result, ensure};
use ragwell_task::similarity::TokenVectors;
use ragwell_weights::hub::{Hub, OnDownload};
use ragwell_weights::{files, tensors};

use crate::bert::{Bert, EncoderOptions};

#[derive(Debug, thiserror::Error)]
#[error("the text takes {length} tokens, and the embedder's limit is {limit}; shorten it")]
pub struct TooLong {
    length: usize,
    limit: usize,
}

pub struct Embedder {
    bert: Bert,
    /// Of the weights: vectors from different hashes are never compared.
    pub hash: String,
    /// The most tokens it reads, special ones included.
    pub max_tokens: usize,
    pools_first_token: bool,
    /// What queries and passages start with.
    prefixes: [&'static str; 2],
}

impl Embedder {
    pub fn load(name: &str, hub: &Hub, options: EncoderOptions, progress: OnDownload) -> Result<Self> {
        let attempt = || -> Result<Self> {
            let bert = Bert::load(name, hub, options, progress)?;
            let described = |file| files::read_optional_json(&bert.folder.join(file));
            let trained_length = described("sentence_bert_config.json")?["max_seq_length"].as_u64().unwrap_or(u64::MAX);
            // The E5 family was trained with these prefixes, and its files do not say so.
            let family = bert.folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let is_e5 = family.split(['-', '_']).any(|part| part == "e5");
            Ok(Self {
                hash: files::content_hash(&tensors::shard_paths(&bert.folder)?, &hub.cache)?,
                max_tokens: bert.config.max_position_embeddings.min(trained_length as usize),
                pools_first_token: described("1_Pooling/config.json")?["pooling_mode_cls_token"] == true,
                prefixes: if is_e5 { ["query: ", "passage: "] } else { ["", ""] },
                bert,
            })
        };
        attempt().with_context(|| format!("cannot use the embedder `{name}`"))
    }

    pub fn dimensions(&self) -> usize {
        self.bert.config.hidden_size
    }

    /// The tokens that `text` takes as a passage, special ones included.
    pub fn count_tokens(&self, text: &str) -> Result<usize> {
        Ok(self.bert.tokenize(format!("{}{text}", self.prefixes[1]))?.len())
    }

    pub fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        Ok(self.embed(self.prefixes[0], &[query.into()])?.remove(0))
    }

    pub fn embed_passages(&self, passages: &[String]) -> Result<Vec<Vec<f32>>> {
        self.embed(self.prefixes[1], passages)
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

    /// Unit vectors.
    fn embed(&self, prefix: &str, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        self.bert.map(texts, |text| {
            let encoding = self.bert.tokenize(format!("{prefix}{text}"))?;
            let (length, limit) = (encoding.len(), self.max_tokens);
            ensure!(length <= limit, TooLong { length, limit });
            let hidden = self.bert.encode(&encoding, length)?;
            let pooled = if self.pools_first_token { hidden.get(0)? } else { hidden.mean(0)? };
            Ok(pooled.broadcast_div(&pooled.sqr()?.sum_all()?.sqrt()?)?.to_vec1()?)
        })
    }
}
