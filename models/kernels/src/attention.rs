//! Causal attention for one tile of queries, over a prompt that several answers share.
//!
//! Scores are held as `[keys, queries]`: softmax then runs down the columns with no sum across lanes, and keys and
//! values are read where they lie. Nothing of a size beyond one tile's scores is stored.

use std::iter::zip;
use std::ops::Range;

use crate::elementwise::{exp, sum_of, vectorised};
use crate::{Aligned, Isa, Matrix, MatrixMut, TILE_ROWS, Write, zeros};

/// A value for each query of a tile.
type PerQuery = [f32; TILE_ROWS];

pub struct Attention<'a> {
    pub isa: Isa,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    /// The rows that the queries belong to; at most `TILE_ROWS`.
    pub rows: Range<usize>,
    pub queries: &'a [f32],
    /// From row 0 on.
    pub keys: &'a [f32],
    pub values: &'a [f32],
    /// For every row, 0 for the prompt or its answer's number. A row sees the prompt and its own answer.
    pub branches: &'a [u32],
}

/// What the forward pass returned.
pub struct Attended<'a> {
    pub out: &'a [f32],
    pub log_sums: &'a [PerQuery],
}

/// Those of the queries are replaced; those of the keys and values, from row 0 on, are added to.
pub struct AttentionGradients<'a> {
    pub queries: &'a mut [f32],
    pub keys: &'a mut [f32],
    pub values: &'a mut [f32],
}

pub struct AttentionScratch {
    weights: Aligned<PerQuery>,
    d_weights: Aligned<PerQuery>,
    turned: Aligned<PerQuery>,
    /// 0 or −∞ for the last keys, which not every query sees.
    mask: Aligned<PerQuery>,
}

impl Default for AttentionScratch {
    fn default() -> Self {
        Self { weights: zeros(0), d_weights: zeros(0), turned: zeros(0), mask: zeros(0) }
    }
}

