//! BERT's forward pass on ragwell's 8-bit CPU kernels.

use std::path::Path;

use anyhow::Result;
use candle_nn::VarBuilder;
use candle_transformers::models::bert::Config;
use candle_transformers::models::debertav2;
use ragwell_kernels::{Bits, Isa, Packed, Quantized};
use ragwell_weights::packed_file::{PackedFile, PackedWriter};
use rayon::prelude::*;

use super::family::Renamed;
use super::relative::RelativePositions;
use crate::layers::{Dense, Memory, Norm, tile_length, values};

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
    /// Only DeBERTa has these.
    relative: Option<RelativePositions>,
}

/// A layer's matrices in the order of its fields, each with its outputs and inputs.
fn matrices(config: &Config, layer: usize) -> [(String, [usize; 2]); 6] {
    let width = config.hidden_size;
    let wide = config.intermediate_size;
    [
        ("attention.self.query", [width, width]),
        ("attention.self.key", [width, width]),
        ("attention.self.value", [width, width]),
        ("attention.output.dense", [width, width]),
        ("intermediate.dense", [wide, width]),
        ("output.dense", [width, wide]),
    ]
    .map(|(name, shape)| (format!("encoder.layer.{layer}.{name}"), shape))
}

fn positions_name(layer: usize) -> String {
    format!("encoder.layer.{layer}.relative_positions")
}

/// The model's files, and what they say.
pub struct Source<'a> {
    pub folder: &'a Path,
    pub weights: &'a VarBuilder<'a>,
    pub config: &'a Config,
    pub deberta: Option<&'a debertav2::Config>,
}

impl Source<'_> {
    fn pack(&self, isa: Isa, file: &mut PackedWriter) -> Result<()> {
        for layer in 0..self.config.num_hidden_layers {
            let round = |(name, [outputs, inputs]): (String, [usize; 2])| {
                let weights = values(&self.weights.pp(&name).get((outputs, inputs), "weight")?)?;
                anyhow::Ok((name, Packed::round(isa, Bits::Eight, &weights, inputs)))
            };
            for (name, packed) in matrices(self.config, layer).into_par_iter().map(round).collect::<Result<Vec<_>>>()? {
                file.put_matrix(&name, &packed)?;
            }
            if let Some(config) = self.deberta {
                file.put(
                    &positions_name(layer),
                    &RelativePositions::pack(isa, config, &self.weights.pp("encoder"), layer)?,
                )?;
            }
        }
        Ok(())
    }
}

impl RoundedBert {
    /// The first call for a model packs it into `cache`.
    pub fn load(isa: Isa, checkpoint: Renamed, source: Source, cache: &Path) -> Result<Self> {
        let Source { folder, weights, config, deberta } = source;
        let width = config.hidden_size;
        let file = PackedFile::open(folder, "encoder", cache, |file| source.pack(isa, file))?;
        let layer = |index| {
            let from = weights.pp(format!("encoder.layer.{index}"));
            let [query, key, value, attended, up, down] = matrices(config, index).map(|(name, shape)| {
                let bias = values(&weights.pp(&name).get(shape[0], "bias")?)?;
                anyhow::Ok(Dense::packed(isa, file.matrix(&name, Bits::Eight, shape)?, bias))
            });
            Ok(Layer {
                query: query?,
                key: key?,
                value: value?,
                attended: attended?,
                middle_norm: Norm::load(width, from.pp("attention.output.LayerNorm"))?,
                up: up?,
                down: down?,
                last_norm: Norm::load(width, from.pp("output.LayerNorm"))?,
                relative: deberta
                    .map(|config| RelativePositions::open(config, &file, &positions_name(index)))
                    .transpose()?,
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
        let tile = tile_length(count, width);
        let tiles = hidden.par_chunks(tile).zip(keys.par_chunks_mut(tile).zip(values.par_chunks_mut(tile)));
        tiles.for_each(|(hidden, (keys, values))| {
            let mut input = Quantized::default();
            input.fill(isa, hidden, width);
            layer.key.apply(&input, keys);
            layer.value.apply(&input, values);
        });
        let memory = Memory::new(isa, &keys, &values, width, self.config.num_attention_heads);
        hidden.truncate(rows * width);
        let relative = layer.relative.as_ref().map(|positions| positions.beside(isa, &keys));
        hidden.par_chunks_mut(tile).enumerate().for_each(|(index, hidden)| {
            self.finish_tile(layer, hidden, |queries| match &relative {
                Some(relative) => relative.attend(isa, &memory, index * tile / width, queries),
                None => memory.attend(isa, queries),
            });
        });
    }

    fn finish_tile(&self, layer: &Layer, hidden: &mut [f32], attend: impl FnOnce(&mut [f32])) {
        let (isa, width, wide_width) = (self.isa, self.config.hidden_size, self.config.intermediate_size);
        let (mut input, mut narrow) = (Quantized::default(), vec![0.0; hidden.len()]);
        let mut wide = vec![0.0; hidden.len() / width * wide_width];
        input.fill(isa, hidden, width);
        layer.query.apply(&input, &mut narrow);
        attend(&mut narrow);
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

    fn add_and_norm(&self, addition: &[f32], hidden: &mut [f32], norm: &Norm) {
        self.isa.add(addition, hidden);
        self.isa.layer_norm(hidden, &norm.weight, &norm.bias, self.config.layer_norm_eps as f32);
    }
}
