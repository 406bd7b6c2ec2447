//! The decoder in plain candle and f32. It is the reference for the other two.
//!
//! The forward pass keeps only each layer's input. The backward pass builds one layer's graph at a time.

use anyhow::{Context, Result};
use candle_core::{D, Device, Tensor, Var};
use ragwell_weights::adapter::{Adapter, Layout};
use ragwell_weights::architecture::{self, Architecture, Projection};
use ragwell_weights::base::ModelFolder;
use ragwell_weights::tensors::Checkpoint;

use super::plain_ops::{frozen_product, rms_norm, rotate, softmax};
use super::rows::Target;
use super::{Decoder, Group, Pooling, Rows};
use crate::losses::Objective;
use crate::memory::{Footprint, Needs};

pub fn footprint(shape: &Architecture, needs: Needs) -> Footprint {
    let table = shape.vocabulary * shape.hidden;
    let weights: usize = shape.projections().map(|(_, one)| shape.shape(one).iter().product::<usize>()).sum();
    let tables = if shape.tied_embeddings { table } else { 2 * table };
    let adapter = shape.layers * Layout::new(shape, needs.rank).layer_length();
    let graph = 10 * shape.heads * needs.rows + 100 * shape.hidden + 40 * shape.intermediate;
    let per_row = graph + shape.layers * (shape.hidden + 2 * shape.kv_heads * shape.head_size);
    let logits = 8 * shape.vocabulary * needs.answer_rows;
    Footprint { least: 4 * (weights + tables + adapter + needs.rows * per_row + logits), per_layer: 0 }
}

struct Layer {
    norms: [Tensor; 2],
    /// For queries and for keys, or none.
    head_norms: Vec<Tensor>,
    /// Each projection's weight and bias.
    projections: Vec<(Tensor, Option<Tensor>)>,
    /// Each projection's A and B.
    adapter: Vec<[Tensor; 2]>,
}

/// What every layer of one pass needs to know about its rows.
struct Pass {
    cos: Tensor,
    sin: Tensor,
    mask: Tensor,
}

/// A layer's rotated keys and its values, `[kv_heads, rows, head_size]`.
type Cache = Option<(Tensor, Tensor)>;

pub struct PlainDecoder {
    shape: Architecture,
    embedding: Tensor,
    head: Tensor,
    final_norm: Tensor,
    layers: Vec<Layer>,
    layout: Layout,
    scale: f64,
    caches: Vec<Cache>,
}

impl PlainDecoder {
    pub fn load(model: &ModelFolder) -> Result<Self> {
        let (shape, checkpoint) = (model.architecture.clone(), Checkpoint::open(&model.path)?);
        let read = |name: &str, size: &[usize]| checkpoint.read(name, size);
        let layer = |layer| {
            let projection = |projection: Projection| {
                let (module, size) = (projection.module(layer), shape.shape(projection));
                let bias = shape.has_bias(projection).then(|| read(&format!("{module}.bias"), &size[..1]));
                Ok((read(&format!("{module}.weight"), &size)?, bias.transpose()?))
            };
            let [first, second] = architecture::layer_norms(layer).map(|name| read(&name, &[shape.hidden]));
            let projections = Projection::ALL.into_iter().map(projection).collect::<Result<_>>()?;
            let head_norms =
                shape.head_norms(layer).iter().map(|name| read(name, &[shape.head_size])).collect::<Result<_>>()?;
            Ok(Layer { norms: [first?, second?], head_norms, projections, adapter: Vec::new() })
        };
        let table = [shape.vocabulary, shape.hidden];
        let embedding = read(architecture::EMBEDDING, &table)?;
        Ok(Self {
            head: if shape.tied_embeddings { embedding.clone() } else { read(shape.head(), &table)? },
            final_norm: read(architecture::FINAL_NORM, &[shape.hidden])?,
            layers: (0..shape.layers).map(layer).collect::<Result<_>>()?,
            layout: Layout::new(&shape, 0),
            scale: 0.0,
            caches: vec![None; shape.layers],
            embedding,
            shape,
        })
    }

    /// The pass over the rows from `first` on, and their embeddings.
    fn start(&self, rows: &Rows, first: usize) -> Result<(Pass, Tensor)> {
        let (new, all) = (rows.count() - first, rows.count());
        let (cos, sin): (Vec<f32>, Vec<f32>) =
            rows.positions[first..].iter().flat_map(|&at| self.shape.rotation(at)).unzip();
        let angles = |values| Tensor::from_vec(values, (new, self.shape.head_size / 2), &Device::Cpu);
        let hidden = |row| (0..all).map(move |key| if rows.sees(row, key) { 0.0 } else { f32::NEG_INFINITY });
        let mask = Tensor::from_vec((first..all).flat_map(hidden).collect(), (new, all), &Device::Cpu)?;
        Ok((Pass { cos: angles(cos)?, sin: angles(sin)?, mask }, rows.embedded(first, &self.embedding)?))
    }

