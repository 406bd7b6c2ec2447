//! Causal attention over a paged cache. Nothing beyond one tile's scores is stored.

use std::iter::zip;
use std::ops::Range;

use ragwell_kernels::{Matrix, MatrixMut, SCORE_LANES, Write};
use rayon::prelude::*;

use super::Layer;
use crate::activations::Buffer;
use crate::bands::{Band, Span};
use crate::cache::{Cache, Entries, PAGE_TOKENS};
use crate::spare::Spare;

/// The queries that are scored together.
pub const QUERY_ROWS: usize = 96;

/// The rows that a pass adds to one sequence.
pub struct Sequence<'a> {
    pub span: Span,
    pub cache: &'a mut Cache,
    /// For every row of a prompt with several answers: 0 for the prompt, and then its answer's number. A row sees the
    /// prompt and its own answer. None for a plain sequence.
    pub branches: &'a [u32],
}

impl Sequence<'_> {
    /// Sets the scores of the keys that its row `query` does not see to −∞.
    pub(crate) fn hide(&self, query: usize, scores: &mut [f32]) {
        scores[query + 1..].fill(f32::NEG_INFINITY);
        if let Some(&own) = self.branches.get(query).filter(|&&own| own != 0) {
            let prompt = self.branches.partition_point(|&branch| branch == 0);
            for (score, &branch) in zip(&mut scores[prompt..query], &self.branches[prompt..]) {
                *score = if branch == own { *score } else { f32::NEG_INFINITY };
            }
        }
    }
}

/// The query heads that share one key head, for some rows. They are the rows of one product, so that its keys are read
/// once.
pub struct Tile<'a> {
    pub layer: &'a Layer<'a>,
    pub kv_head: usize,
    /// In the sequence.
    pub rows: Range<usize>,
}

impl Tile<'_> {
    /// Of a row of scores.
    pub fn width(&self) -> usize {
        self.rows.end.next_multiple_of(SCORE_LANES)
    }

    /// A row for each query, from a row for each token.
    pub fn by_query(&self, by_token: Matrix) -> Spare {
        let width = self.layer.group() * self.layer.shape.head_size;
        let mut vectors = Spare::take(self.rows.len() * width);
        MatrixMut::new(&mut vectors, width).copy_from(by_token);
        vectors
    }

    /// Each vector's product with each of the cache's keys.
    pub fn score(&self, vectors: &[f32], cache: &Cache, slot: usize) -> Spare {
        let Layer { isa, shape, .. } = *self.layer;
        let width = self.width();
        let mut scores = Spare::take(vectors.len() / shape.head_size * width);
        for page in cache.pages(shape, slot, self.kv_head, self.rows.end) {
            let columns = page.positions.start..width.min(page.positions.start + PAGE_TOKENS);
            let keys = page.keys.columns(0..columns.len());
            let scores = MatrixMut::new(&mut scores, width).columns(columns);
            isa.multiply(Matrix::new(vectors, shape.head_size), keys, Write::Replace, scores);
        }
        scores
    }

    /// The cache's values, summed with each row of weights.
    pub fn mix(&self, weights: &[f32], cache: &Cache, slot: usize, vectors: &mut [f32]) {
        let Layer { isa, shape, .. } = *self.layer;
        for page in cache.pages(shape, slot, self.kv_head, self.rows.end) {
            let write = if page.positions.start == 0 { Write::Replace } else { Write::Add };
            let weights = Matrix::new(weights, self.width()).columns(page.positions);
            isa.multiply(weights, page.values, write, MatrixMut::new(vectors, shape.head_size));
        }
    }
}

