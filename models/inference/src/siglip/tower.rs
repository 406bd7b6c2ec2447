//! The transformer that SigLIP has twice, once for images and once for text.

use anyhow::{Result, ensure};
use ragwell_kernels::{Isa, Quantized};
use ragwell_weights::projector;
use ragwell_weights::tensors::Checkpoint;
use rayon::prelude::*;
use serde::Deserialize;

use crate::layers::{Dense, Memory, Norm, tile_length, values};

/// A model's `config.json` leaves out what has Transformers' default.
#[derive(Clone, Deserialize)]
#[serde(default)]
pub struct Config {
    pub hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    pub num_attention_heads: usize,
    layer_norm_eps: f32,
    pub image_size: usize,
    pub patch_size: usize,
    pub vocab_size: usize,
    pub max_position_embeddings: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            hidden_size: 768,
            intermediate_size: 3072,
            num_hidden_layers: 12,
            num_attention_heads: 12,
            layer_norm_eps: 1e-6,
            image_size: 224,
            patch_size: 16,
            vocab_size: 32_000,
            max_position_embeddings: 64,
        }
    }
}

impl From<projector::Tower> for Config {
    fn from(tower: projector::Tower) -> Self {
        Self {
            hidden_size: tower.hidden_size,
            intermediate_size: tower.intermediate_size,
            num_hidden_layers: tower.num_hidden_layers,
            num_attention_heads: tower.num_attention_heads,
            layer_norm_eps: tower.layer_norm_eps,
            image_size: tower.image_size,
            patch_size: tower.patch_size,
            ..Self::default()
        }
    }
}

/// One tower's part of a checkpoint, and the steps that need only its sizes.
pub struct Parts {
    pub isa: Isa,
    pub config: Config,
    pub checkpoint: std::sync::Arc<Checkpoint>,
    pub prefix: &'static str,
}

pub struct Mlp {
    norm: Norm,
    up: Dense,
    down: Dense,
}

impl Parts {
    pub fn read(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        values(&self.checkpoint.read(&format!("{}.{name}", self.prefix), shape)?)
    }

    pub fn dense(&self, name: &str, shape: &[usize]) -> Result<Dense> {
        let bias = self.read(&format!("{name}.bias"), &shape[..1])?;
        Ok(Dense::new(self.isa, &self.read(&format!("{name}.weight"), shape)?, bias))
    }

    fn norm(&self, name: &str) -> Result<Norm> {
        let read = |part| self.read(&format!("{name}.{part}"), &[self.config.hidden_size]);
        Ok(Norm { weight: read("weight")?, bias: read("bias")? })
    }

    pub fn mlp(&self, layer: &str, norm: &str) -> Result<Mlp> {
        let (width, wide) = (self.config.hidden_size, self.config.intermediate_size);
        Ok(Mlp {
            norm: self.norm(&format!("{layer}.{norm}"))?,
            up: self.dense(&format!("{layer}.mlp.fc1"), &[wide, width])?,
            down: self.dense(&format!("{layer}.mlp.fc2"), &[width, wide])?,
        })
    }

    /// Each of the layers on the same rows, of this width.
    pub fn apply<const N: usize>(&self, layers: [&Dense; N], rows: &[f32], width: usize) -> [Vec<f32>; N] {
        let mut input = Quantized::default();
        input.fill(self.isa, rows, width);
        layers.map(|layer| {
            let mut out = vec![0.0; rows.len() / width * layer.outputs()];
            layer.apply(&input, &mut out);
            out
        })
    }

    fn normed(&self, rows: &[f32], norm: &Norm) -> Vec<f32> {
        let mut rows = rows.to_vec();
        self.isa.layer_norm(&mut rows, &norm.weight, &norm.bias, self.config.layer_norm_eps);
        rows
    }

    pub fn add_mlp(&self, mlp: &Mlp, hidden: &mut [f32]) {
        let [mut wide] = self.apply([&mlp.up], &self.normed(hidden, &mlp.norm), self.config.hidden_size);
        // The model's tanh form differs from this by under 5e-4, which the rounding to 8 bits hides.
        self.isa.gelu(&mut wide);
        let [change] = self.apply([&mlp.down], &wide, self.config.intermediate_size);
        self.isa.add(&change, hidden);
    }
}

struct Layer {
    norm: Norm,
    query: Dense,
    key: Dense,
    value: Dense,
    attended: Dense,
    mlp: Mlp,
}

pub struct Tower {
    pub parts: Parts,
    positions: Vec<f32>,
    layers: Vec<Layer>,
    last_norm: Norm,
}

impl Tower {
    pub fn load(parts: Parts, tokens: usize, last_norm: &str) -> Result<Self> {
        let width = parts.config.hidden_size;
        ensure!(width > 0 && width.is_multiple_of(parts.config.num_attention_heads), "its config.json is damaged");
        let layer = |index| {
            let name = format!("encoder.layers.{index}");
            let dense = |part| parts.dense(&format!("{name}.self_attn.{part}_proj"), &[width, width]);
            Ok(Layer {
                norm: parts.norm(&format!("{name}.layer_norm1"))?,
                query: dense("q")?,
                key: dense("k")?,
                value: dense("v")?,
                attended: dense("out")?,
                mlp: parts.mlp(&name, "layer_norm2")?,
            })
        };
        Ok(Self {
            positions: parts.read("embeddings.position_embedding.weight", &[tokens, width])?,
            layers: (0..parts.config.num_hidden_layers).into_par_iter().map(layer).collect::<Result<_>>()?,
            last_norm: parts.norm(last_norm)?,
            parts,
        })
    }

    /// From a vector for each of its positions to their last hidden states.
    pub fn forward(&self, mut hidden: Vec<f32>) -> Vec<f32> {
        let (parts, width) = (&self.parts, self.parts.config.hidden_size);
        let tile = tile_length(hidden.len() / width, width);
        parts.isa.add(&self.positions, &mut hidden);
        for Layer { norm, query, key, value, attended, mlp } in &self.layers {
            let project = |rows| parts.apply([query, key, value], &parts.normed(rows, norm), width);
            let tiles: Vec<_> = hidden.par_chunks(tile).map(project).collect();
            let [keys, values] = [1, 2].map(|part| Vec::from_iter(tiles.iter().map(|tile| &tile[part][..])).concat());
            let memory = Memory::new(parts.isa, &keys, &values, width, parts.config.num_attention_heads);
            hidden.par_chunks_mut(tile).zip(tiles).for_each(|(hidden, [mut queries, ..])| {
                memory.attend(parts.isa, &mut queries);
                let [change] = parts.apply([attended], &queries, width);
                parts.isa.add(&change, hidden);
                parts.add_mlp(mlp, hidden);
            });
        }
        parts.normed(&hidden, &self.last_norm)
    }
}
