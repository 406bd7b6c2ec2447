//! Models with a real shape and random weights, for measuring and checking with no network.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use rand::RngExt;
use safetensors::{Dtype, View};
use serde_json::{Map, Value, json};
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::{AddedToken, Tokenizer};

use crate::architecture::Architecture;
use crate::hub::OnDownload;
use crate::inventory::{self, Item, Role};
use crate::{files, tensors};

/// What a model's name starts with to ask for one.
pub const PREFIX: &str = "random:";
const SHAPES: [(&str, &str); 2] = [
    ("qwen2.5-1.5b", include_str!("../../../configs/shapes/qwen2.5-1.5b.json")),
    ("qwen2.5-7b", include_str!("../../../configs/shapes/qwen2.5-7b.json")),
];
const FOLDER: &str = "random";
const SHARD_BYTES: usize = 1 << 30;
const END_TOKEN: &str = "<|end|>";
const TEMPLATE: &str =
    "{% for message in messages %}{{ message.role }}: {{ message.content }}<|end|>{% endfor %}assistant:";

/// `shape` is a built-in name or the path of a `config.json`.
pub fn config(shape: &str) -> Result<Value> {
    match SHAPES.iter().find(|(name, _)| name.eq_ignore_ascii_case(shape)) {
        Some((_, text)) => Ok(serde_json::from_str(text)?),
        None => files::read_json(Path::new(shape)).with_context(|| {
            format!("after `{PREFIX}`, give {} or the path of a config.json", SHAPES.map(|(name, _)| name).join(", "))
        }),
    }
}

pub(crate) fn place(config: &Value, cache: &Path) -> PathBuf {
    cache.join(FOLDER).join(&ragwell_core::digest(config.to_string())[..24])
}

/// The model's folder in the cache, written on first use in the hub's layout.
pub fn folder(config: &Value, cache: &Path, progress: OnDownload) -> Result<PathBuf> {
    let (parent, folder) = (cache.join(FOLDER), place(config, cache));
    if !folder.exists() {
        std::fs::create_dir_all(&parent).with_context(|| format!("cannot write {}", parent.display()))?;
        files::sweep(&parent);
        let unfinished = tempfile::tempdir_in(&parent)?;
        write(config, unfinished.path(), progress)?;
        // Another process may have been quicker, with the same result.
        std::fs::rename(unfinished.path(), &folder)
            .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(folder)
}

pub fn write(config: &Value, folder: &Path, progress: OnDownload) -> Result<()> {
    let items: Vec<_> = inventory::of(&Architecture::from_config(config)?).into_iter().map(Noise).collect();
    let mut shards: Vec<Vec<&Noise>> = Vec::new();
    let size = |shard: &[&Noise]| shard.iter().map(|item| item.data_len()).sum::<usize>();
    for item in &items {
        match shards.last_mut() {
            Some(shard) if size(shard) + item.data_len() <= SHARD_BYTES => shard.push(item),
            _ => shards.push(vec![item]),
        }
    }
    let (total, mut done, mut places) = (size(&shards.concat()), 0, Map::new());
    for (index, shard) in shards.iter().enumerate() {
        progress(PREFIX, done as u64, total as u64)?;
        let name = format!("model-{:05}-of-{:05}.safetensors", index + 1, shards.len());
        safetensors::serialize_to_file(shard.iter().map(|&item| (&item.0.name, item)), None, &folder.join(&name))
            .with_context(|| format!("cannot write {} MB of random weights to {}", total >> 20, folder.display()))?;
        places.extend(shard.iter().map(|item| (item.0.name.clone(), name.as_str().into())));
        done += size(shard);
    }
    let documents = [
        ("config.json", config.to_string()),
        (tensors::SHARD_INDEX, json!({ "weight_map": places }).to_string()),
        ("tokenizer.json", byte_tokenizer().map_err(|error| anyhow!(error))?),
        ("tokenizer_config.json", json!({ "eos_token": END_TOKEN, "chat_template": TEMPLATE }).to_string()),
    ];
    documents.iter().try_for_each(|(name, text)| files::write_bytes(&folder.join(name), text.as_bytes()))
}

/// A token for each byte, and the one merge without which llama.cpp refuses a vocabulary.
fn byte_tokenizer() -> tokenizers::Result<String> {
    let mut symbols: Vec<String> = ByteLevel::alphabet().into_iter().map(String::from).collect();
    symbols.sort();
    symbols.push("th".into());
    let vocabulary: Vocab = symbols.into_iter().zip(0..).collect();
    let mut tokenizer =
        Tokenizer::new(BPE::builder().vocab_and_merges(vocabulary, vec![("t".into(), "h".into())]).build()?);
    let bytes = ByteLevel::default().add_prefix_space(false);
    tokenizer.with_pre_tokenizer(Some(bytes)).with_decoder(Some(bytes));
    tokenizer.add_special_tokens([AddedToken::from(END_TOKEN, true)])?;
    tokenizer.to_string(false)
}

/// A tensor whose values are drawn only when it is written.
struct Noise(Item);

impl View for &Noise {
    fn dtype(&self) -> Dtype {
        Dtype::BF16
    }

    fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    fn data_len(&self) -> usize {
        2 * self.0.values()
    }

    /// A matrix keeps the size of what passes through it, so that no depth overflows.
    fn data(&self) -> Cow<'_, [u8]> {
        let (centre, spread) = match self.0.role {
            Role::Norm => (1.0, 0.3),
            Role::Bias => (0.0, 0.3),
            Role::Table | Role::Weight(..) => (0.0, (3.0 / self.0.shape[1] as f32).sqrt()),
        };
        let mut bytes = vec![0u8; self.data_len()];
        ragwell_core::random(0, &self.0.name, 0).fill(&mut bytes[..]);
        for pair in bytes.as_chunks_mut::<2>().0 {
            let value = centre + spread * f32::from(i16::from_le_bytes(*pair)) / 32768.0;
            *pair = ((value.to_bits() >> 16) as u16).to_le_bytes();
        }
        bytes.into()
    }
}
