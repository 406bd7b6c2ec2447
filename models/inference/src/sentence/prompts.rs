//! The text that an embedder expects before a query and before a passage.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;

#[derive(Default)]
pub struct Prompts {
    pub query: String,
    pub passage: String,
}

impl Prompts {
    /// The E5 family was trained with prompts that its files do not mention, so it is known by its folder's name.
    pub fn implied_by(folder: &Path) -> Self {
        let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if name.split(['-', '_']).any(|part| part == "e5") {
            return Self { query: "query: ".into(), passage: "passage: ".into() };
        }
        Self::default()
    }

    /// From `config_sentence_transformers.json`, if it has any. The default prompt serves a model that does not tell
    /// queries from passages.
    pub fn from_config(config: &Value) -> Result<Option<Self>> {
        let query = named(config, "query");
        let passage = ["document", "passage", "corpus"].into_iter().find_map(|name| named(config, name));
        if query.is_some() || passage.is_some() {
            let query = query.unwrap_or_default().into();
            let passage = passage.unwrap_or_default().into();
            return Ok(Some(Self { query, passage }));
        }
        Ok(default_prompt(config)?.map(|prompt| Self { query: prompt.into(), passage: prompt.into() }))
    }
}

pub fn default_prompt(config: &Value) -> Result<Option<&str>> {
    let Some(name) = config["default_prompt_name"].as_str() else { return Ok(None) };
    ensure!(
        config["prompts"].get(name).is_some(),
        "its default prompt `{name}` is not among its prompts; correct config_sentence_transformers.json"
    );
    Ok(named(config, name))
}

/// sentence-transformers saves an empty `query` and `document` for a model that has none.
fn named<'a>(config: &'a Value, name: &str) -> Option<&'a str> {
    config["prompts"][name].as_str().filter(|prompt| !prompt.is_empty())
}
