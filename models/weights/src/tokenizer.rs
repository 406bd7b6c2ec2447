//! The tokenizer of a model folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use ragwell_core::Turn;
use ragwell_core::images::PromptImage;
use ragwell_core::prompt::ChatEncoder;
use serde_json::Value;
use tokenizers::Tokenizer;

use crate::chat::ChatTemplate;
use crate::files;
use crate::web_page::{REPLACE_REMEDY, read_unless_html};

const CONFIG: &str = "tokenizer_config.json";

/// Loads `tokenizer.json` without the truncation and padding that it may ask for.
pub fn load_unlimited(folder: &Path) -> Result<Tokenizer> {
    let path = folder.join("tokenizer.json");
    let bytes = read_unless_html(&path)?;
    let mut tokenizer = Tokenizer::from_bytes(bytes)
        .map_err(|error| anyhow!("cannot read {} ({error}); {REPLACE_REMEDY}", path.display()))?;
    tokenizer.with_padding(None).with_truncation(None).map_err(anyhow::Error::from_boxed)?;
    Ok(tokenizer)
}

/// What a folder's tokenizer files say about conversations.
pub(crate) struct ChatConfig {
    pub template: String,
    /// By the names that the template knows them by, such as `bos_token`.
    pub special_tokens: BTreeMap<String, String>,
    pub end_token: String,
}

impl ChatConfig {
    pub fn read(folder: &Path) -> Result<Self> {
        let config = files::read_json(&folder.join(CONFIG))?;
        let separate = folder.join("chat_template.jinja");
        let template = if separate.exists() {
            String::from_utf8(read_unless_html(&separate)?)
                .with_context(|| format!("{} is not UTF-8; {REPLACE_REMEDY}", separate.display()))?
        } else {
            default_template(&config["chat_template"])?
        };
        let mut special_tokens = BTreeMap::new();
        merge_special_tokens(&mut special_tokens, &config);
        if let Some(path) = special_tokens_file(folder)? {
            merge_special_tokens(&mut special_tokens, &files::read_json(&path)?);
        }
        let end_token = special_tokens.get("eos_token").cloned();
        let end_token = end_token.with_context(|| format!("it has no `eos_token`; name one in its {CONFIG}"))?;
        Ok(Self { template, special_tokens, end_token })
    }
}

/// `special_tokens_map.json`, if it counts. As in Transformers, it overrides a configuration that has no
/// `added_tokens_decoder`, and is ignored beside one that has. SmolVLM's names the wrong end token.
pub(crate) fn special_tokens_file(folder: &Path) -> Result<Option<PathBuf>> {
    let path = folder.join("special_tokens_map.json");
    if !path.exists() {
        return Ok(None);
    }
    let config = files::read_optional_json(&folder.join(CONFIG))?;
    if config.get("added_tokens_decoder").is_some() { Ok(None) } else { Ok(Some(path)) }
}

/// A model may have several templates, in a list or a map of names. The others are for tools and the like.
fn default_template(templates: &Value) -> Result<String> {
    let template = match templates {
        Value::String(only) => Some(only.as_str()),
        Value::Array(list) => list.iter().find(|one| one["name"] == "default").and_then(|one| one["template"].as_str()),
        Value::Object(_) => templates["default"].as_str(),
        _ => bail!("it has no chat template; use the instruction-tuned version of the model"),
    };
    template.map(String::from).context(
        "none of its chat templates is named `default`; save the one to use as chat_template.jinja in its folder",
    )
}

fn merge_special_tokens(tokens: &mut BTreeMap<String, String>, config: &Value) {
    let usual = config.as_object().into_iter().flatten().filter(|(name, _)| name.ends_with("_token"));
    let extra = config["extra_special_tokens"].as_object().into_iter().flatten();
    for (name, token) in usual.chain(extra) {
        if let Some(spelling) = token.as_str().or(token["content"].as_str()) {
            tokens.insert(name.clone(), spelling.to_string());
        } else if token.is_null() {
            tokens.remove(name);
        }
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
        let tokenizer = load_unlimited(folder)?;
        let config = ChatConfig::read(folder)?;
        let controls = tokenizer.get_added_tokens_decoder().into_values().map(|token| token.content).collect();
        let template = ChatTemplate::new(&config.template, &config.special_tokens, controls)?;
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

    pub(crate) fn render(&self, turns: &[Turn]) -> Result<String> {
        self.template.render(turns)
    }

    fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false).map_err(anyhow::Error::from_boxed)?.get_ids().to_vec())
    }
}

