//! The steps around the encoder that turn a text into one vector, as sentence-transformers' files describe them.

mod dense;
mod modules;
mod pooling;
mod prompts;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use candle_core::Tensor;
use ragwell_weights::files;
use serde_json::Value;

use crate::bert::Bert;
use dense::Dense;
use modules::Module;
use pooling::{Mode, Pooling};
use prompts::Prompts;

pub use modules::ensure_plain_cross_encoder;

enum Layer {
    Dense(Dense),
    Normalize,
}

pub struct Pipeline {
    pub prompts: Prompts,
    /// The most tokens that the model was trained on, special ones included.
    pub max_tokens: usize,
    pub dimensions: usize,
    lower_case: bool,
    pooling: Pooling,
    layers: Vec<Layer>,
}

impl Pipeline {
    /// For a folder without `modules.json`: the first token or the mean, and nothing after it.
    pub fn plain(bert: &Bert) -> Result<Self> {
        let transformer = files::read_optional_json(&bert.folder.join("sentence_bert_config.json"))?;
        let pooling = files::read_optional_json(&bert.folder.join("1_Pooling/config.json"))?;
        let mode = if pooling["pooling_mode_cls_token"] == true { Mode::Cls } else { Mode::Mean };
        Ok(Self {
            prompts: Prompts::implied_by(&bert.folder),
            max_tokens: at_most(bert.config.max_position_embeddings, transformer["max_seq_length"].as_u64()),
            dimensions: bert.config.hidden_size,
            lower_case: false,
            pooling: Pooling { modes: vec![mode], include_prompt: true },
            layers: Vec::new(),
        })
    }

    /// `cache` is where hashes are remembered.
    pub fn load(bert: &Bert, cache: &Path) -> Result<Self> {
        let folder = &bert.folder;
        let Some(modules) = modules::after_encoder(folder)? else { return Self::plain(bert) };
        let config = files::read_optional_json(&folder.join(modules::MODEL_CONFIG))?;
        modules::ensure_usual(&config, "model_type", "SentenceTransformer")?;
        let transformer = modules::transformer_config(folder)?;
        let tokenizer = files::read_optional_json(&folder.join("tokenizer_config.json"))?;
        let trained_length = transformer["max_seq_length"].as_u64().or(tokenizer["model_max_length"].as_u64());
        let pooling = read_pooling(modules.first(), folder)?;

        let mut pipeline = Self {
            prompts: Prompts::from_config(&config)?.unwrap_or_else(|| Prompts::implied_by(folder)),
            max_tokens: at_most(bert.config.max_position_embeddings, trained_length),
            dimensions: bert.config.hidden_size * pooling.modes.len(),
            lower_case: transformer["do_lower_case"] == true && tells_case(bert)?,
            pooling,
            layers: Vec::new(),
        };
        for module in &modules[1..] {
            pipeline.add_layer(module, folder, cache)?;
        }
        let full_width = pipeline.dimensions;
        pipeline.dimensions = at_most(full_width, config["truncate_dim"].as_u64());
        ensure!(pipeline.dimensions > 0, "its `truncate_dim` is 0; correct {}", modules::MODEL_CONFIG);
        let ends_normalized = matches!(pipeline.layers.last(), Some(Layer::Normalize));
        ensure_ranks_as_cosine(&config, ends_normalized && pipeline.dimensions == full_width)?;
        pipeline.drop_final_scaling();
        Ok(pipeline)
    }

    fn add_layer(&mut self, module: &Module, folder: &Path, cache: &Path) -> Result<()> {
        let layer = match module.kind() {
            Some("Dense") => {
                let dense = Dense::load(&module.folder(folder)?, self.dimensions, cache)?;
                self.dimensions = dense.outputs;
                Layer::Dense(dense)
            }
            Some("Normalize") => Layer::Normalize,
            _ => bail!("its module `{}` is not supported; use another embedder", module.class),
        };
        self.layers.push(layer);
        module.ensure_on_pooled_vector(folder)
    }

