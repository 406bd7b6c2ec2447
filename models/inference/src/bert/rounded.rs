//! BERT's forward pass on ragwell's 8-bit CPU kernels.

use anyhow::Result;
use candle_core::Tensor;
use candle_nn::VarBuilder;
use candle_transformers::models::bert::Config;
use ragwell_kernels::{Isa, Matrix, MatrixMut, Packed, Quantized, Write};
use rayon::prelude::*;

use super::family::Renamed;

/// The most tokens that one core takes through a layer at once.
const TILE_ROWS: usize = 64;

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

    fn apply(&self, input: &Quantized, out: &mut [f32]) {
        out.chunks_exact_mut(self.bias.len()).for_each(|row| row.copy_from_slice(&self.bias));
        self.weights.multiply(input, Write::Add, out);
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

    /// Leaves only the first `rows` rows in `hidden`. Its tiles go to whichever core is free.
    fn layer(&self, layer: &Layer, hidden: &mut Vec<f32>, rows: usize) {
        let (isa, width) = (self.isa, self.config.hidden_size);
        let (count, mut keys, mut values) = (hidden.len() / width, vec![0.0; hidden.len()], vec![0.0; hidden.len()]);
        let tile = width * count.div_ceil(count.div_ceil(TILE_ROWS).max(1)).next_multiple_of(4).max(4);
        let tiles = hidden.par_chunks(tile).zip(keys.par_chunks_mut(tile).zip(values.par_chunks_mut(tile)));
        tiles.for_each(|(hidden, (keys, values))| {
            let mut input = Quantized::default();
            input.fill(isa, hidden, width);
            layer.key.apply(&input, keys);
            layer.value.apply(&input, values);
        });
        let mut turned = vec![0.0; keys.len()];
        MatrixMut::new(&mut turned, count).copy_from(Matrix::new(&keys, width).transposed());
        hidden.truncate(rows * width);
        hidden.par_chunks_mut(tile).for_each(|hidden| self.finish_tile(layer, hidden, &turned, &values));
    }

    /// `keys` has a column for each token.
    fn finish_tile(&self, layer: &Layer, hidden: &mut [f32], keys: &[f32], values: &[f32]) {
        let (isa, width, wide_width) = (self.isa, self.config.hidden_size, self.config.intermediate_size);
        let (mut input, mut narrow) = (Quantized::default(), vec![0.0; hidden.len()]);
        let mut wide = vec![0.0; hidden.len() / width * wide_width];
        input.fill(isa, hidden, width);
        layer.query.apply(&input, &mut narrow);
        self.attend(&mut narrow, keys, values);
        input.fill(isa, &narrow, width);
        layer.attended.apply(&input, &mut narrow);
        self.add_and_norm(&narrow, hidden, &layer.middle_norm);
        input.fill(isa, hidden, width);
        layer.up.apply(&input, &mut wide);
        isa.gelu(&mut wide);
        input.fill(isa, &wide, wide_width);
        layer.down.apply(&input, &mut narrow);
        self.add_and_norm(&narrow, hidden, &layer.last_norm);
    }

    /// Each head's result takes the place of its queries.
    fn attend(&self, queries: &mut [f32], keys: &[f32], values: &[f32]) {
        let (isa, width) = (self.isa, self.config.hidden_size);
        let (size, count) = (width / self.config.num_attention_heads, keys.len() / width);
        let mut weights = vec![0.0; queries.len() / width * count];
        for (start, keys) in (0..width).step_by(size).zip(keys.chunks_exact(size * count)) {
            let (head, scores) = (start..start + size, MatrixMut::new(&mut weights, count));
            isa.multiply(
                Matrix::new(queries, width).columns(head.clone()),
                Matrix::new(keys, count),
                Write::Replace,
                scores,
            );
            isa.softmax(&mut weights, count, (size as f32).sqrt().recip());
            let (values, target) = (Matrix::new(values, width), MatrixMut::new(queries, width));
            isa.multiply(
                Matrix::new(&weights, count),
                values.columns(head.clone()),
                Write::Replace,
                target.columns(head),
            );
        }
    }

    fn add_and_norm(&self, addition: &[f32], hidden: &mut [f32], norm: &Norm) {
        self.isa.add(addition, hidden);
        self.isa.layer_norm(hidden, &norm.weight, &norm.bias, self.config.layer_norm_eps as f32);
    }
}
