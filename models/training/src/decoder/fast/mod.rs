//! The CPU decoder: 8-bit frozen weights, a hand-written backward pass, and rows spread over the cores in tiles.

mod buffers;
mod head;
mod layer;
mod weights;

use std::iter::zip;
use std::ops::Range;

use anyhow::{Result, ensure};
use ragwell_kernels::Isa;
use ragwell_weights::adapter::Adapter;
use ragwell_weights::base::ModelFolder;
use ragwell_weights::gguf::Quantization;
use rayon::prelude::*;

pub use buffers::footprint;
use buffers::{Kept, KeysAndValues, Tile, TileBuffer, Worker, cut};
use layer::Layer;
use weights::{LoadedAdapter, Weights};

use super::rows::Target;
use super::{Decoder, Group, Pooling, Rows};
use crate::losses::Objective;

pub struct FastDecoder {
    weights: Weights,
    adapter: LoadedAdapter,
    kept_layers: usize,
    angles: Vec<f32>,
    /// The first `active` hold the rows of the current pass.
    tiles: Vec<Tile>,
    active: usize,
    /// One for each layer.
    caches: Vec<KeysAndValues>,
    /// One for each worker.
    d_caches: Vec<KeysAndValues>,
    workers: Vec<Worker>,
}

#[derive(Clone, Copy)]
struct Pass<'a> {
    rows: &'a Rows,
    /// The first row whose last hidden state is read.
    first_output: usize,
    training: bool,
}

impl FastDecoder {
    pub fn load(model: &ModelFolder, isa: Isa, served_as: Quantization, kept_layers: usize) -> Result<Self> {
        let shape = &model.architecture;
        Ok(Self {
            weights: Weights::load(model, isa, served_as)?,
            adapter: LoadedAdapter::empty(shape),
            kept_layers: kept_layers.clamp(1, shape.layers),
            angles: Vec::new(),
            tiles: Vec::new(),
            active: 0,
            caches: (0..shape.layers).map(|_| KeysAndValues::new()).collect(),
            d_caches: (0..rayon::current_num_threads()).map(|_| KeysAndValues::new()).collect(),
            workers: Vec::new(),
        })
    }

    /// Runs the rows from `known` on through every layer.
    fn forward(&mut self, pass: Pass, known: usize) {
        self.lay_out(pass, known);
        for index in 0..self.weights.shape.layers {
            self.layer(pass, index, false);
        }
    }

    fn lay_out(&mut self, pass: Pass, known: usize) {
        let (weights, shape, rank) = (&self.weights, &self.weights.shape, self.adapter.layout.rank);
        for position in self.angles.len() / shape.head_size..pass.rows.count() {
            let (cosines, sines): (Vec<f32>, Vec<f32>) = shape.rotation(position).unzip();
            self.angles.extend(cosines.into_iter().chain(sines));
        }
        self.caches.iter_mut().for_each(|cache| cache.resize(pass.rows.count(), shape.kv_heads * shape.head_size));
        let ranges = cut(known..pass.rows.count(), self.workers.len());
        self.active = ranges.len();
        self.tiles.resize_with(self.tiles.len().max(self.active), || Tile::new(shape));
        let (inputs, slots) = if pass.training { (shape.layers, self.kept_layers) } else { (0, 1) };
        self.tiles.par_iter_mut().zip(ranges).for_each(|(tile, rows)| {
            tile.inputs.resize_with(tile.inputs.len().max(inputs), || TileBuffer::new(shape.hidden));
            tile.kept.resize_with(tile.kept.len().max(slots), || Kept::new(shape, rank));
            for (place, row) in rows.clone().enumerate() {
                match pass.rows.vector(row) {
                    Some(vector) => tile.hidden.row_mut(place).copy_from_slice(vector),
                    None => weights.embed(pass.rows.tokens[row], tile.hidden.row_mut(place)),
                }
            }
            tile.rows = rows;
        });
    }

    /// Runs one layer forward; `again` starts from the input that it had the first time.
    fn layer(&mut self, pass: Pass, index: usize, again: bool) {
        let layer = describe(&self.weights, &self.adapter, &self.angles, self.kept_layers, pass, index);
        let (tiles, cache) = (&mut self.tiles[..self.active], &mut self.caches[index]);
        let width = self.weights.shape.kv_heads * self.weights.shape.head_size;
        let mut rest = cache.0.each_mut().map(|values| &mut values[tiles[0].rows.start * width..]);
        let with_cache = tiles.iter_mut().map(|tile| {
            let own =
                rest.each_mut().map(|rest| rest.split_off_mut(..tile.rows.len() * width).expect("sized for all rows"));
            (tile, own)
        });
        share(&mut self.workers, with_cache.collect(), |worker, (tile, own)| {
            let count = tile.rows.len();
            if again {
                tile.hidden.rows_mut(count).copy_from_slice(tile.inputs[index].rows(count));
            } else if pass.training {
                tile.inputs[index].rows_mut(count).copy_from_slice(tile.hidden.rows(count));
            }
            layer.open(tile, own, worker);
        });
        let needed = tiles.iter_mut().filter(|tile| layer.is_needed(tile)).collect();
        share(&mut self.workers, needed, |worker, tile| layer.close(tile, cache, worker));
    }