    fn layer(
        &self,
        layer: &Layer,
        adapter: &[[Tensor; 2]],
        input: &Tensor,
        pass: &Pass,
        cache: &mut Cache,
    ) -> Result<Tensor> {
        let Architecture { heads, kv_heads, head_size, norm_epsilon, .. } = self.shape;
        let rows = input.dim(0)?;
        let project = |input: &Tensor, projection: Projection| -> candle_core::Result<Tensor> {
            let ((weight, bias), [a, b]) = (&layer.projections[projection as usize], &adapter[projection as usize]);
            let out = (frozen_product(input, weight)? + (input.matmul(&a.t()?)? * self.scale)?.matmul(&b.t()?)?)?;
            bias.as_ref().map_or(Ok(out.clone()), |bias| out.broadcast_add(bias))
        };
        let normed = rms_norm(input, &layer.norms[0], norm_epsilon)?;
        let by_head = |projection: Projection| {
            let heads = project(&normed, projection)?.reshape((rows, (), head_size))?.transpose(0, 1)?;
            let norm = layer.head_norms.get(projection as usize);
            norm.map_or(Ok(heads.clone()), |weight| rms_norm(&heads, weight, norm_epsilon))
        };
        let queries = (rotate(&by_head(Projection::Query)?, &pass.cos, &pass.sin)? / (head_size as f64).sqrt())?;
        let mut keys = rotate(&by_head(Projection::Key)?, &pass.cos, &pass.sin)?;
        let mut values = by_head(Projection::Value)?.contiguous()?;
        if let Some((earlier_keys, earlier_values)) = cache.take() {
            (keys, values) = (Tensor::cat(&[earlier_keys, keys], 1)?, Tensor::cat(&[earlier_values, values], 1)?);
        }
        // The query heads that share a key head are stacked as rows.
        let scores = queries.reshape((kv_heads, (), head_size))?.matmul(&keys.t()?)?.reshape((heads, rows, ()))?;
        let weights = softmax(&scores.broadcast_add(&pass.mask)?)?.reshape((kv_heads, (), keys.dim(1)?))?;
        let attended =
            weights.matmul(&values)?.reshape((heads, rows, head_size))?.transpose(0, 1)?.reshape((rows, ()))?;
        *cache = Some((keys, values));

        let middle = (input + project(&attended, Projection::Output)?)?;
        let normed = rms_norm(&middle, &layer.norms[1], norm_epsilon)?;
        let gated = (project(&normed, Projection::Gate)?.silu()? * project(&normed, Projection::Up)?)?;
        Ok((middle + project(&gated, Projection::Down)?)?)
    }

    /// Each layer's input, and then the last one's output.
    fn forward(&self, rows: &Rows) -> Result<(Pass, Vec<Tensor>)> {
        let (pass, embedded) = self.start(rows, 0)?;
        let mut states = vec![embedded];
        for (index, layer) in self.layers.iter().enumerate() {
            states.push(self.layer(layer, &layer.adapter, &states[index], &pass, &mut None)?);
        }
        Ok((pass, states))
    }

    fn logits(&self, hidden: &Tensor, rows: impl Iterator<Item = usize>) -> Result<Tensor> {
        Ok(frozen_product(&rms_norm(&chosen(hidden, rows)?, &self.final_norm, self.shape.norm_epsilon)?, &self.head)?)
    }

    fn score(&self, hidden: &Tensor, targets: &[Target], smoothing: f64) -> Result<Tensor> {
        let logits = self.logits(hidden, targets.iter().map(|target| target.row))?;
        let tokens = Tensor::from_iter(targets.iter().map(|target| target.token), &Device::Cpu)?.unsqueeze(1)?;
        let log_probs = candle_nn::ops::log_softmax(&logits, D::Minus1)?;
        Ok(((log_probs.gather(&tokens, 1)?.squeeze(1)? * (1.0 - smoothing))? + (log_probs.mean(1)? * smoothing)?)?)
    }

    /// Adds the gradient of the sum of `terms`, which were computed from `hidden`, the last of the states.
    fn backward(
        &self,
        terms: &Tensor,
        hidden: &Var,
        (pass, states): (&Pass, &[Tensor]),
        gradient: &mut [f32],
    ) -> Result<()> {
        let mut d_hidden = terms.sum_all()?.backward()?.get(hidden).context("a gradient was lost")?.detach();
        for index in (0..self.layers.len()).rev() {
            d_hidden = self.layer_backward(index, &states[index], &d_hidden, pass, gradient)?;
        }
        Ok(())
    }