impl ChatEncoder for ChatTokenizer {
    fn encode_chat(&self, turns: &[Turn], images: &[PromptImage]) -> Result<Vec<u32>> {
        self.template.encode_chat(turns, images, |text| self.tokenize(text))
    }

    fn encode_text(&self, text: &str) -> Result<Vec<u32>> {
        self.template.encode_text(text, |text| self.tokenize(text))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn templates_render_as_in_transformers() {
        let reference = Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../../tests/reference");
        let expected = files::read_json(&reference.join("chat_templates.json")).unwrap();
        let turns: Vec<Turn> = serde_json::from_value(expected["messages"].clone()).unwrap();
        let folder = tempfile::tempdir().unwrap();
        std::fs::copy(reference.join("qwen2/tokenizer.json"), folder.path().join("tokenizer.json")).unwrap();
        for (name, case) in expected["cases"].as_object().unwrap() {
            let mut config = expected["config"].clone();
            config["chat_template"] = case["template"].clone();
            std::fs::write(folder.path().join("tokenizer_config.json"), config.to_string()).unwrap();
            let prompt = ChatTokenizer::load(folder.path()).unwrap().render(&turns).unwrap();
            assert_eq!(prompt, case["prompt"].as_str().unwrap(), "{name}");
        }
    }

    #[test]
    fn named_templates_without_a_default_are_refused() {
        let error = default_template(&json!([{ "name": "tool_use", "template": "" }])).unwrap_err();
        assert!(error.to_string().contains("`default`"), "{error}");
    }

    /// A folder with the tokenizer of the reference Qwen2, and these files.
    fn folder_with(contents: &[(&str, &str)]) -> tempfile::TempDir {
        let reference = Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../../tests/reference");
        let folder = tempfile::tempdir().unwrap();
        std::fs::copy(reference.join("qwen2/tokenizer.json"), folder.path().join("tokenizer.json")).unwrap();
        for (file, text) in contents {
            std::fs::write(folder.path().join(file), text).unwrap();
        }
        folder
    }

    #[test]
    fn the_map_of_special_tokens_counts_only_without_a_list_of_added_tokens() {
        let map = r#"{"bos_token": {"content": "<|endoftext|>"}, "eos_token": "<|im_end|>", "pad_token": null}"#;
        let template = "{{ bos_token }},{{ eos_token }},{{ pad_token }}";
        let cases = [
            ("{}", "<|endoftext|>,<|im_end|>,"),
            (r#"{"eos_token": "<|endoftext|>", "pad_token": "<|im_end|>"}"#, "<|endoftext|>,<|im_end|>,"),
            (r#"{"eos_token": "<|endoftext|>", "added_tokens_decoder": {}}"#, ",<|endoftext|>,"),
        ];
        for (config, expected) in cases {
            let folder =
                folder_with(&[(CONFIG, config), ("special_tokens_map.json", map), ("chat_template.jinja", template)]);
            let prompt = ChatTokenizer::load(folder.path()).unwrap().render(&[Turn::new("user", "?")]).unwrap();
            assert_eq!(prompt, expected, "{config}");
        }
    }

    #[test]
    fn a_damaged_file_is_named_with_the_remedy() {
        let page = "<!DOCTYPE html><html>Please log in</html>";
        let cases = [
            ("tokenizer.json", page, "web page"),
            ("tokenizer.json", "{", "cannot read"),
            (CONFIG, page, "web page"),
            (CONFIG, "{", "not valid JSON"),
            ("special_tokens_map.json", page, "web page"),
            ("chat_template.jinja", page, "web page"),
        ];
        for (file, text, cause) in cases {
            let folder = folder_with(&[(CONFIG, r#"{"eos_token": "<|im_end|>", "chat_template": "?"}"#), (file, text)]);
            let message = ChatTokenizer::load(folder.path()).err().unwrap().to_string();
            assert!(message.contains(file) && message.contains(cause), "{message}");
            assert!(message.contains("delete the model's folder"), "{message}");
        }
    }
}
