//! SigLIP's side for text.

use std::path::Path;

use anyhow::{Context, Result};
use ragwell_weights::{files, tokenizer};
use tokenizers::{PaddingParams, PaddingStrategy, Tokenizer, TruncationParams};

use super::tower::{Parts, Tower};
use crate::layers::{Dense, word_vectors};

const WORDS: &str = "text_model.embeddings.token_embedding.weight";

pub struct TextSide {
    tokenizer: Tokenizer,
    tower: Tower,
    head: Dense,
}

impl TextSide {
    /// `outputs` is the width of the images' vectors.
    pub fn load(parts: Parts, folder: &Path, outputs: usize) -> Result<Self> {
        let (mut tokenizer, length) = (tokenizer::load_unlimited(folder)?, parts.config.max_position_embeddings);
        let described = files::read_json(&folder.join("tokenizer_config.json"))?;
        let pad_id = described["pad_token"].as_str().and_then(|token| tokenizer.token_to_id(token));
        let pad_id = pad_id.context("its tokenizer_config.json names no pad_token")?;
        // It was trained on padded text with no mask, and its vector is the last position's.
        let padding = PaddingParams { strategy: PaddingStrategy::Fixed(length), pad_id, ..PaddingParams::default() };
        let truncation = TruncationParams { max_length: length, ..TruncationParams::default() };
        tokenizer.with_padding(Some(padding)).with_truncation(Some(truncation)).map_err(anyhow::Error::from_boxed)?;
        tokenizer.set_encode_special_tokens(true);
        let head = parts.dense("head", &[outputs, parts.config.hidden_size])?;
        Ok(Self { tokenizer, head, tower: Tower::load(parts, length, "final_layer_norm")? })
    }

    pub fn embed(&self, text: &str) -> Result<Vec<f32>> {
        let (parts, encoding) =
            (&self.tower.parts, self.tokenizer.encode_fast(text, true).map_err(anyhow::Error::from_boxed)?);
        let (words, width) = (parts.config.vocab_size, parts.config.hidden_size);
        let hidden = self.tower.forward(word_vectors(&parts.checkpoint, WORDS, encoding.get_ids(), [words, width])?);
        let [pooled] = parts.apply([&self.head], &hidden[hidden.len() - width..], width);
        Ok(pooled)
    }
}
