//! Reads sentence-transformers' list of modules and their settings, and refuses what ragwell would compute wrongly.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ragwell_weights::files;
use serde::Deserialize;
use serde_json::Value;

use super::prompts::default_prompt;

pub const MODEL_CONFIG: &str = "config_sentence_transformers.json";
/// The first of these that exists holds the Transformer module's settings.
const TRANSFORMER_CONFIGS: [&str; 3] =
    ["sentence_bert_config.json", "sentence_roberta_config.json", "sentence_distilbert_config.json"];
/// Settings of the Transformer module that change its input or its model.
const UNSUPPORTED_SETTINGS: [&str; 8] = [
    "config_args",
    "config_kwargs",
    "document_length",
    "processing_kwargs",
    "processor_kwargs",
    "query_expansion",
    "query_length",
    "tokenizer_args",
];

/// An entry of `modules.json`.
#[derive(Deserialize)]
pub struct Module {
    #[serde(rename = "type")]
    pub class: String,
    path: String,
}

impl Module {
    /// The class without its package, which differs between versions. Another library's class has no kind.
    pub fn kind(&self) -> Option<&str> {
        self.class.strip_prefix("sentence_transformers.")?.rsplit('.').next()
    }

    pub fn folder(&self, model: &Path) -> Result<PathBuf> {
        files::inside(model, &self.path)
    }

    /// A Dense or Normalize module can also be set to work on the tokens' vectors.
    pub fn ensure_on_pooled_vector(&self, model: &Path) -> Result<()> {
        let config = files::read_optional_json(&self.folder(model)?.join("config.json"))?;
        ensure_usual(&config, "module_input_name", "sentence_embedding")?;
        ensure_usual(&config, "module_output_name", "sentence_embedding")
    }
}

/// The modules that follow the encoder, or `None` if the folder has no `modules.json`.
pub fn after_encoder(folder: &Path) -> Result<Option<Vec<Module>>> {
    let listed = files::read_optional_json(&folder.join("modules.json"))?;
    if listed.is_null() {
        return Ok(None);
    }
    let mut modules: Vec<Module> =
        serde_json::from_value(listed).context("its modules.json is damaged; fetch the model again")?;
    ensure!(!modules.is_empty(), "its modules.json is empty; fetch the model again");
    let first = modules.remove(0);
    ensure!(first.kind() == Some("Transformer"), "its module `{}` is not supported; use another model", first.class);
    ensure!(
        first.path.is_empty(),
        "its encoder is in the subfolder `{}`; save the model again with sentence-transformers, which moves it up",
        first.path
    );
    Ok(Some(modules))
}

/// The settings of an embedder's Transformer module.
pub fn transformer_config(folder: &Path) -> Result<Value> {
    let path = TRANSFORMER_CONFIGS.into_iter().map(|file| folder.join(file)).find(|path| path.exists());
    let Some(path) = path else { return Ok(Value::Null) };
    let config = files::read_json(&path)?;
    for key in UNSUPPORTED_SETTINGS {
        let is_unset = config[key].is_null() || config[key].as_object().is_some_and(|object| object.is_empty());
        ensure!(is_unset, "its setting `{key}` is not supported; use another embedder");
    }
    ensure_usual(&config, "transformer_task", "feature-extraction")?;
    ensure_usual(&config, "module_output_name", "token_embeddings")?;
    ensure_usual(&config["modality_config"]["text"], "method_output_name", "last_hidden_state")?;
    Ok(config)
}

/// A cross-encoder must be scored by its own head, on the two texts alone.
pub fn ensure_plain_cross_encoder(folder: &Path) -> Result<()> {
    let Some(modules) = after_encoder(folder)? else { return Ok(()) };
    if let Some(module) = modules.first() {
        bail!("its module `{}` is not supported in a cross-encoder; use another model", module.class);
    }
    let config = files::read_optional_json(&folder.join(MODEL_CONFIG))?;
    ensure!(default_prompt(&config)?.is_none(), "a cross-encoder's default prompt is not supported; use another model");
    Ok(())
}

pub fn ensure_usual(config: &Value, key: &str, usual: &str) -> Result<()> {
    let value = config[key].as_str().unwrap_or(usual);
    ensure!(value == usual, "its `{key}` is `{value}`, and only `{usual}` is supported; use another embedder");
    Ok(())
}
