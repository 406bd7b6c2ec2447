//! BERT's forward pass on ragwell's 8-bit CPU kernels.

use anyhow::Result;
use candle_core::Tensor;
use candle_nn::VarBuilder;
use candle_transformers::models::bert::Config;
use ragwell_kernels::{Isa, Matrix, MatrixMut, Packed, Quantized, Write};
use rayon::prelude::*;

use super::family::Renamed;

pub struct RoundedBert {
    isa: Isa,
    config: Config,
    checkpoint: Renamed,
    positions: Vec<f32>,
    segments: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    query: Dense,
    key: Dense,
    value: Dense,
    attended: Dense,
    middle_norm: Norm,
    up: Dense,
    down: Dense,
    last_norm: Norm,
}

struct Dense {
    weights: Packed,
    bias: Vec<f32>,
}

struct Norm {
    weight: Vec<f32>,
    bias: Vec<f32>,
}

fn values(tensor: &Tensor) -> Result<Vec<f32>> {
    Ok(tensor.flatten_all()?.to_vec1()?)
}

impl Dense {
    fn load(isa: Isa, [outputs, inputs]: [usize; 2], from: VarBuilder) -> Result<Self> {
        let mut weights = Packed::new(isa, outputs, inputs);
        weights.fill(0, 0, Matrix::new(&values(&from.get((outputs, inputs), "weight")?)?, inputs));
        Ok(Self { weights, bias: values(&from.get(outputs, "bias")?)? })
    }

    fn apply(&self, input: &Quantized, rows: usize) -> Vec<f32> {
        let mut out = self.bias.repeat(rows);
        self.weights.multiply(input, Write::Add, &mut out);
        out
    }
}

impl Norm {
    fn load(width: usize, from: VarBuilder) -> Result<Self> {
        let norm = candle_nn::layer_norm(width, 0.0, from)?;
        Ok(Self { weight: values(norm.weight())?, bias: norm.bias().map_or(Ok(vec![0.0; width]), values)? })
    }
}

impl RoundedBert {
    pub fn load(isa: Isa, checkpoint: Renamed, weights: &VarBuilder, config: &Config) -> Result<Self> {
        let (width, wide) = (config.hidden_size, config.intermediate_size);
        let layer = |index| {
            let from = weights.pp(format!("encoder.layer.{index}"));
            let dense = |name, shape| Dense::load(isa, shape, from.pp(name));
            Ok(Layer {
                query: dense("attention.self.query", [width, width])?,
                key: dense("attention.self.key", [width, width])?,
                value: dense("attention.self.value", [width, width])?,
                attended: dense("attention.output.dense", [width, width])?,
                middle_norm: Norm::load(width, from.pp("attention.output.LayerNorm"))?,
                up: dense("intermediate.dense", [wide, width])?,
                down: dense("output.dense", [width, wide])?,
                last_norm: Norm::load(width, from.pp("output.LayerNorm"))?,
            })
        };
        let table = |rows, name| values(&weights.get((rows, width), &format!("embeddings.{name}_embeddings.weight"))?);
        Ok(Self {
            isa,
            checkpoint,
            positions: table(config.max_position_embeddings, "position")?,
            segments: table(config.type_vocab_size, "token_type")?,
            norm: Norm::load(width, weights.pp("embeddings.LayerNorm"))?,
            layers: (0..config.num_hidden_layers).into_par_iter().map(layer).collect::<Result<_>>()?,
            config: config.clone(),
        })
    }

    /// The last hidden states of the first `outputs` tokens.
    pub fn forward(&self, tokens: &[u32], segments: &[u32], outputs: usize) -> Result<Vec<f32>> {
        let width = self.config.hidden_size;
        let mut hidden = self.checkpoint.word_vectors(tokens, [self.config.vocab_size, width])?;
        for (row, &segment) in hidden.chunks_exact_mut(width).zip(segments) {
            self.isa.add(&self.segments[segment as usize * width..][..width], row);
        }
        self.add_and_norm(&self.positions[..hidden.len()], &mut hidden, &self.norm);
        for (index, layer) in self.layers.iter().enumerate() {
            self.layer(layer, &mut hidden, if index + 1 == self.layers.len() { outputs } else { tokens.len() });
        }
        hidden.truncate(outputs * width);
        Ok(hidden)
    }

    /// Leaves only the first `rows` rows in `hidden`.
    fn layer(&self, layer: &Layer, hidden: &mut Vec<f32>, rows: usize) {
        let (isa, width, mut input) = (self.isa, self.config.hidden_size, Quantized::default());
        input.fill(isa, hidden, width);
        let [keys, values] = [&layer.key, &layer.value].map(|dense| dense.apply(&input, hidden.len() / width));
        if rows * width < hidden.len() {
            hidden.truncate(rows * width);
            input.fill(isa, hidden, width);
        }
        let attended = self.attend(&layer.query.apply(&input, rows), &keys, &values);
        input.fill(isa, &attended, width);
        self.add_and_norm(&layer.attended.apply(&input, rows), hidden, &layer.middle_norm);
        input.fill(isa, hidden, width);
        let mut wide = layer.up.apply(&input, rows);
        isa.gelu(&mut wide);
        input.fill(isa, &wide, self.config.intermediate_size);
        self.add_and_norm(&layer.down.apply(&input, rows), hidden, &layer.last_norm);
    }

    fn attend(&self, queries: &[f32], keys: &[f32], values: &[f32]) -> Vec<f32> {
        let (isa, width) = (self.isa, self.config.hidden_size);
        let (size, count) = (width / self.config.num_attention_heads, keys.len() / width);
        let (mut out, mut turned) = (vec![0.0; queries.len()], vec![0.0; size * count]);
        let mut weights = vec![0.0; queries.len() / width * count];
        for start in (0..width).step_by(size) {
            let [queries, keys, values] =
                [queries, keys, values].map(|all| Matrix::new(all, width).columns(start..start + size));
            MatrixMut::new(&mut turned, count).copy_from(keys.transposed());
            isa.multiply(queries, Matrix::new(&turned, count), Write::Replace, MatrixMut::new(&mut weights, count));
            isa.softmax(&mut weights, count, (size as f32).sqrt().recip());
            let target = MatrixMut::new(&mut out, width).columns(start..start + size);
            isa.multiply(Matrix::new(&weights, count), values, Write::Replace, target);
        }
        out
    }

    fn add_and_norm(&self, addition: &[f32], hidden: &mut [f32], norm: &Norm) {
        self.isa.add(addition, hidden);
        self.isa.layer_norm(hidden, &norm.weight, &norm.bias, self.config.layer_norm_eps as f32);
    }
}
