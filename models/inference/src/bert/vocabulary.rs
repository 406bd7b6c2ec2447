//! Builds a tokenizer from `vocab.txt`, or from `vocab.json` and `merges.txt`, as Transformers does for a model
//! without `tokenizer.json`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ragwell_weights::files;
use serde_json::Value;
use tokenizers::models::bpe::BPE;
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::processors::bert::BertProcessing;
use tokenizers::processors::roberta::RobertaProcessing;
use tokenizers::{AddedToken, Tokenizer};

use super::family::Family;

const ROLES: [&str; 7] = ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"];

pub fn build_tokenizer(folder: &Path, family: Family) -> Result<Tokenizer> {
    let config = read_config(folder)?;
    let model_config = files::read_json(&folder.join("config.json"))?;
    let usual_class = if family == Family::Roberta { "RobertaTokenizer" } else { "BertTokenizer" };
    let class = config["tokenizer_class"].as_str().or(model_config["tokenizer_class"].as_str()).unwrap_or(usual_class);
    match class.trim_end_matches("Fast") {
        "BertTokenizer" | "DistilBertTokenizer" | "ElectraTokenizer" => word_piece(folder, &config),
        "RobertaTokenizer" => byte_level_bpe(folder, &config),
        _ => bail!("its tokenizer `{class}` cannot be built without tokenizer.json; use a model that has that file"),
    }
}

/// `tokenizer_config.json`. Before it listed the added tokens, `special_tokens_map.json` overrode it.
fn read_config(folder: &Path) -> Result<Value> {
    let config = files::read_optional_json(&folder.join("tokenizer_config.json"))?;
    let mut merged = config.as_object().cloned().unwrap_or_default();
    if !merged.contains_key("added_tokens_decoder") {
        let special = files::read_optional_json(&folder.join("special_tokens_map.json"))?;
        merged.extend(special.as_object().cloned().unwrap_or_default());
    }
    Ok(Value::Object(merged))
}

fn word_piece(folder: &Path, config: &Value) -> Result<Tokenizer> {
    let vocabulary = required(folder, "vocab.txt")?;
    let unknown = content(&config["unk_token"]).unwrap_or("[UNK]");
    let model = WordPiece::from_file(&vocabulary).unk_token(unknown.into()).build();
    let model = model.map_err(|error| anyhow!("cannot read {vocabulary}: {error}; fetch the model again"))?;
    let splits_chinese = config["tokenize_chinese_chars"].as_bool().unwrap_or(true);
    let lower_case = config["do_lower_case"].as_bool().unwrap_or(true);
    let normalizer = BertNormalizer::new(true, splits_chinese, config["strip_accents"].as_bool(), lower_case);

    let mut tokenizer = Tokenizer::new(model);
    tokenizer.with_normalizer(Some(normalizer)).map_err(anyhow::Error::from_boxed)?;
    tokenizer.with_pre_tokenizer(Some(BertPreTokenizer));
    add_tokens(&mut tokenizer, folder, config)?;
    let separator = special_token(&tokenizer, &config["sep_token"], "[SEP]")?;
    let first = special_token(&tokenizer, &config["cls_token"], "[CLS]")?;
    tokenizer.with_post_processor(Some(BertProcessing::new(separator, first)));
    Ok(tokenizer)
}

fn byte_level_bpe(folder: &Path, config: &Value) -> Result<Tokenizer> {
    let vocabulary = required(folder, "vocab.json")?;
    let merges = required(folder, "merges.txt")?;
    let model = BPE::from_file(&vocabulary, &merges).build();
    let model = model.map_err(|error| anyhow!("cannot read {vocabulary} and {merges}: {error}; fetch them again"))?;
    let prefix_space = config["add_prefix_space"].as_bool().unwrap_or(false);

    let mut tokenizer = Tokenizer::new(model);
    tokenizer.with_pre_tokenizer(Some(ByteLevel::default().add_prefix_space(prefix_space)));
    add_tokens(&mut tokenizer, folder, config)?;
    let separator = special_token(&tokenizer, &config["sep_token"], "</s>")?;
    let first = special_token(&tokenizer, &config["cls_token"], "<s>")?;
    tokenizer.with_post_processor(Some(RobertaProcessing::new(separator, first).add_prefix_space(prefix_space)));
    Ok(tokenizer)
}

fn required(folder: &Path, file: &str) -> Result<String> {
    let path = folder.join(file);
    ensure!(path.exists(), "it has neither tokenizer.json nor {file}; put one of them into {}", folder.display());
    Ok(path.to_string_lossy().into_owned())
}

/// A token is written as its text, or as an object that holds the text.
fn content(token: &Value) -> Option<&str> {
    token.as_str().or(token["content"].as_str())
}

fn special_token(tokenizer: &Tokenizer, configured: &Value, usual: &str) -> Result<(String, u32)> {
    let token = content(configured).unwrap_or(usual);
    let id = tokenizer.token_to_id(token);
    let id = id.with_context(|| format!("its vocabulary lacks the special token `{token}`; fetch the model again"))?;
    Ok((token.into(), id))
}

fn add_tokens(tokenizer: &mut Tokenizer, folder: &Path, config: &Value) -> Result<()> {
    let added = added_tokens(folder, config).context("its list of added tokens is damaged; fetch the model again")?;
    tokenizer.add_tokens(added.values().cloned()).map_err(anyhow::Error::from_boxed)?;
    // The tokenizer numbers new tokens itself, so a gap in the list would shift those after it.
    for (id, token) in added {
        ensure!(
            tokenizer.token_to_id(&token.content) == Some(id),
            "its added token `{}` cannot have the id {id}; use a model that has tokenizer.json",
            token.content
        );
    }
    Ok(())
}

fn added_tokens(folder: &Path, config: &Value) -> Result<BTreeMap<u32, AddedToken>> {
    let mut added = BTreeMap::new();
    if let Some(listed) = config["added_tokens_decoder"].as_object() {
        for (id, entry) in listed {
            let text = content(entry).context("a token has no text")?;
            let mut token = AddedToken::from(text, entry["special"] == true);
            token.single_word = entry["single_word"] == true;
            token.lstrip = entry["lstrip"] == true;
            token.rstrip = entry["rstrip"] == true;
            token.normalized = entry["normalized"].as_bool().unwrap_or(token.normalized);
            added.insert(id.parse::<u32>()?, token);
        }
        return Ok(added);
    }
    let additional = config["additional_special_tokens"].as_array().into_iter().flatten();
    let special: Vec<&str> = ROLES.iter().map(|&role| &config[role]).chain(additional).filter_map(content).collect();
    let listed = files::read_optional_json(&folder.join("added_tokens.json"))?;
    let ids: Option<BTreeMap<String, u32>> = serde_json::from_value(listed)?;
    for (text, id) in ids.unwrap_or_default() {
        let is_special = special.contains(&text.as_str());
        added.insert(id, AddedToken::from(text, is_special));
    }
    Ok(added)
}
