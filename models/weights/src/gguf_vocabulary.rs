//! A model folder's tokenizer as GGUF metadata.

use anyhow::{Context, Result, ensure};
use candle_core::quantized::gguf_file::Value;

use crate::architecture::Family;
use crate::base::ModelFolder;
use crate::files;
use crate::tokenizer::{ChatConfig, load_unlimited};

const NORMAL: i32 = 1;
const CONTROL: i32 = 3;
const USER_DEFINED: i32 = 4;
const UNUSED: i32 = 5;

pub fn metadata(model: &ModelFolder) -> Result<Vec<(String, Value)>> {
    let description = files::read_json(&model.path.join("tokenizer.json"))?;
    let pre_tokenizer = description["pre_tokenizer"].to_string();
    ensure!(
        description["model"]["type"] == "BPE" && pre_tokenizer.contains("ByteLevel"),
        "its tokenizer is not byte-level BPE; use another model, or a ready-made GGUF file to answer without training"
    );
    let (tokenizer, config) = (load_unlimited(&model.path)?, ChatConfig::read(&model.path)?);
    let rows = model.architecture.vocabulary;
    ensure!(tokenizer.get_vocab_size(true) <= rows, "its tokenizer has more tokens than its embedding has rows");

    let added = tokenizer.get_added_tokens_decoder();
    let (tokens, kinds) = (0..rows as u32)
        .map(|id| match (tokenizer.id_to_token(id), added.get(&id)) {
            (Some(text), Some(token)) => (text, if token.special { CONTROL } else { USER_DEFINED }),
            (Some(text), None) => (text, NORMAL),
            (None, _) => (format!("[PAD{id}]"), UNUSED),
        })
        .map(|(text, kind)| (Value::String(text), Value::I32(kind)))
        .unzip();
    let merges = description["model"]["merges"].as_array().context("its tokenizer has no merges")?;
    let merges = merges.iter().map(|merge| match (merge.as_str(), merge[0].as_str(), merge[1].as_str()) {
        (Some(joined), ..) => Ok(Value::String(joined.into())),
        (_, Some(left), Some(right)) => Ok(Value::String(format!("{left} {right}"))),
        _ => anyhow::bail!("its tokenizer has a malformed merge: {merge}"),
    });
    // Only other programs that load the file split text by this; ragwell hands llama.cpp token ids.
    let splitter = match model.architecture.family {
        Family::Qwen2 | Family::Qwen3 => "qwen2",
        Family::Llama if pre_tokenizer.contains("Digits") => "smollm",
        Family::Llama => "llama-bpe",
    };
    let id =
        |token: &str| tokenizer.token_to_id(token).map(Value::U32).with_context(|| format!("`{token}` is not a token"));
    let entries = [
        ("ggml.model", Value::String("gpt2".into())),
        ("ggml.pre", Value::String(splitter.into())),
        ("ggml.tokens", Value::Array(tokens)),
        ("ggml.token_type", Value::Array(kinds)),
        ("ggml.merges", Value::Array(merges.collect::<Result<_>>()?)),
        ("ggml.bos_token_id", id(config.special_tokens.get("bos_token").unwrap_or(&config.end_token))?),
        ("ggml.eos_token_id", id(&config.end_token)?),
        ("ggml.add_bos_token", Value::Bool(false)),
        ("chat_template", Value::String(config.template)),
    ];
    Ok(entries.into_iter().map(|(key, value)| (format!("tokenizer.{key}"), value)).collect())
}
