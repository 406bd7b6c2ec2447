//! The tokenizer and chat template inside a ready-made GGUF file.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::token_type::LlamaTokenAttr;
use ragwell_core::Turn;
use ragwell_core::images::PromptImage;
use ragwell_core::prompt::ChatEncoder;
use ragwell_weights::chat::ChatTemplate;

use crate::llama;

pub struct GgufTokenizer {
    model: LlamaModel,
    template: ChatTemplate,
}

impl GgufTokenizer {
    pub fn load(path: &Path) -> Result<Self> {
        let model = llama::load_model(path, &LlamaModelParams::default().with_vocab_only(true))?;
        let source =
            model.chat_template(None).context("the file has no chat template; use an instruction-tuned model")?;
        let vocabulary = model.vocab();
        let spell = |token: LlamaToken| vocabulary.text(token).unwrap_or_default().to_string_lossy().into_owned();
        let unknown = model.meta_val_str("tokenizer.ggml.unknown_token_id").ok().and_then(|id| id.parse().ok());
        let named = [
            ("bos_token", vocabulary.bos()),
            ("eos_token", vocabulary.eos()),
            ("pad_token", vocabulary.pad()),
            ("sep_token", vocabulary.sep()),
            ("mask_token", vocabulary.mask()),
            ("unk_token", LlamaToken(unknown.unwrap_or(-1))),
        ];
        let mut special_tokens = BTreeMap::new();
        for (name, token) in named {
            // A model without such a token reports the id -1, which llama.cpp must not be asked to spell.
            if (0..vocabulary.n_tokens()).contains(&token.0) {
                special_tokens.insert(name.to_string(), spell(token));
            }
        }
        // llama.cpp finds tokens of these kinds by their spelling anywhere in a text, before it splits the rest.
        let kinds = LlamaTokenAttr::Control | LlamaTokenAttr::UserDefined | LlamaTokenAttr::Unknown;
        let controls =
            (0..vocabulary.n_tokens()).map(LlamaToken).filter(|&token| vocabulary.attr(token).intersects(kinds));
        let template = ChatTemplate::new(source.to_str()?, &special_tokens, controls.map(spell).collect())?;
        Ok(Self { model, template })
    }

    fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.model.vocab().tokenize(text.as_bytes(), false, true).iter().map(|token| token.0 as u32).collect())
    }
}

impl ChatEncoder for GgufTokenizer {
    fn encode_chat(&self, turns: &[Turn], images: &[PromptImage]) -> Result<Vec<u32>> {
        let mut ids = self.template.encode_chat(turns, images, |text| self.tokenize(text))?;
        let vocabulary = self.model.vocab();
        // Some files leave the start token to the tokenizer, and others write it in the template.
        if vocabulary.should_add_bos() && ids.first() != Some(&(vocabulary.bos().0 as u32)) {
            ids.insert(0, vocabulary.bos().0 as u32);
        }
        Ok(ids)
    }

    fn encode_text(&self, text: &str) -> Result<Vec<u32>> {
        self.template.encode_text(text, |text| self.tokenize(text))
    }
}