    /// Every vector gets unit length in the end, so last steps that only scale it must not count in the fingerprint.
    fn drop_final_scaling(&mut self) {
        while matches!(self.layers.last(), Some(Layer::Normalize)) {
            self.layers.pop();
        }
        if self.layers.is_empty() && self.pooling.modes == [Mode::MeanSqrtLen] {
            self.pooling.modes = vec![Mode::Mean];
        }
    }

    /// All that decides a passage's vector, apart from the encoder. Libraries store its hash, so its form must stay.
    pub fn fingerprint(&self) -> String {
        let skips_prompt = !self.pooling.include_prompt && !self.prompts.passage.is_empty();
        let mut steps: Vec<&str> = self.pooling.modes.iter().map(|mode| mode.name()).collect();
        for layer in &self.layers {
            steps.push(match layer {
                Layer::Dense(dense) => dense.hash.as_str(),
                Layer::Normalize => "normalize",
            });
        }
        let Self { max_tokens, dimensions, lower_case, .. } = self;
        format!("{max_tokens} {dimensions} {lower_case} {skips_prompt} {}\n{}", steps.join(","), self.prompts.passage)
    }

    /// What the tokenizer is given.
    pub fn input(&self, prompt: &str, text: &str) -> String {
        let input = format!("{prompt}{text}");
        if self.lower_case { input.chars().flat_map(char::to_lowercase).collect() } else { input }
    }

    /// How many tokens at the start are left out of the pooling.
    pub fn skipped_tokens(&self, bert: &Bert, prompt: &str) -> Result<usize> {
        if self.pooling.include_prompt || prompt.is_empty() {
            return Ok(0);
        }
        let encoding = bert.tokenize(self.input(prompt, ""))?;
        let ends_in_separator = encoding.get_special_tokens_mask().last() == Some(&1);
        Ok(encoding.len() - usize::from(ends_in_separator))
    }

    /// The unit vector of a text whose tokens' vectors are `hidden`.
    pub fn vector(&self, hidden: &Tensor, skipped: usize) -> Result<Vec<f32>> {
        // A prompt's last space can join the first word, which leaves a short text no longer than the prompt.
        let skipped = skipped.min(hidden.dim(0)?.saturating_sub(1));
        let mut vector = self.pooling.apply(hidden, skipped)?;
        for layer in &self.layers {
            vector = match layer {
                Layer::Dense(dense) => dense.apply(&vector)?,
                Layer::Normalize => normalize(&vector)?,
            };
        }
        Ok(normalize(&vector.narrow(0, 0, self.dimensions)?)?.to_vec1()?)
    }
}

fn read_pooling(module: Option<&Module>, folder: &Path) -> Result<Pooling> {
    let module = module.context("its modules.json has no Pooling module; use a model that embeds sentences")?;
    ensure!(
        module.kind() == Some("Pooling"),
        "its module `{}` is not supported before the pooling; use another embedder",
        module.class
    );
    Pooling::from_config(&files::read_json(&module.folder(folder)?.join("config.json"))?)
}

/// Libraries are searched by cosine. Among unit vectors, the dot product and the Euclidean distance agree with it.
fn ensure_ranks_as_cosine(config: &Value, has_unit_vectors: bool) -> Result<()> {
    match config["similarity_fn_name"].as_str().unwrap_or("cosine") {
        "cosine" => Ok(()),
        "dot" | "euclidean" if has_unit_vectors => Ok(()),
        other => bail!("its similarity function `{other}` is not supported; use an embedder trained for cosine"),
    }
}

/// `do_lower_case` changes nothing before a tokenizer that lowers the case itself.
fn tells_case(bert: &Bert) -> Result<bool> {
    let upper = bert.tokenize("A")?;
    let lower = bert.tokenize("a")?;
    Ok(upper.get_ids() != lower.get_ids())
}

fn at_most(size: usize, limit: Option<u64>) -> usize {
    limit.map_or(size, |limit| size.min(limit as usize))
}

/// A vector of zeros, which ReLU can give, stays as it is.
fn normalize(vector: &Tensor) -> Result<Tensor> {
    let length = vector.sqr()?.sum_all()?.sqrt()?.maximum(1e-12_f32)?;
    Ok(vector.broadcast_div(&length)?)
}
