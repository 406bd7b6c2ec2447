//! The tokenizer of a model folder.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use ragwell_task::Turn;
use ragwell_task::images::Sight;
use ragwell_task::prompt::ChatEncoder;
use serde_json::Value;
use tokenizers::Tokenizer;

use crate::chat::ChatTemplate;
use crate::files;

/// Loads `tokenizer.json` without the truncation and padding that it may ask for.
pub fn load_unlimited(folder: &Path) -> Result<Tokenizer> {
    let path = folder.join("tokenizer.json");
    let mut tokenizer =
        Tokenizer::from_file(&path).map_err(|error| anyhow!("cannot read {}: {error}", path.display()))?;
    tokenizer.with_padding(None).with_truncation(None).map_err(anyhow::Error::from_boxed)?;
    Ok(tokenizer)
}

/// What `tokenizer_config.json` says about conversations.
pub(crate) struct ChatConfig {
    pub template: String,
    pub start_token: Option<String>,
    pub end_token: String,
}

impl ChatConfig {
    pub fn read(folder: &Path) -> Result<Self> {
        let config = files::read_json(&folder.join("tokenizer_config.json"))?;
        let token = |key: &str| config[key].as_str().or(config[key]["content"].as_str()).map(String::from);
        let separate = folder.join("chat_template.jinja");
        let template = match &config["chat_template"] {
            _ if separate.exists() => Some(std::fs::read_to_string(separate)?),
            Value::Array(named) => named
                .iter()
                .find(|one| one["name"] == "default")
                .and_then(|one| one["template"].as_str())
                .map(String::from),
            single => single.as_str().map(String::from),
        };
        Ok(Self {
            template: template.context("it has no chat template; use the instruction-tuned version of the model")?,
            start_token: token("bos_token"),
            end_token: token("eos_token").context("tokenizer_config.json has no `eos_token`")?,
        })
    }
}

pub struct ChatTokenizer {
    tokenizer: Tokenizer,
    template: ChatTemplate,
    end: u32,
    before_answer: &'static str,
}

impl ChatTokenizer {
    pub fn load(folder: &Path) -> Result<Self> {
        let (tokenizer, config) = (load_unlimited(folder)?, ChatConfig::read(folder)?);
        let mut controls: Vec<String> =
            tokenizer.get_added_tokens_decoder().into_values().map(|token| token.content).collect();
        controls.retain(|control| !control.trim().is_empty());
        controls.sort();
        let start_token = config.start_token.unwrap_or_default();
        let template = ChatTemplate::new(&config.template, &start_token, &config.end_token, controls)?;
        Ok(Self {
            end: tokenizer.token_to_id(&config.end_token).context("its `eos_token` is not in its vocabulary")?,
            before_answer: if template.spaces_replies() { " " } else { "" },
            template,
            tokenizer,
        })
    }

    /// The token that ends the assistant's turn.
    pub fn end_token(&self) -> u32 {
        self.end
    }

    /// An answer as the model should write it: the text, then the end token.
    pub fn encode_answer(&self, answer: &str) -> Result<Vec<u32>> {
        Ok([self.encode_text(&format!("{}{answer}", self.before_answer))?, vec![self.end]].concat())
    }

    /// Leaves control tokens out.
    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        self.tokenizer.decode(ids, true).map_err(anyhow::Error::from_boxed)
    }

    /// Each token's text, by its id. A control token has none.
    pub fn token_texts(&self) -> Result<Vec<String>> {
        (0..self.tokenizer.get_vocab_size(true) as u32).map(|id| self.decode(&[id])).collect()
    }

    pub(crate) fn render(&self, turns: &[Turn]) -> Result<String> {
        self.template.render(turns)
    }

    fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false).map_err(anyhow::Error::from_boxed)?.get_ids().to_vec())
    }
}

impl ChatEncoder for ChatTokenizer {
    fn encode_chat(&self, turns: &[Turn], images: &[Sight]) -> Result<Vec<u32>> {
        self.template.encode_chat(turns, images, |text| self.tokenize(text))
    }

    fn encode_text(&self, text: &str) -> Result<Vec<u32>> {
        self.template.encode_text(text, |text| self.tokenize(text))
    }
}