    /// From rows, each with a direction and its factor in the gradient of its last hidden state.
    fn backward<'a>(
        &mut self,
        pass: Pass,
        rows: impl Iterator<Item = (usize, (&'a [f32], f32))>,
        gradient: &mut [f32],
    ) {
        self.tiles[..self.active].iter_mut().for_each(|tile| tile.d_hidden.rows_mut(tile.rows.len()).fill(0.0));
        for (row, (direction, slope)) in rows {
            let (tile, place) = self.find(row);
            zip(tile.d_hidden.row_mut(place), direction).for_each(|(sum, value)| *sum += slope * value);
        }
        for (index, gradient) in gradient.chunks_exact_mut(self.adapter.layout.layer_length()).enumerate().rev() {
            if index + self.kept_layers < self.weights.shape.layers {
                self.layer(pass, index, true);
            }
            self.layer_backward(pass, index, gradient);
        }
    }

    fn layer_backward(&mut self, pass: Pass, index: usize, gradient: &mut [f32]) {
        let layer = describe(&self.weights, &self.adapter, &self.angles, self.kept_layers, pass, index);
        let (tiles, cache, shape) = (&mut self.tiles[..self.active], &self.caches[index], &self.weights.shape);
        let mut workers: Vec<_> = zip(&mut self.workers, &mut self.d_caches).collect();
        workers.par_iter_mut().for_each(|(worker, d_cache)| {
            worker.linear.gradient.fill(0.0);
            d_cache.resize(pass.rows.count(), shape.kv_heads * shape.head_size);
            d_cache.0.iter_mut().for_each(|values| values.fill(0.0));
        });
        let needed = tiles.iter_mut().filter(|tile| layer.is_needed(tile)).collect();
        share(&mut workers, needed, |(worker, d_cache), tile| layer.close_backward(tile, cache, d_cache, worker));
        share(&mut self.workers, tiles.iter_mut().collect(), |worker, tile| {
            layer.open_backward(tile, &self.d_caches, worker)
        });
        // The pass's gradient is whole before it joins the step's, so that a sum over machines has the same bits.
        if let Some((first, others)) = self.workers.split_first_mut() {
            others.iter().for_each(|other| self.weights.isa.add(&other.linear.gradient, &mut first.linear.gradient));
            self.weights.isa.add(&first.linear.gradient, gradient);
        }
    }

    /// The tile that holds `row`, and the row's place in it.
    fn find(&mut self, row: usize) -> (&mut Tile, usize) {
        let index = self.tiles[..self.active].partition_point(|tile| tile.rows.end <= row);
        let tile = &mut self.tiles[index];
        let place = row - tile.rows.start;
        (tile, place)
    }

    /// Gives `work` the last hidden states of `rows`, a tile at a time, with the places in `rows` that they are for.
    fn map_outputs<T: Default + Send>(
        &mut self,
        rows: &[usize],
        work: impl Fn(&Weights, &[f32], Range<usize>, &mut Worker) -> T + Sync,
    ) -> Vec<T> {
        let (mut hidden, width) = (Vec::new(), self.weights.shape.hidden);
        for &row in rows {
            let (tile, place) = self.find(row);
            hidden.extend_from_slice(tile.hidden.row_mut(place));
        }
        let ranges = cut(0..rows.len(), self.workers.len());
        let mut results: Vec<T> = ranges.iter().map(|_| T::default()).collect();
        share(&mut self.workers, zip(ranges, &mut results).collect(), |worker, (range, result)| {
            *result = work(&self.weights, &hidden[range.start * width..range.end * width], range, worker);
        });
        results
    }

    /// The targets' log-probabilities and, in training, the gradient of each by its hidden state.
    fn score(&mut self, pass: Pass, targets: &[Target], smoothing: f32) -> (Vec<f32>, Vec<f32>) {
        self.forward(pass, 0);
        let (rows, tokens): (Vec<usize>, Vec<u32>) = targets.iter().map(|target| (target.row, target.token)).unzip();
        let scored = self.map_outputs(&rows, |weights, hidden, range, worker| {
            weights.score(hidden, &tokens[range], smoothing, pass.training, worker)
        });
        let (log_probs, gradients): (Vec<_>, Vec<_>) = scored.into_iter().unzip();
        (log_probs.concat(), gradients.concat())
    }
}

fn describe<'a>(
    weights: &'a Weights,
    adapter: &'a LoadedAdapter,
    angles: &'a [f32],
    kept_layers: usize,
    pass: Pass<'a>,
    index: usize,
) -> Layer<'a> {
    let layers = weights.shape.layers;
    // The layers that are computed again share the slot of the lowest kept one, which is free by then.
    let slot = if pass.training { index.saturating_sub(layers - kept_layers) } else { 0 };
    let first_needed = if index + 1 == layers { pass.first_output } else { 0 };
    Layer { weights, adapter, index, slot, rows: pass.rows, angles, first_needed }
}

