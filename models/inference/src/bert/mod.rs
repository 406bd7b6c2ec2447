//! What the embedder, the reranker, the reader and the entailment model share: a BERT encoder and its tokenizer.

mod family;
mod relative;
mod rounded;
mod vocabulary;

use std::iter::zip;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use candle_core::{DType, Tensor};
use candle_nn::{Linear, Module, VarBuilder, linear};
use candle_transformers::models::bert::{BertModel, Config, HiddenAct};
use candle_transformers::models::debertav2::{self, DebertaV2Model};
use ragwell_kernels::Isa;
use ragwell_weights::device::Device;
use ragwell_weights::hub::{Hub, OnDownload};
use ragwell_weights::{files, tokenizer};
use rayon::prelude::*;
use tokenizers::{EncodeInput, Encoding, PostProcessor, Tokenizer, TruncationDirection};

use family::{Family, Renamed};
use rounded::{RoundedBert, Source};

#[derive(Clone, Copy, Debug)]
pub struct EncoderOptions {
    pub device: Device,
    pub threads: usize,
    /// On a CPU, computes in 8 bits: several times as fast, and right to about a hundredth.
    pub rounded: bool,
}

enum Layers {
    Exact(BertModel),
    ExactDeberta(Box<DebertaV2Model>),
    Rounded(RoundedBert),
}

pub struct Bert {
    layers: Layers,
    family: Family,
    tokenizer: Tokenizer,
    threads: rayon::ThreadPool,
    weights: VarBuilder<'static>,
    pub folder: PathBuf,
    pub config: Config,
}

impl Bert {
    pub fn load(name: &str, hub: &Hub, options: EncoderOptions, progress: OnDownload) -> Result<Self> {
        let device = options.device.open()?;
        let folder = hub.folder(name, |config| Family::of(config).map(drop), progress)?;
        let described = files::read_json(&folder.join("config.json"))?;
        let (family, config) = Family::of(&described)?;
        let deberta: Option<debertav2::Config> =
            (family == Family::Deberta).then(|| serde_json::from_value(described)).transpose()?;
        let renamed = Renamed::open(&folder, family, &config)?;
        let weights = VarBuilder::from_backend(Box::new(renamed.clone()), DType::F32, device.clone());
        let mut tokenizer = if folder.join("tokenizer.json").exists() {
            tokenizer::load_unlimited(&folder)?
        } else {
            vocabulary::build_tokenizer(&folder, family)?
        };
        // "[SEP]" in a document is text, not a separator.
        tokenizer.set_encode_special_tokens(true);
        // On a GPU each thread has a stream of its own, but all would share one cuBLAS handle and its workspace.
        let threads = if device.is_cpu() { options.threads } else { 1 };
        let threads = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        let can_round = options.rounded && device.is_cpu() && config.hidden_act == HiddenAct::Gelu;
        let layers = match (Isa::available().first().filter(|_| can_round), deberta.as_ref()) {
            (Some(&isa), deberta) => {
                let source = Source { folder: &folder, weights: &weights, config: &config, deberta };
                Layers::Rounded(threads.install(|| RoundedBert::load(isa, renamed, source, &hub.cache))?)
            }
            (None, Some(deberta)) => Layers::ExactDeberta(DebertaV2Model::load(weights.clone(), deberta)?.into()),
            (None, None) => Layers::Exact(BertModel::load(weights.clone(), &config)?),
        };
        device.synchronize()?;
        Ok(Self { layers, family, tokenizer, threads, weights, folder, config })
    }

    /// A layer above the encoder.
    pub fn head(&self, name: &str, outputs: usize) -> Result<Linear> {
        let layer = linear(self.config.hidden_size, outputs, self.weights.pp(name))?;
        self.weights.device().synchronize()?;
        Ok(layer)
    }

    /// The head of a cross-encoder with this many classes.
    pub fn classifier(&self, classes: usize) -> Result<Classifier> {
        let [pooler, output] = self.family.classifier_names().context("use a bert, roberta or deberta-v3 model")?;
        let head = |name, outputs| self.head(name, outputs).context("it is not a cross-encoder of the right kind");
        Ok(Classifier { pooler: head(pooler, self.config.hidden_size)?, output: head(output, classes)? })
    }

