//! The parts that every encoder has, on ragwell's 8-bit CPU kernels.

use std::iter::zip;

use anyhow::{Result, ensure};
use candle_core::Tensor;
use candle_nn::VarBuilder;
use ragwell_kernels::{Bits, Isa, Matrix, MatrixMut, Packed, PairsBuffer, Quantized, SCORE_LANES, Write};
use ragwell_weights::tensors::Checkpoint;
use rayon::prelude::*;

/// The most tokens that one core takes through a layer at once.
const TILE_ROWS: usize = 96;

/// The values in a tile, for so many tokens of this width.
pub fn tile_length(tokens: usize, width: usize) -> usize {
    width
        * tokens
            .div_ceil(tokens.div_ceil(TILE_ROWS).max(1).next_multiple_of(rayon::current_num_threads()))
            .next_multiple_of(6)
            .max(6)
}

pub fn values(tensor: &Tensor) -> Result<Vec<f32>> {
    Ok(tensor.flatten_all()?.to_vec1()?)
}

pub fn with_unit_length(vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    vector.into_iter().map(|value| value / length).collect()
}

/// The tokens' rows of the table `name`, read from the file: a whole table would take much memory.
pub fn word_vectors(checkpoint: &Checkpoint, name: &str, tokens: &[u32], shape: [usize; 2]) -> Result<Vec<f32>> {
    let mut vectors = Vec::new();
    for token in tokens.iter().map(|&token| token as usize) {
        ensure!(token < shape[0], "the tokenizer gave the id {token}, which the model lacks");
        checkpoint.append_rows(name, &shape, token..token + 1, &mut vectors)?;
    }
    Ok(vectors)
}

pub struct Dense {
    isa: Isa,
    weights: Packed,
    bias: Vec<f32>,
}

impl Dense {
    /// `weights` has a row for each output.
    pub fn new(isa: Isa, weights: &[f32], bias: Vec<f32>) -> Self {
        Self::packed(isa, Packed::round(isa, Bits::Eight, weights, weights.len() / bias.len()), bias)
    }

    pub fn packed(isa: Isa, weights: Packed, bias: Vec<f32>) -> Self {
        Self { isa, weights, bias }
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    pub fn apply(&self, input: &Quantized, out: &mut [f32]) {
        self.weights.multiply(self.isa, input, &self.bias, out);
    }
}

pub struct Norm {
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
}

impl Norm {
    pub fn load(width: usize, from: VarBuilder) -> Result<Self> {
        let norm = candle_nn::layer_norm(width, 0.0, from)?;
        Ok(Self { weight: values(norm.weight())?, bias: norm.bias().map_or(Ok(vec![0.0; width]), values)? })
    }
}

/// The keys and values of tokens that all see each other.
pub struct Memory {
    /// For each head, with a column for each token.
    keys: Vec<PairsBuffer>,
    values: PairsBuffer,
    count: usize,
    width: usize,
}

impl Memory {
    /// Both have a row for each token.
    pub fn new(isa: Isa, keys: &[f32], values: &[f32], width: usize, heads: usize) -> Self {
        let size = width / heads;
        let of_head = |head: usize| Matrix::new(keys, width).columns(head * size..(head + 1) * size).transposed();
        Self {
            keys: (0..heads).into_par_iter().map(|head| PairsBuffer::new(isa, of_head(head))).collect(),
            values: PairsBuffer::new(isa, Matrix::new(values, width)),
            count: keys.len() / width,
            width,
        }
    }

    /// Each head's result takes the place of its queries.
    pub fn attend(&self, isa: Isa, queries: &mut [f32]) {
        let scale = ((self.width / self.keys.len()) as f32).sqrt().recip();
        self.attend_with(isa, scale, queries, |_, _, _| {});
    }

    /// `adjust` gets each head's number and queries, and may change its scores before they are scaled.
    pub fn attend_with(
        &self,
        isa: Isa,
        scale: f32,
        queries: &mut [f32],
        mut adjust: impl FnMut(usize, Matrix, MatrixMut),
    ) {
        let Self { count, width, .. } = *self;
        let size = width / self.keys.len();
        let rows = queries.len() / width;
        let padded = count.next_multiple_of(SCORE_LANES);
        let mut weights = vec![0.0; rows * padded];
        let mut sums = vec![0.0; rows];
        let mut results = vec![0.0; rows * size];
        for (head, keys) in self.keys.iter().enumerate() {
            let columns = head * size..(head + 1) * size;
            let own_queries = Matrix::new(queries, width).columns(columns.clone());
            let mut scores = MatrixMut::new(&mut weights, padded).columns(0..count);
            isa.multiply(own_queries, keys.view(), Write::Replace, scores.reborrow());
            adjust(head, own_queries, scores);
            for (scores, sum) in zip(weights.chunks_exact_mut(padded), &mut sums) {
                scores[count..].fill(f32::NEG_INFINITY);
                [*sum, _] = isa.exponentiate(scores, scale);
            }
            let values = self.values.view().columns(columns.clone());
            let weights = Matrix::new(&weights, padded).columns(0..count);
            isa.multiply(weights, values, Write::Replace, MatrixMut::new(&mut results, size));
            for (row, (result, sum)) in zip(queries.chunks_exact_mut(width), zip(results.chunks_exact(size), &sums)) {
                isa.scale_into(sum.recip(), result, &mut row[columns.clone()]);
            }
        }
    }
}
