//! The parts that every encoder has, on ragwell's 8-bit CPU kernels.

use anyhow::{Result, ensure};
use candle_core::Tensor;
use candle_nn::VarBuilder;
use ragwell_kernels::{Isa, Matrix, MatrixMut, Packed, Quantized, Write};
use ragwell_weights::tensors::Checkpoint;

/// The most tokens that one core takes through a layer at once.
const TILE_ROWS: usize = 64;

/// The values in a tile, for so many tokens of this width.
pub fn tile_length(tokens: usize, width: usize) -> usize {
    width * tokens.div_ceil(tokens.div_ceil(TILE_ROWS).max(1)).next_multiple_of(4).max(4)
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
        vectors.extend(values(&checkpoint.read_rows(name, &shape, token..token + 1)?)?);
    }
    Ok(vectors)
}

pub struct Dense {
    weights: Packed,
    bias: Vec<f32>,
}

impl Dense {
    /// `weights` has a row for each output.
    pub fn new(isa: Isa, weights: &[f32], bias: Vec<f32>) -> Self {
        let inputs = weights.len() / bias.len();
        let mut packed = Packed::new(isa, bias.len(), inputs);
        packed.fill(0, 0, Matrix::new(weights, inputs));
        Self { weights: packed, bias }
    }

    pub fn load(isa: Isa, [outputs, inputs]: [usize; 2], from: VarBuilder) -> Result<Self> {
        Ok(Self::new(isa, &values(&from.get((outputs, inputs), "weight")?)?, values(&from.get(outputs, "bias")?)?))
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    pub fn apply(&self, input: &Quantized, out: &mut [f32]) {
        out.chunks_exact_mut(self.bias.len()).for_each(|row| row.copy_from_slice(&self.bias));
        self.weights.multiply(input, Write::Add, out);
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
    /// A column for each token.
    keys: Vec<f32>,
    values: Vec<f32>,
    width: usize,
}

impl Memory {
    /// Both have a row for each token.
    pub fn new(keys: &[f32], values: Vec<f32>, width: usize) -> Self {
        let mut turned = vec![0.0; keys.len()];
        MatrixMut::new(&mut turned, keys.len() / width).copy_from(Matrix::new(keys, width).transposed());
        Self { keys: turned, values, width }
    }

    /// Each head's result takes the place of its queries.
    pub fn attend(&self, isa: Isa, heads: usize, queries: &mut [f32]) {
        let scale = ((self.width / heads) as f32).sqrt().recip();
        self.attend_with(isa, heads, scale, queries, |_, _, _| {});
    }

    /// `adjust` gets each head's number and queries, and may change its scores before they are scaled.
    pub fn attend_with(
        &self,
        isa: Isa,
        heads: usize,
        scale: f32,
        queries: &mut [f32],
        mut adjust: impl FnMut(usize, Matrix, &mut [f32]),
    ) {
        let width = self.width;
        let size = width / heads;
        let count = self.keys.len() / width;
        let mut weights = vec![0.0; queries.len() / width * count];
        for (head, keys) in self.keys.chunks_exact(size * count).enumerate() {
            let columns = head * size..(head + 1) * size;
            let own_queries = Matrix::new(queries, width).columns(columns.clone());
            isa.multiply(own_queries, Matrix::new(keys, count), Write::Replace, MatrixMut::new(&mut weights, count));
            adjust(head, own_queries, &mut weights);
            isa.softmax(&mut weights, count, scale);
            let values = Matrix::new(&self.values, width).columns(columns.clone());
            let target = MatrixMut::new(queries, width).columns(columns);
            isa.multiply(Matrix::new(&weights, count), values, Write::Replace, target);
        }
    }
}