impl Layer<'_> {
    pub fn score_scale(&self) -> f32 {
        (self.shape.head_size as f32).sqrt().recip()
    }

    /// The query heads for each key head.
    pub fn group(&self) -> usize {
        self.shape.heads / self.shape.kv_heads
    }

    /// The tokens in a `Tile`.
    pub fn tile_height(&self) -> usize {
        (QUERY_ROWS / self.group()).max(1)
    }

    /// The keys and values that the bands have for one of the pass's sequences.
    pub fn entries<'b>(&self, bands: &'b [Band], sequence: usize) -> Vec<Entries<'b>> {
        let queries = self.shape.heads * self.shape.head_size;
        let shared = self.shape.kv_heads * self.shape.head_size;
        let mut entries = Vec::new();
        for band in bands {
            let mut end = 0;
            for &(number, span) in &band.spans {
                end += span.count;
                if number == sequence {
                    let rows = band.heads.matrix().rows(end - span.count..end);
                    let [keys, values] = [queries, queries + shared].map(|first| rows.columns(first..first + shared));
                    entries.push(Entries { places: span.first..span.first + span.count, keys, values });
                }
            }
        }
        entries
    }

    pub(super) fn remember(&self, bands: &[Band], sequences: &mut [Sequence], slot: usize) {
        sequences.par_iter_mut().enumerate().for_each(|(number, sequence)| {
            sequence.cache.put(self.isa, self.shape, slot, &self.entries(bands, number));
        });
    }

    pub(super) fn attend(
        &self,
        heads: &Buffer,
        spans: &[(usize, Span)],
        sequences: &[Sequence],
        slot: usize,
        [attended, log_sums]: [&mut Buffer; 2],
    ) {
        let shape = self.shape;
        let width = shape.heads * shape.head_size;
        let height = self.tile_height();
        let all_wanted = spans.iter().map(|&(_, span)| self.wanted(span)).sum();
        let mut attended = attended.reshape(all_wanted, width).all_mut();
        let mut log_sums = log_sums.reshape(all_wanted, shape.heads).all_mut();
        let mut tasks = Vec::new();
        let mut end = 0;
        for &(sequence, span) in spans {
            let wanted = self.wanted(span);
            end += span.count;
            let out = attended.split_off_mut(..wanted * width).expect("sized for all spans");
            let sums = log_sums.split_off_mut(..wanted * shape.heads).expect("sized for all spans");
            let outs = MatrixMut::new(out, width).split_columns(self.group() * shape.head_size);
            let sums = MatrixMut::new(sums, shape.heads).split_columns(self.group());
            for (kv_head, ((columns, out), (_, sums))) in zip(outs, sums).enumerate() {
                for ((rows, out), (_, sums)) in zip(out.split_rows(height), sums.split_rows(height)) {
                    let from = |start: usize| start + rows.start..start + rows.end;
                    let queries = heads.matrix().rows(from(end - wanted)).columns(columns.clone());
                    let tile = Tile { layer: self, kv_head, rows: from(span.first + span.count - wanted) };
                    tasks.push((tile, &sequences[sequence], queries, [out, sums]));
                }
            }
        }
        let tasks = tasks.into_par_iter().with_max_len(4);
        tasks.for_each(|(tile, sequence, queries, outs)| self.attend_tile(&tile, sequence, slot, queries, outs));
    }

    fn attend_tile(&self, tile: &Tile, sequence: &Sequence, slot: usize, queries: Matrix, outs: [MatrixMut; 2]) {
        let [mut out, mut log_sums] = outs;
        let size = self.shape.head_size;
        let group = self.group();
        let mut vectors = tile.by_query(queries);
        let mut weights = tile.score(&vectors, sequence.cache, slot);
        let mut sums = Vec::with_capacity(QUERY_ROWS);
        for (index, scores) in weights.chunks_exact_mut(tile.width()).enumerate() {
            sequence.hide(tile.rows.start + index / group, scores);
            let [sum, log_sum] = self.isa.exponentiate(scores, self.score_scale());
            sums.push(sum);
            log_sums.row(index / group)[index % group] = log_sum;
        }
        tile.mix(&weights, sequence.cache, slot, &mut vectors);
        for (index, (vector, sum)) in zip(vectors.chunks_exact(size), sums).enumerate() {
            self.isa.scale_into(sum.recip(), vector, &mut out.row(index / group)[index % group * size..][..size]);
        }
    }
}