    /// Special tokens included.
    pub fn tokenize<'a>(&self, input: impl Into<EncodeInput<'a>>) -> Result<Encoding> {
        self.tokenizer.encode_fast(input, true).map_err(anyhow::Error::from_boxed)
    }

    /// As much of the text as the model has positions for, with the special tokens.
    pub fn opening(&self, text: &str) -> Result<Encoding> {
        let mut encoding = self.tokenizer.encode_fast(text, false).map_err(anyhow::Error::from_boxed)?;
        let special = self.tokenizer.get_post_processor().map_or(0, |processor| processor.added_tokens(false));
        encoding.truncate(self.config.max_position_embeddings.saturating_sub(special), 0, TruncationDirection::Right);
        encoding.take_overflowing();
        self.tokenizer.post_process(encoding, None, true).map_err(anyhow::Error::from_boxed)
    }

    /// The pair of texts, with byte offsets. If it is too long, the text at index `long` is read in overlapping
    /// parts, and the other one is cut to half of the limit.
    pub fn windows(&self, texts: [&str; 2], long: usize) -> Result<Vec<Encoding>> {
        let encode = |text| self.tokenizer.encode(text, false).map_err(anyhow::Error::from_boxed);
        let (mut short, mut first_part) = (encode(texts[1 - long])?, encode(texts[long])?);
        let special = self.tokenizer.get_post_processor().map_or(0, |processor| processor.added_tokens(true));
        let limit = self.config.max_position_embeddings.saturating_sub(special);
        ensure!(limit >= 16, "the model reads too few tokens; use another");
        short.truncate(limit / 2, 0, TruncationDirection::Right);
        short.take_overflowing();
        first_part.truncate(limit - short.len(), limit / 8, TruncationDirection::Right);
        let rest = first_part.take_overflowing();
        let join = |part: Encoding| {
            if long == 0 { self.join(part, short.clone()) } else { self.join(short.clone(), part) }
        };
        std::iter::once(first_part).chain(rest).map(join).collect()
    }

    /// Two encoded texts as one input, with the special tokens.
    fn join(&self, first: Encoding, mut second: Encoding) -> Result<Encoding> {
        second.set_type_ids(vec![1; second.len()]);
        let offsets = [first.get_offsets(), second.get_offsets()].concat();
        let mut joined = self.tokenizer.post_process(first, Some(second), true).map_err(anyhow::Error::from_boxed)?;
        // RoBERTa's post-processor moves a word's start past its space each time it runs, and it ran in `encode`.
        let special = joined.get_special_tokens_mask().to_vec();
        let in_texts = zip(joined.get_offsets_mut(), special).filter(|(_, is_special)| *is_special == 0);
        for ((moved, _), original) in zip(in_texts, offsets) {
            *moved = original;
        }
        Ok(joined)
    }

    /// The hidden states of the first `outputs` tokens, `[outputs, hidden]`.
    pub fn encode(&self, encoding: &Encoding, outputs: usize) -> Result<Tensor> {
        let last_segment = self.config.type_vocab_size as u32 - 1;
        let segments: Vec<u32> = encoding.get_type_ids().iter().map(|&segment| segment.min(last_segment)).collect();
        match &self.layers {
            Layers::Exact(model) => {
                let row = |ids: &[u32]| Tensor::new(ids, &model.device)?.unsqueeze(0);
                Ok(model
                    .forward(&row(encoding.get_ids())?, &row(&segments)?, None)?
                    .squeeze(0)?
                    .narrow(0, 0, outputs)?)
            }
            Layers::ExactDeberta(model) => {
                let ids = Tensor::new(encoding.get_ids(), &model.device)?.unsqueeze(0)?;
                Ok(model.forward(&ids, None, None)?.squeeze(0)?.narrow(0, 0, outputs)?)
            }
            Layers::Rounded(model) => {
                let hidden = model.forward(encoding.get_ids(), &segments, outputs)?;
                Ok(Tensor::from_vec(hidden, (outputs, self.config.hidden_size), self.weights.device())?)
            }
        }
    }

    /// Each input by itself, which needs no padding.
    pub fn map<I: Sync, T: Send>(&self, inputs: &[I], each: impl Fn(&I) -> Result<T> + Sync) -> Result<Vec<T>> {
        self.threads.install(|| inputs.par_iter().with_max_len(1).map(&each).collect())
    }
}

pub struct Classifier {
    pooler: Linear,
    output: Linear,
}

impl Classifier {
    pub fn logits(&self, bert: &Bert, encoding: &Encoding) -> Result<Vec<f32>> {
        let pooled = self.pooler.forward(&bert.encode(encoding, 1)?)?;
        let pooled = if bert.family == Family::Deberta { pooled.gelu_erf()? } else { pooled.tanh()? };
        Ok(self.output.forward(&pooled)?.squeeze(0)?.to_vec1()?)
    }
}