/// Deals `items` out to and fro, since later rows attend to more keys. The deal is fixed, not stolen, so that sums
/// come out the same every time.
fn share<W: Send, T: Send>(workers: &mut [W], items: Vec<T>, work: impl Fn(&mut W, T) + Sync) {
    let mut piles: Vec<Vec<T>> = workers.iter().map(|_| Vec::new()).collect();
    for (item, pile) in zip(items, (0..workers.len()).chain((0..workers.len()).rev()).cycle()) {
        piles[pile].push(item);
    }
    workers
        .par_iter_mut()
        .zip(piles)
        .with_max_len(1)
        .for_each(|(worker, pile)| pile.into_iter().for_each(|item| work(worker, item)));
}

impl Decoder for FastDecoder {
    fn name(&self) -> &'static str {
        self.weights.isa.name()
    }

    fn set_adapter(&mut self, adapter: &Adapter) -> Result<()> {
        if *adapter.layout() != self.adapter.layout {
            self.tiles.clear();
            self.workers = self.d_caches.iter().map(|_| Worker::new(&self.weights.shape, adapter.layout())).collect();
        }
        self.adapter.set(adapter);
        Ok(())
    }

    fn log_probs(&mut self, group: &Group) -> Result<Vec<Vec<f32>>> {
        let (rows, targets) = Rows::scoring(group, &self.weights.shape)?;
        let pass = Pass { rows: &rows, first_output: group.prompt.len() - 1, training: false };
        Ok(group.by_answer(&self.score(pass, &targets, 0.0).0))
    }

    fn add_gradient(&mut self, group: &Group, objective: &dyn Objective, gradient: &mut [f32]) -> Result<f64> {
        let (rows, targets) = Rows::scoring(group, &self.weights.shape)?;
        let pass = Pass { rows: &rows, first_output: group.prompt.len() - 1, training: true };
        let (log_probs, directions) = self.score(pass, &targets, objective.smoothing());
        let loss = objective.loss(&group.by_answer(&log_probs));
        let directions = zip(directions.chunks_exact(self.weights.shape.hidden), loss.slopes.concat());
        self.backward(pass, zip(targets.iter().map(|target| target.row), directions), gradient);
        Ok(loss.value)
    }

    fn pool(&mut self, pooling: &Pooling) -> Result<Vec<f32>> {
        let rows = Rows::new(&pooling.prompt, &pooling.images, 0)?;
        self.forward(Pass { rows: &rows, first_output: pooling.rows[0], training: false }, 0);
        let (mut mean, count) = (vec![0.0; self.weights.shape.hidden], pooling.rows.len() as f32);
        for &row in &pooling.rows {
            let (tile, place) = self.find(row);
            zip(&mut mean, tile.hidden.row_mut(place)).for_each(|(mean, value)| *mean += *value / count);
        }
        Ok(mean)
    }

    fn add_pooled_gradient(&mut self, pooling: &Pooling, slopes: &[f32], gradient: &mut [f32]) -> Result<()> {
        let rows = Rows::new(&pooling.prompt, &pooling.images, 0)?;
        let (pass, share) =
            (Pass { rows: &rows, first_output: pooling.rows[0], training: true }, 1.0 / pooling.rows.len() as f32);
        self.forward(pass, 0);
        self.backward(pass, pooling.rows.iter().map(|&row| (row, (slopes, share))), gradient);
        Ok(())
    }

    fn next_logits(&mut self, rows: &Rows, known: usize, outputs: &[usize]) -> Result<Vec<Vec<f32>>> {
        let vocabulary = self.weights.shape.vocabulary;
        ensure!(
            rows.tokens[known..].iter().all(|&token| (token as usize) < vocabulary),
            "the tokenizer gave an id that the model lacks"
        );
        self.forward(Pass { rows, first_output: outputs.iter().copied().min().unwrap_or(0), training: false }, known);
        let logits = self.map_outputs(outputs, |weights, hidden, _, worker| {
            weights.logits(hidden, worker).chunks_exact(vocabulary).map(Vec::from).collect::<Vec<_>>()
        });
        Ok(logits.into_iter().flatten().collect())
    }
}
