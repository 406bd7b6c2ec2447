//! What the embedder and the reranker share: a BERT encoder in candle, and its tokenizer.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use candle_core::{DType, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config};
use ragwell_weights::device::Device;
use ragwell_weights::hub::{Hub, OnDownload};
use ragwell_weights::{files, tensors, tokenizer};
use rayon::prelude::*;
use tokenizers::{EncodeInput, Encoding, Tokenizer};

pub struct Bert {
    model: BertModel,
    tokenizer: Tokenizer,
    threads: rayon::ThreadPool,
    pub folder: PathBuf,
    pub config: Config,
    /// For the layers above the encoder.
    pub weights: VarBuilder<'static>,
}

impl Bert {
    pub fn load(name: &str, hub: &Hub, device: Device, threads: usize, progress: OnDownload) -> Result<Self> {
        let accept = |config: &serde_json::Value| {
            let kind = config["model_type"].as_str().unwrap_or("unknown");
            ensure!(kind == "bert", "its architecture `{kind}` is not supported; use a bert model");
            Ok(())
        };
        let device = device.open()?;
        let folder = hub.folder(name, accept, progress)?;
        let config: Config = serde_json::from_value(files::read_json(&folder.join("config.json"))?)?;
        let mut loaded = std::collections::HashMap::new();
        for shard in tensors::shard_paths(&folder)? {
            loaded.extend(candle_core::safetensors::load(shard, &device)?);
        }
        let weights = VarBuilder::from_tensors(loaded, DType::F32, &device);
        let mut tokenizer = tokenizer::load_unlimited(&folder)?;
        // "[SEP]" in a document is text, not a separator.
        tokenizer.set_encode_special_tokens(true);
        let model = BertModel::load(weights.clone(), &config)?;
        // On a GPU each thread has a stream of its own, but all would share one cuBLAS handle and its workspace.
        device.synchronize()?;
        let threads = rayon::ThreadPoolBuilder::new().num_threads(if device.is_cpu() { threads } else { 1 }).build()?;
        Ok(Self { model, tokenizer, threads, folder, config, weights })
    }

    /// Special tokens included.
    pub fn tokenize<'a>(&self, input: impl Into<EncodeInput<'a>>) -> Result<Encoding> {
        self.tokenizer.encode_fast(input, true).map_err(anyhow::Error::from_boxed)
    }

    /// The hidden states, `[tokens, hidden]`.
    pub fn encode(&self, encoding: &Encoding) -> Result<Tensor> {
        let row = |ids: &[u32]| Tensor::new(ids, &self.model.device)?.unsqueeze(0);
        Ok(self.model.forward(&row(encoding.get_ids())?, &row(encoding.get_type_ids())?, None)?.squeeze(0)?)
    }

    /// One text to a core: that needs no padding, and candle's element-wise steps use a single core anyway.
    pub fn map<T: Send>(&self, texts: &[String], each: impl Fn(&str) -> Result<T> + Sync) -> Result<Vec<T>> {
        self.threads.install(|| texts.par_iter().with_max_len(1).map(|text| each(text)).collect())
    }
}
