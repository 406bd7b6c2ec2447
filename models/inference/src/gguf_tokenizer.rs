//! The tokenizer and chat template inside a ready-made GGUF file.

use std::path::Path;

use anyhow::{Context, Result};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;
use llama_cpp_2::token::LlamaToken;
use ragwell_task::Turn;
use ragwell_task::images::Sight;
use ragwell_task::prompt::ChatEncoder;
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
        // A model without such a token reports the id -1, which llama.cpp must not be asked to spell.
        let spell = |token: LlamaToken| match token.0 {
            ..0 => String::new(),
            _ => vocabulary.text(token).unwrap_or_default().to_string_lossy().into_owned(),
        };
        let controls = (0..vocabulary.n_tokens()).map(LlamaToken).filter(|&token| vocabulary.is_control(token));
        let (start, end) = (spell(vocabulary.bos()), spell(vocabulary.eos()));
        let template = ChatTemplate::new(source.to_str()?, &start, &end, controls.map(spell).collect())?;
        Ok(Self { model, template })
    }

    fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.model.vocab().tokenize(text.as_bytes(), false, true).iter().map(|token| token.0 as u32).collect())
    }
}

impl ChatEncoder for GgufTokenizer {
    fn encode_chat(&self, turns: &[Turn], images: &[Sight]) -> Result<Vec<u32>> {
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