    /// Adds the layer's share to `gradient`, and returns the gradient of its input.
    fn layer_backward(
        &self,
        index: usize,
        input: &Tensor,
        d_out: &Tensor,
        pass: &Pass,
        gradient: &mut [f32],
    ) -> Result<Tensor> {
        let variable = |tensor: &Tensor| anyhow::Ok(Var::from_tensor(tensor)?.into_inner());
        let (layer, input) = (&self.layers[index], variable(input)?);
        let adapter: Vec<[Tensor; 2]> =
            layer.adapter.iter().map(|[a, b]| Ok([variable(a)?, variable(b)?])).collect::<Result<_>>()?;
        let gradients = (self.layer(layer, &adapter, &input, pass, &mut None)? * d_out)?.sum_all()?.backward()?;
        let of = |tensor| gradients.get(tensor).context("a gradient was lost");
        for (projection, matrices) in Projection::ALL.into_iter().zip(&adapter) {
            for (range, matrix) in self.layout.ranges(index, projection).into_iter().zip(matrices) {
                let values: Vec<f32> = of(matrix)?.flatten_all()?.to_vec1()?;
                gradient[range].iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
            }
        }
        Ok(of(&input)?.detach())
    }
}

fn chosen(hidden: &Tensor, rows: impl Iterator<Item = usize>) -> Result<Tensor> {
    Ok(hidden.index_select(&Tensor::from_iter(rows.map(|row| row as u32), &Device::Cpu)?, 0)?)
}

impl Decoder for PlainDecoder {
    fn name(&self) -> &'static str {
        "f32"
    }

    fn set_adapter(&mut self, adapter: &Adapter) -> Result<()> {
        (self.layout, self.scale) = (adapter.layout().clone(), adapter.scale().into());
        for (index, layer) in self.layers.iter_mut().enumerate() {
            layer.adapter =
                Projection::ALL.into_iter().map(|one| adapter.tensors(index, one)).collect::<Result<_>>()?;
        }
        Ok(())
    }

    fn log_probs(&mut self, group: &Group) -> Result<Vec<Vec<f32>>> {
        let (rows, targets) = Rows::scoring(group, &self.shape)?;
        let (_, states) = self.forward(&rows)?;
        Ok(group.by_answer(&self.score(&states[self.layers.len()], &targets, 0.0)?.to_vec1()?))
    }

    fn add_gradient(&mut self, group: &Group, objective: &dyn Objective, gradient: &mut [f32]) -> Result<f64> {
        let (rows, targets) = Rows::scoring(group, &self.shape)?;
        let (pass, states) = self.forward(&rows)?;
        let hidden = Var::from_tensor(&states[self.layers.len()])?;
        let log_probs = self.score(&hidden, &targets, objective.smoothing().into())?;
        let loss = objective.loss(&group.by_answer(&log_probs.to_vec1()?));
        let weighted = (log_probs * Tensor::new(loss.slopes.concat(), &Device::Cpu)?)?;
        self.backward(&weighted, &hidden, (&pass, &states), gradient).map(|()| loss.value)
    }

    fn pool(&mut self, pooling: &Pooling) -> Result<Vec<f32>> {
        let (_, states) = self.forward(&Rows::new(&pooling.prompt, &pooling.images, 0)?)?;
        Ok(chosen(&states[self.layers.len()], pooling.rows.iter().copied())?.mean(0)?.to_vec1()?)
    }

    fn add_pooled_gradient(&mut self, pooling: &Pooling, slopes: &[f32], gradient: &mut [f32]) -> Result<()> {
        let (pass, states) = self.forward(&Rows::new(&pooling.prompt, &pooling.images, 0)?)?;
        let hidden = Var::from_tensor(&states[self.layers.len()])?;
        let weighted = (chosen(&hidden, pooling.rows.iter().copied())?.mean(0)? * Tensor::new(slopes, &Device::Cpu)?)?;
        self.backward(&weighted, &hidden, (&pass, &states), gradient)
    }

    fn next_logits(&mut self, rows: &Rows, known: usize, outputs: &[usize]) -> Result<Vec<Vec<f32>>> {
        let (pass, mut hidden) = self.start(rows, known)?;
        let mut caches = if known == 0 { vec![None; self.layers.len()] } else { self.caches.clone() };
        for (layer, cache) in self.layers.iter().zip(&mut caches) {
            hidden = self.layer(layer, &layer.adapter, &hidden, &pass, cache)?;
        }
        self.caches = caches;
        Ok(self.logits(&hidden, outputs.iter().map(|row| row - known))?.to_vec2()?)
    }
}
