//! Attention, a block of rows at a time. The backward pass computes each block's weights again, so none is kept.
//!
//! It is in f32: Qwen's key biases make scores far too large for bf16's eight bits.

use std::ops::Range;

use candle_core::{D, Result, Tensor};

use super::pass::{Block, Pass};

/// Each tensor is `[kv_heads, rows, heads for each, size]`.
pub struct Attention {
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
}

impl Attention {
    /// From `[rows, heads, size]`, rotated.
    pub fn new([queries, keys, values]: [Tensor; 3]) -> Result<Self> {
        let (_, kv_heads, size) = keys.dims3()?;
        Ok(Self {
            queries: by_key_head(&(queries / (size as f64).sqrt())?, kv_heads)?,
            keys: by_key_head(&keys, kv_heads)?,
            values: by_key_head(&values, kv_heads)?,
        })
    }

    /// `[kv_heads, rows · heads for each, keys]`
    fn weights(&self, block: &Block, pass: &Pass) -> Result<Tensor> {
        let scores = part(&self.queries, &block.rows)?.matmul(&part(&self.keys, &block.keys)?.t()?)?;
        let by_row = scores.reshape((scores.dim(0)?, block.rows.len(), (), block.keys.len()))?;
        candle_nn::ops::softmax_last_dim(&by_row.broadcast_add(&pass.mask(block)?)?)?.reshape(scores.shape())
    }

    /// `[rows, heads, size]`
    pub fn forward(&self, pass: &Pass) -> Result<Tensor> {
        let out = self.queries.zeros_like()?;
        for block in &pass.blocks {
            set(&out, &block.rows, &self.weights(block, pass)?.matmul(&part(&self.values, &block.keys)?)?)?;
        }
        by_row(&out)
    }

    /// The gradients of what `new` was given.
    pub fn backward(&self, d_out: &Tensor, pass: &Pass) -> Result<[Tensor; 3]> {
        let (kv_heads, _, _, size) = self.keys.dims4()?;
        let d_out = by_key_head(d_out, kv_heads)?;
        let (d_queries, d_keys, d_values) =
            (self.queries.zeros_like()?, self.keys.zeros_like()?, self.values.zeros_like()?);
        for block @ Block { rows, keys, .. } in &pass.blocks {
            let add = |sum: &Tensor, more: Tensor| set(sum, keys, &(part(sum, keys)? + more)?);
            let (weights, d_out) = (self.weights(block, pass)?, part(&d_out, rows)?);
            add(&d_values, weights.t()?.matmul(&d_out)?)?;
            let weighted = (d_out.matmul(&part(&self.values, keys)?.t()?)? * &weights)?;
            let d_scores = (&weighted - weights.broadcast_mul(&weighted.sum_keepdim(D::Minus1)?)?)?;
            set(&d_queries, rows, &d_scores.matmul(&part(&self.keys, keys)?)?)?;
            add(&d_keys, d_scores.t()?.matmul(&part(&self.queries, rows)?)?)?;
        }
        Ok([(by_row(&d_queries)? / (size as f64).sqrt())?, by_row(&d_keys)?, by_row(&d_values)?])
    }
}

fn by_key_head(heads: &Tensor, kv_heads: usize) -> Result<Tensor> {
    let (rows, _, size) = heads.dims3()?;
    heads.reshape((rows, kv_heads, (), size))?.transpose(0, 1)?.contiguous()
}

fn by_row(heads: &Tensor) -> Result<Tensor> {
    let (_, rows, _, size) = heads.dims4()?;
    heads.transpose(0, 1)?.reshape((rows, (), size))
}

/// A view of some rows as `[kv_heads, rows · heads for each, size]`: the query heads that share a key head are stacked.
fn part(heads: &Tensor, rows: &Range<usize>) -> Result<Tensor> {
    let each = heads.dim(2)?;
    heads.flatten(1, 2)?.narrow(1, rows.start * each, rows.len() * each)
}

/// Writes a [`part`] in place.
fn set(heads: &Tensor, rows: &Range<usize>, values: &Tensor) -> Result<()> {
    let (kv_heads, _, each, size) = heads.dims4()?;
    heads.slice_set(&values.reshape((kv_heads, rows.len(), each, size))?, 1, rows.start)
}
