//! DeBERTa's disentangled attention (He et al., 2021): a score also depends on how far apart its two tokens are.

use anyhow::{Context, Result, ensure};
use candle_nn::{Module, VarBuilder, layer_norm, linear};
use candle_transformers::models::debertav2::Config;
use ragwell_kernels::{Isa, Matrix, MatrixMut, Pairs, Write};
use ragwell_weights::packed_file::{PackedFile, Words};
use rayon::prelude::*;

use crate::layers::{Memory, values};

/// How distances map to the rows of the table of relative positions.
#[derive(Clone, Copy)]
pub struct Buckets {
    /// The rows on each side of distance 0.
    span: usize,
    max_distance: usize,
}

impl Buckets {
    /// Fails for the variants of the architecture that DeBERTa-v3 does not use.
    pub fn of(config: &Config) -> Result<Self> {
        let has = |term: &str| config.pos_att_type.iter().any(|listed| listed == term);
        let is_v3 = config.relative_attention
            && !config.position_biased_input
            && config.share_att_key == Some(true)
            && config.norm_rel_ebd.as_deref() == Some("layer_norm")
            && config.conv_kernel_size.unwrap_or(0) == 0
            && config.embedding_size.is_none_or(|size| size == config.hidden_size)
            && config.type_vocab_size == 0
            && has("c2p")
            && has("p2c");
        ensure!(is_v3, "its kind of DeBERTa is not supported; use a DeBERTa-v3 model");
        let span = config.position_buckets.and_then(|buckets| usize::try_from(buckets).ok()).filter(|&span| span > 1);
        let max_distance = usize::try_from(config.max_relative_positions).ok().filter(|&distance| distance > 0);
        Ok(Self {
            span: span.context("it has no `position_buckets`; use a DeBERTa-v3 model")?,
            max_distance: max_distance.unwrap_or(config.max_position_embeddings),
        })
    }

    /// The row for a query that stands `distance` after its key. Far distances share rows, on a logarithmic scale.
    fn row(self, distance: isize) -> usize {
        let exact = (self.span / 2) as f32;
        let length = distance.unsigned_abs() as f32;
        let scale = (length / exact).ln() / ((self.max_distance - 1) as f32 / exact).ln();
        let bucket = if length <= exact { length } else { (scale * (exact - 1.0)).ceil() + exact };
        (self.span as isize + distance.signum() * bucket as isize).clamp(0, 2 * self.span as isize - 1) as usize
    }
}

/// The table of relative positions, as one layer's queries and keys.
pub struct RelativePositions {
    buckets: Buckets,
    heads: usize,
    head_size: usize,
    /// For each head its queries, and then for each its keys: pairs of bf16, with a column for each of the table's rows.
    words: Words,
}

impl RelativePositions {
    /// What a packed file keeps for the layer.
    pub fn pack(isa: Isa, config: &Config, encoder: &VarBuilder, layer: usize) -> Result<Vec<u32>> {
        let columns = 2 * Buckets::of(config)?.span;
        let width = config.hidden_size;
        let size = width / config.num_attention_heads;
        let table = encoder.get((columns, width), "rel_embeddings.weight")?;
        let table = layer_norm(width, config.layer_norm_eps, encoder.pp("LayerNorm"))?.forward(&table)?;
        let mut words = Vec::new();
        for name in ["query", "key"] {
            let projection = linear(width, width, encoder.pp(format!("layer.{layer}.attention.self.{name}")))?;
            let projected = values(&projection.forward(&table)?)?;
            for first in (0..width).step_by(size) {
                let mut of_head = vec![0; size.div_ceil(2) * columns];
                isa.write_pairs(
                    Matrix::new(&projected, width).columns(first..first + size).transposed(),
                    &mut of_head,
                    columns,
                );
                words.extend(of_head);
            }
        }
        Ok(words)
    }

    pub fn open(config: &Config, file: &PackedFile, name: &str) -> Result<Self> {
        let buckets = Buckets::of(config)?;
        let heads = config.num_attention_heads;
        let head_size = config.hidden_size / heads;
        let words = file.words(name, 2 * heads * head_size.div_ceil(2) * 2 * buckets.span)?;
        Ok(Self { buckets, heads, head_size, words })
    }

    fn queries(&self, head: usize) -> Pairs<'_> {
        let length = self.words.len() / (2 * self.heads);
        Pairs::new(&self.words[head * length..][..length], 2 * self.buckets.span).rows(0..self.head_size)
    }

    fn keys(&self, head: usize) -> Pairs<'_> {
        self.queries(self.heads + head)
    }

    /// Prepares the attention to tokens with these keys, a row for each.
    pub fn beside(&self, isa: Isa, keys: &[f32]) -> RelativeAttention<'_> {
        let heads = self.heads;
        let size = self.head_size;
        let width = heads * size;
        let count = keys.len() / width;
        let rows: Vec<usize> =
            (1 - count as isize..count as isize).map(|distance| self.buckets.row(distance)).collect();
        let used = rows[0]..rows[rows.len() - 1] + 1;
        let mut key_scores = vec![0.0; heads * count * used.len()];
        key_scores.par_chunks_mut(count * used.len()).enumerate().for_each(|(head, scores)| {
            let positions = self.queries(head).columns(used.clone());
            let own_keys = Matrix::new(keys, width).columns(head * size..(head + 1) * size);
            isa.multiply(own_keys, positions, Write::Replace, MatrixMut::new(scores, used.len()));
        });
        RelativeAttention { positions: self, count, rows, key_scores }
    }
}

pub struct RelativeAttention<'a> {
    positions: &'a RelativePositions,
    count: usize,
    /// The table's row for each distance, from `1 - count` up.
    rows: Vec<usize>,
    /// For each head and key, its score against each row that is in use.
    key_scores: Vec<f32>,
}

impl RelativeAttention<'_> {
    /// As [`Memory::attend`], for queries that begin at the token `first`.
    pub fn attend(&self, isa: Isa, memory: &Memory, first: usize, queries: &mut [f32]) {
        let count = self.count;
        let heads = self.positions.heads;
        let size = self.positions.head_size;
        let query_count = queries.len() / (size * heads);
        let used = self.key_scores.len() / (heads * count);
        let near = self.rows[first]..self.rows[first + query_count + count - 2] + 1;
        let mut query_scores = vec![0.0; query_count * near.len()];
        // Three terms are summed, and the scale makes up for that.
        let scale = (3.0 * size as f32).sqrt().recip();
        memory.attend_with(isa, scale, queries, |head, own_queries, mut scores| {
            let positions = self.positions.keys(head).columns(near.clone());
            isa.multiply(own_queries, positions, Write::Replace, MatrixMut::new(&mut query_scores, near.len()));
            let key_scores = &self.key_scores[head * count * used..][..count * used];
            for query in 0..query_count {
                let by_row = &query_scores[query * near.len()..][..near.len()];
                let rows = self.rows[first + query..][..count].iter().rev();
                for ((score, row), of_key) in scores.row(query).iter_mut().zip(rows).zip(key_scores.chunks_exact(used))
                {
                    *score += by_row[row - near.start] + of_key[row - self.rows[0]];
                }
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_distances_have_a_row_each_and_far_ones_share() {
        let buckets = Buckets { span: 256, max_distance: 512 };
        let rows = [0, 1, -1, 128, -128, 129, 256, -256, 510].map(|distance| buckets.row(distance));
        assert_eq!(rows, [256, 257, 255, 384, 128, 385, 448, 64, 511]);
    }
}
