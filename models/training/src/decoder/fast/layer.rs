//! One layer, forward and backward, for one tile. Each direction has two halves, because attention needs the keys
//! of every tile, and the keys need the gradient from every tile.

use std::iter::zip;

use ragwell_kernels::{Attended, Attention, AttentionGradients, Matrix, MatrixMut, Write};
use ragwell_weights::architecture::Projection::{self, Down, Gate, Key, Output, Query, Up, Value};

use super::buffers::{Kept, KeysAndValues, LinearScratch, Tile, TileBuffer, Worker};
use super::weights::{LoadedAdapter, Weights};
use crate::decoder::Rows;

pub struct Layer<'a> {
    pub weights: &'a Weights,
    pub adapter: &'a LoadedAdapter,
    pub index: usize,
    /// Which of a tile's `kept` this layer uses.
    pub slot: usize,
    pub rows: &'a Rows,
    /// For each position, a head's cosines and then its sines.
    pub angles: &'a [f32],
    /// Nothing reads this layer's output before this row, so such rows need only their keys and values.
    pub first_needed: usize,
}

impl Layer<'_> {
    pub fn is_needed(&self, tile: &Tile) -> bool {
        tile.rows.end > self.first_needed
    }

    /// Computes the tile's queries, keys and values.
    pub fn open(&self, tile: &mut Tile, [keys, values]: [&mut [f32]; 2], worker: &mut Worker) {
        let (count, needed) = (tile.rows.len(), self.is_needed(tile));
        let (Kept { unnormed, queries, low, .. }, linear) = (&mut tile.kept[self.slot], &mut worker.linear);
        let normed = self.norm(0, tile.hidden.rows(count), &mut worker.normed);
        linear.quantized.fill(self.weights.isa, normed, self.weights.shape.hidden);
        self.project(Key, normed, low, linear, Write::Replace, keys);
        self.project(Value, normed, low, linear, Write::Replace, values);
        self.norm_heads(Key, keys, unnormed, count);
        self.rotate(keys, &tile.rows, 1.0);
        if needed {
            self.project(Query, normed, low, linear, Write::Replace, queries.rows_mut(count));
            self.norm_heads(Query, queries.rows_mut(count), unnormed, count);
            self.rotate(queries.rows_mut(count), &tile.rows, 1.0);
        }
    }

    /// Attention and the MLP; the tile's hidden state becomes the layer's output.
    pub fn close(&self, tile: &mut Tile, cache: &KeysAndValues, worker: &mut Worker) {
        let (isa, shape, count) = (self.weights.isa, &self.weights.shape, tile.rows.len());
        let (Kept { queries, attended, log_sums, middle, gate, up, low, .. }, linear) =
            (&mut tile.kept[self.slot], &mut worker.linear);
        let (hidden, attended) = (tile.hidden.rows_mut(count), attended.rows_mut(count));
        self.attention(&tile.rows, queries, cache).forward(attended, log_sums, &mut worker.attention);
        linear.quantized.fill(isa, attended, shape.heads * shape.head_size);
        self.project(Output, attended, low, linear, Write::Add, hidden);
        middle.rows_mut(count).copy_from_slice(hidden);

        let normed = self.norm(1, hidden, &mut worker.normed);
        linear.quantized.fill(isa, normed, shape.hidden);
        self.project(Gate, normed, low, linear, Write::Replace, worker.gate.rows_mut(count));
        self.project(Up, normed, low, linear, Write::Replace, worker.up.rows_mut(count));
        let gated = worker.gated.rows_mut(count);
        isa.swiglu(worker.gate.rows(count), worker.up.rows(count), [gate.rows_mut(count), up.rows_mut(count)], gated);
        linear.quantized.fill(isa, gated, shape.intermediate);
        self.project(Down, gated, low, linear, Write::Add, hidden);
    }

    /// The backward pass of `close`. It adds to `d_cache`, which is this thread's own.
    pub fn close_backward(
        &self,
        tile: &mut Tile,
        cache: &KeysAndValues,
        d_cache: &mut KeysAndValues,
        worker: &mut Worker,
    ) {
        let (isa, count, linear) = (self.weights.isa, tile.rows.len(), &mut worker.linear);
        let (kept, d_hidden) = (&tile.kept[self.slot], tile.d_hidden.rows_mut(count));
        let [d_gate, d_up, gated, d_gated] = [&mut worker.gate, &mut worker.up, &mut worker.gated, &mut worker.d_gated]
            .map(|buffer| buffer.rows_mut(count));
        isa.swiglu_slopes([kept.gate.rows(count), kept.up.rows(count)], gated, d_gate, d_up);
        self.project_backward(Down, gated, kept, d_hidden, linear, Some((Write::Replace, d_gated)));
        isa.scale_by(d_gated, d_gate);
        isa.scale_by(d_gated, d_up);
        let (normed, d_normed) =
            (self.norm(1, kept.middle.rows(count), &mut worker.normed), worker.d_normed.rows_mut(count));
        self.project_backward(Gate, normed, kept, d_gate, linear, Some((Write::Replace, d_normed)));
        self.project_backward(Up, normed, kept, d_up, linear, Some((Write::Add, d_normed)));
        self.norm_backward(1, kept.middle.rows(count), d_normed, d_hidden);

        let (attended, d_attended) = (kept.attended.rows(count), worker.d_attended.rows_mut(count));
        self.project_backward(Output, attended, kept, d_hidden, linear, Some((Write::Replace, d_attended)));
        let [keys, values] = &mut d_cache.0;
        self.attention(&tile.rows, &kept.queries, cache).backward(
            Attended { out: attended, log_sums: &kept.log_sums },
            d_attended,
            AttentionGradients { queries: tile.d_queries.rows_mut(count), keys, values },
            &mut worker.attention,
        );
    }

    /// The backward pass of `open`, from every thread's gradients of the keys and values.
    pub fn open_backward(&self, tile: &mut Tile, d_caches: &[KeysAndValues], worker: &mut Worker) {
        let (count, needed, linear) = (tile.rows.len(), self.is_needed(tile), &mut worker.linear);
        let (kept, input) = (&tile.kept[self.slot], tile.inputs[self.index].rows(count));
        let (normed, d_normed) = (self.norm(0, input, &mut worker.normed), worker.d_normed.rows_mut(count));
        // The embedding is frozen, so the first layer's input needs no gradient.
        let passes_on = self.index > 0;
        for (part, (projection, write)) in [(Key, Write::Replace), (Value, Write::Add)].into_iter().enumerate() {
            let d_out = worker.d_shared.rows_mut(count);
            let start = tile.rows.start * (d_out.len() / count);
            d_out.fill(0.0);
            d_caches.iter().for_each(|d_cache| self.weights.isa.add(&d_cache.0[part][start..][..d_out.len()], d_out));
            if projection == Key {
                self.rotate(d_out, &tile.rows, -1.0);
                self.norm_heads_backward(Key, kept, d_out, worker.d_attended.rows_mut(count), count);
            }
            self.project_backward(projection, normed, kept, d_out, linear, passes_on.then_some((write, d_normed)));
        }
        if needed {
            let d_queries = tile.d_queries.rows_mut(count);
            self.rotate(d_queries, &tile.rows, -1.0);
            self.norm_heads_backward(Query, kept, d_queries, worker.d_attended.rows_mut(count), count);
            self.project_backward(Query, normed, kept, d_queries, linear, passes_on.then_some((Write::Add, d_normed)));
        }
        if passes_on {
            self.norm_backward(0, input, d_normed, tile.d_hidden.rows_mut(count));
        }
    }

    /// `W·input + bias + scale·B·A·input`. `scratch` must hold `input`, quantized.
    fn project(
        &self,
        projection: Projection,
        input: &[f32],
        low: &mut [TileBuffer; 7],
        scratch: &LinearScratch,
        write: Write,
        out: &mut [f32],
    ) {
        let (isa, linear) = (self.weights.isa, &self.weights.layers[self.index].projections[projection as usize]);
        let ([outputs, inputs], rank) = (self.weights.shape.shape(projection), self.adapter.layout.rank);
        linear.forward.multiply(&scratch.quantized, write, out);
        if let Some(bias) = &linear.bias {
            out.chunks_exact_mut(outputs).for_each(|row| isa.add(bias, row));
        }
        let [a, b] = self.adapter.layout.ranges(self.index, projection).map(|range| &self.adapter.transposed[range]);
        let low = low[projection as usize].rows_mut(input.len() / inputs);
        isa.multiply(Matrix::new(input, inputs), Matrix::new(a, rank), Write::Replace, MatrixMut::new(low, rank));
        low.iter_mut().for_each(|value| *value *= self.adapter.scale);
        isa.multiply(Matrix::new(low, rank), Matrix::new(b, outputs), Write::Add, MatrixMut::new(out, outputs));
    }

    /// Adds A's and B's gradients to those in `scratch`, and writes the input's if it is wanted.
    fn project_backward(
        &self,
        projection: Projection,
        input: &[f32],
        kept: &Kept,
        d_out: &[f32],
        scratch: &mut LinearScratch,
        d_input: Option<(Write, &mut [f32])>,
    ) {
        let (isa, layout) = (self.weights.isa, &self.adapter.layout);
        let ([outputs, inputs], rank) = (self.weights.shape.shape(projection), layout.rank);
        let [a, b] = layout.ranges(self.index, projection).map(|range| &self.adapter.values[range]);
        let ([d_a, d_b], count) = (layout.ranges(0, projection), input.len() / inputs);
        let (low, d_low) = (kept.low[projection as usize].rows(count), scratch.d_low.rows_mut(count));
        let by_output = Matrix::new(d_out, outputs);
        isa.multiply(
            by_output.transposed(),
            Matrix::new(low, rank),
            Write::Add,
            MatrixMut::new(&mut scratch.gradient[d_b], rank),
        );
        isa.multiply(by_output, Matrix::new(b, rank), Write::Replace, MatrixMut::new(d_low, rank));
        d_low.iter_mut().for_each(|value| *value *= self.adapter.scale);
        let d_low = Matrix::new(d_low, rank);
        isa.multiply(
            d_low.transposed(),
            Matrix::new(input, inputs),
            Write::Add,
            MatrixMut::new(&mut scratch.gradient[d_a], inputs),
        );
        if let Some((write, d_input)) = d_input {
            scratch.quantized.fill(isa, d_out, outputs);
            self.weights.layers[self.index].projections[projection as usize].backward.multiply(
                &scratch.quantized,
                write,
                d_input,
            );
            isa.multiply(d_low, Matrix::new(a, inputs), Write::Add, MatrixMut::new(d_input, inputs));
        }
    }

    fn norm<'b>(&self, which: usize, input: &[f32], out: &'b mut TileBuffer) -> &'b [f32] {
        let Weights { isa, shape, layers, .. } = self.weights;
        let out = out.rows_mut(input.len() / shape.hidden);
        isa.rms_norm(input, &layers[self.index].norms[which], shape.norm_epsilon, out);
        out
    }

    fn norm_backward(&self, which: usize, input: &[f32], d_out: &mut [f32], d_input: &mut [f32]) {
        let Weights { isa, shape, layers, .. } = self.weights;
        isa.rms_norm_backward(input, &layers[self.index].norms[which], shape.norm_epsilon, d_out, d_input);
    }

    /// In place, for the families that norm each head.
    fn norm_heads(&self, projection: Projection, heads: &mut [f32], unnormed: &mut [TileBuffer], count: usize) {
        let Weights { isa, shape, layers, .. } = self.weights;
        if let Some(weight) = layers[self.index].head_norms.get(projection as usize) {
            let input = unnormed[projection as usize].rows_mut(count);
            input.copy_from_slice(heads);
            isa.rms_norm(input, weight, shape.norm_epsilon, heads);
        }
    }

    fn norm_heads_backward(
        &self,
        projection: Projection,
        kept: &Kept,
        d_heads: &mut [f32],
        spare: &mut [f32],
        count: usize,
    ) {
        let Weights { isa, shape, layers, .. } = self.weights;
        if let Some(weight) = layers[self.index].head_norms.get(projection as usize) {
            let (input, d_out) = (kept.unnormed[projection as usize].rows(count), &mut spare[..d_heads.len()]);
            d_out.copy_from_slice(d_heads);
            d_heads.fill(0.0);
            isa.rms_norm_backward(input, weight, shape.norm_epsilon, d_out, d_heads);
        }
    }

    fn rotate(&self, heads: &mut [f32], rows: &std::ops::Range<usize>, direction: f32) {
        let (size, width) = (self.weights.shape.head_size, heads.len() / rows.len());
        for (row, position) in zip(heads.chunks_exact_mut(width), &self.rows.positions[rows.clone()]) {
            self.weights.isa.rotate(row, &self.angles[position * size..][..size], direction);
        }
    }

    fn attention<'b>(
        &'b self,
        rows: &std::ops::Range<usize>,
        queries: &'b TileBuffer,
        cache: &'b KeysAndValues,
    ) -> Attention<'b> {
        let Weights { isa, shape, .. } = self.weights;
        Attention {
            isa: *isa,
            heads: shape.heads,
            kv_heads: shape.kv_heads,
            head_size: shape.head_size,
            rows: rows.clone(),
            queries: queries.rows(rows.len()),
            keys: &cache.0[0],
            values: &cache.0[1],
            branches: &self.rows.branches,
        }
    }
}