impl Attention<'_> {
    /// `log_sums` gets each head's softmax denominators.
    pub fn forward(&self, out: &mut [f32], log_sums: &mut [PerQuery], scratch: &mut AttentionScratch) {
        self.prepare(scratch);
        for (head, log_sums) in log_sums[..self.heads].iter_mut().enumerate() {
            self.score(head, scratch);
            let sums = self.exponentiate(&mut scratch.weights, log_sums);
            let target = self.head_mut(out, head);
            self.isa.multiply(
                self.by_key(&scratch.weights).transposed(),
                self.shared(self.values, head),
                Write::Replace,
                target,
            );
            for (row, sum) in zip(out.chunks_exact_mut(self.heads * self.head_size), sums) {
                let inverse = sum.recip();
                row[self.span(head)].iter_mut().for_each(|value| *value *= inverse);
            }
        }
    }

    pub fn backward(&self, from: Attended, d_out: &[f32], to: AttentionGradients, scratch: &mut AttentionScratch) {
        self.prepare(scratch);
        scratch.d_weights.resize(self.rows.end, [0.0; TILE_ROWS]);
        let (isa, width) = (self.isa, self.heads * self.head_size);
        for (head, log_sums) in from.log_sums[..self.heads].iter().enumerate() {
            self.score(head, scratch);
            let AttentionScratch { weights, d_weights, turned, .. } = scratch;
            self.against(self.shared(self.values, head), self.head(d_out, head), turned, d_weights);
            vectorised!(isa, {
                let mut means = [0.0; TILE_ROWS];
                for (mean, (out, d_out)) in zip(&mut means, zip(from.out.chunks(width), d_out.chunks(width))) {
                    *mean = sum_of(&out[self.span(head)], &d_out[self.span(head)], |a, b| a * b);
                }
                let (scale, log_sums) = (self.scale(), *log_sums);
                for (weights, d_weights) in zip(weights.iter_mut(), d_weights.iter_mut()) {
                    let (mut weight, mut d_weight) = (*weights, *d_weights);
                    for query in 0..TILE_ROWS {
                        weight[query] = exp(weight[query].mul_add(scale, -log_sums[query]));
                        d_weight[query] = weight[query] * (d_weight[query] - means[query]) * scale;
                    }
                    (*weights, *d_weights) = (weight, d_weight);
                }
            });
            let (weights, d_scores) = (self.by_key(weights), self.by_key(d_weights));
            isa.multiply(weights, self.head(d_out, head), Write::Add, self.shared_mut(to.values, head));
            isa.multiply(d_scores, self.head(self.queries, head), Write::Add, self.shared_mut(to.keys, head));
            let d_queries = self.head_mut(to.queries, head);
            isa.multiply(d_scores.transposed(), self.shared(self.keys, head), Write::Replace, d_queries);
        }
    }

    fn prepare(&self, scratch: &mut AttentionScratch) {
        assert!((1..=TILE_ROWS).contains(&self.rows.len()));
        scratch.weights.resize(self.rows.end, [0.0; TILE_ROWS]);
        scratch.turned.clear();
        scratch.turned.resize(self.head_size, [0.0; TILE_ROWS]);
        scratch.mask.clear();
        let seen_by_all = self.branches[..self.rows.start].partition_point(|&branch| branch == 0);
        for key in seen_by_all..self.rows.end {
            let mut mask = [0.0; TILE_ROWS];
            for (mask, row) in zip(&mut mask, self.rows.clone()) {
                let sees = key <= row && (self.branches[key] == 0 || self.branches[key] == self.branches[row]);
                *mask = if sees { 0.0 } else { f32::NEG_INFINITY };
            }
            scratch.mask.push(mask);
        }
    }

    /// Leaves the masked, unscaled scores in `scratch.weights`.
    fn score(&self, head: usize, scratch: &mut AttentionScratch) {
        let AttentionScratch { weights, turned, mask, .. } = scratch;
        self.against(self.shared(self.keys, head), self.head(self.queries, head), turned, weights);
        self.isa.add(mask.as_flattened(), weights[self.rows.end - mask.len()..].as_flattened_mut());
    }

    /// `per_key · per_queryᵀ`
    fn against(&self, per_key: Matrix, per_query: Matrix, turned: &mut [PerQuery], out: &mut [PerQuery]) {
        let turned = turned.as_flattened_mut();
        MatrixMut::new(turned, TILE_ROWS).columns(0..self.rows.len()).copy_from(per_query.transposed());
        let out = MatrixMut::new(out.as_flattened_mut(), TILE_ROWS);
        self.isa.multiply(per_key, Matrix::new(turned, TILE_ROWS), Write::Replace, out);
    }

    /// Softmax but for the division; returns the sums to divide by.
    fn exponentiate(&self, scores: &mut [PerQuery], log_sums: &mut PerQuery) -> PerQuery {
        let scale = self.scale();
        let (tops, sums) = vectorised!(self.isa, {
            let (mut tops, mut sums) = ([f32::NEG_INFINITY; TILE_ROWS], [0.0; TILE_ROWS]);
            for scores in scores.iter() {
                for query in 0..TILE_ROWS {
                    tops[query] = if scores[query] > tops[query] { scores[query] } else { tops[query] };
                }
            }
            for scores in scores.iter_mut() {
                for query in 0..TILE_ROWS {
                    scores[query] = exp((scores[query] - tops[query]) * scale);
                    sums[query] += scores[query];
                }
            }
            (tops, sums)
        });
        *log_sums = std::array::from_fn(|query| tops[query] * scale + sums[query].ln());
        sums
    }

    fn scale(&self) -> f32 {
        (self.head_size as f32).sqrt().recip()
    }

    fn span(&self, head: usize) -> Range<usize> {
        head * self.head_size..(head + 1) * self.head_size
    }

    fn by_key<'m>(&self, weights: &'m [PerQuery]) -> Matrix<'m> {
        Matrix::new(weights.as_flattened(), TILE_ROWS).columns(0..self.rows.len())
    }

    fn head<'m>(&self, per_query: &'m [f32], head: usize) -> Matrix<'m> {
        Matrix::new(per_query, self.heads * self.head_size).columns(self.span(head))
    }

    fn head_mut<'m>(&self, per_query: &'m mut [f32], head: usize) -> MatrixMut<'m> {
        MatrixMut::new(per_query, self.heads * self.head_size).columns(self.span(head))
    }

    /// The key or value head that the query head `head` shares with its neighbours.
    fn shared<'m>(&self, per_key: &'m [f32], head: usize) -> Matrix<'m> {
        let width = self.kv_heads * self.head_size;
        Matrix::new(&per_key[..self.rows.end * width], width).columns(self.span(head * self.kv_heads / self.heads))
    }

    fn shared_mut<'m>(&self, per_key: &'m mut [f32], head: usize) -> MatrixMut<'m> {
        let (width, span) = (self.kv_heads * self.head_size, self.span(head * self.kv_heads / self.heads));
        MatrixMut::new(&mut per_key[..self.rows.end * width], width).columns(span)
    }
}
