//! Attention's backward pass. It computes each tile's weights again, so memory stays linear in the sequence's length.

use std::iter::zip;

use ragwell_kernels::{Matrix, MatrixMut, PairsBuffer, Write};
use rayon::prelude::*;

use crate::activations::Buffer;
use crate::bands::Band;
use crate::cache::Cache;
use crate::forward::{Layer, Sequence, Slots, Tile};
use crate::spare::Spare;

impl Layer<'_> {
    /// Replaces the queries in the band's `heads` with their gradient, and adds to that of the keys and values. The
    /// caches are the sequence's own, and the same with keys and values swapped.
    pub(super) fn attend_backward(
        &self,
        band: &mut Band,
        slots: Slots,
        (sequence, swapped): (&Sequence, &Cache),
        d_attended: &Buffer,
        d_shared: &mut Buffer,
    ) {
        let Self { isa, shape, .. } = *self;
        let size = shape.head_size;
        let group = self.group();
        let kept = &band.kept[slots.kept];
        let (_, span) = band.spans[0];
        let skipped = span.count - self.wanted(span);
        let width = band.heads.row(0).len();
        let (unwanted, wanted) = band.heads.all_mut().split_at_mut(skipped * width);
        unwanted.fill(0.0);
        let heads =
            Vec::from_iter(MatrixMut::new(wanted, width).columns(0..shape.heads * size).split_columns(group * size));
        let d_shared = d_shared.all_mut().par_chunks_mut(2 * sequence.span.count * size);
        heads.into_par_iter().zip(d_shared).enumerate().for_each(|(kv_head, ((columns, head), d_shared))| {
            let (d_keys, d_values) = d_shared.split_at_mut(sequence.span.count * size);
            let mut pairs = PairsBuffer::default();
            for (rows, mut place) in head.split_rows(self.tile_height()) {
                let first = span.first + skipped;
                let tile = Tile { layer: self, kv_head, rows: first + rows.start..first + rows.end };
                let mut queries = Spare::take(rows.len() * group * size);
                for (row, queries) in queries.chunks_exact_mut(group * size).enumerate() {
                    queries.copy_from_slice(place.row(row));
                }
                let d_attended = tile.by_query(d_attended.matrix().rows(rows.clone()).columns(columns.clone()));

                let mut weights = tile.score(&queries, sequence.cache, 0);
                let mut d_scores = tile.score(&d_attended, swapped, 0);
                let scored = zip(weights.chunks_exact_mut(tile.width()), d_scores.chunks_exact_mut(tile.width()));
                for (index, ((scores, gradient), d_attended)) in zip(scored, d_attended.chunks_exact(size)).enumerate()
                {
                    let row = rows.start + index / group;
                    let head = kv_head * group + index % group;
                    let mean = isa.dot(&kept.attended.row(row)[head * size..][..size], d_attended);
                    sequence.hide(first + row, scores);
                    isa.softmax_backward(scores, gradient, self.score_scale(), kept.log_sums.row(row)[head], mean);
                }

                let seen = tile.rows.end;
                for (by_key, by_query, sums) in
                    [(&d_scores, &queries, &mut *d_keys), (&weights, &d_attended, &mut *d_values)]
                {
                    pairs.fill(isa, Matrix::new(by_query, size));
                    let by_key = Matrix::new(by_key, tile.width()).columns(0..seen).transposed();
                    isa.multiply(by_key, pairs.view(), Write::Add, MatrixMut::new(&mut sums[..seen * size], size));
                }
                tile.mix(&d_scores, swapped, 0, &mut queries);
                place.copy_from(Matrix::new(&queries, group * size));
            }
        });
    }

    /// Completes the gradient in the band's `heads` with the workers' parts, and takes it back to before `place_heads`.
    pub(super) fn join_heads(&self, band: &mut Band, slots: Slots, d_shared: &[Buffer]) {
        let shape = self.shape;
        let size = shape.head_size;
        let (_, span) = band.spans[0];
        let width = band.heads.row(0).len();
        band.heads.tiles_mut().for_each(|(rows, tile)| {
            for (index, (_, mut head)) in MatrixMut::new(tile, width).split_columns(size).skip(shape.heads).enumerate()
            {
                let part = index % shape.kv_heads * 2 + index / shape.kv_heads;
                for (place, row) in rows.clone().enumerate() {
                    let sums = head.row(place);
                    sums.fill(0.0);
                    d_shared
                        .iter()
                        .for_each(|worker| self.isa.add(&worker.row(part)[(span.first + row) * size..][..size], sums));
                }
            }
            for (row, gradient) in zip(rows, tile.chunks_exact_mut(width)) {
                self.place_heads_backward(band.kept[slots.kept].heads.row(row), band.positions[row], gradient);
            }
        });
    }
}
