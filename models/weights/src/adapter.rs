//! A LoRA adapter in memory: for each projection, `W·x + (alpha / rank)·B·A·x`.

use std::ops::Range;

use anyhow::{Result, bail};
use candle_core::{Device, Tensor};
use ragwell_core::context_gate::ContextGate;
use rand::RngExt;
use sha2::{Digest, Sha256};

use crate::architecture::{Architecture, Projection};

/// Where each matrix lies in an adapter's values. Gradients and optimizer moments share the layout.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub rank: usize,
    /// The start of each of a layer's matrices, then the layer's length.
    starts: [usize; 15],
}

impl Layout {
    pub fn new(architecture: &Architecture, rank: usize) -> Self {
        let mut starts = [0; 15];
        for (index, projection) in Projection::ALL.into_iter().enumerate() {
            let [outputs, inputs] = architecture.shape(projection);
            starts[2 * index + 1] = starts[2 * index] + rank * inputs;
            starts[2 * index + 2] = starts[2 * index + 1] + outputs * rank;
        }
        Self { rank, starts }
    }

    /// A, which is `[rank, inputs]`, and B, which is `[outputs, rank]` and follows it directly.
    pub fn ranges(&self, layer: usize, projection: Projection) -> [Range<usize>; 2] {
        let start = |matrix: usize| layer * self.layer_length() + self.starts[2 * projection as usize + matrix];
        [start(0)..start(1), start(1)..start(2)]
    }

    pub fn layer_length(&self) -> usize {
        self.starts[14]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Adapter {
    architecture: Architecture,
    layout: Layout,
    alpha: f32,
    values: Vec<f32>,
    /// It was trained to read the passages that this chooses.
    pub gate: Option<ContextGate>,
    pub schooling: Schooling,
}

/// What an adapter was taught. It is no part of its id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Schooling {
    /// `prompt::VERSION` when it was trained; `None` for an adapter of the first release, or of another tool.
    pub prompt_version: Option<u32>,
    /// Whether it is a starter, or was trained on from one.
    pub is_from_starter: bool,
}

impl Adapter {
    /// An adapter that changes nothing yet: B is zero, and A is uniform within `1/√inputs`, as in PEFT.
    pub fn untrained(architecture: &Architecture, rank: usize, alpha: f32, seed: u64) -> Self {
        let layout = Layout::new(architecture, rank);
        let mut values = vec![0.0; architecture.layers * layout.layer_length()];
        let mut random = ragwell_core::random(seed, "adapter", 0);
        for (layer, projection) in architecture.projections() {
            let bound = (architecture.shape(projection)[1] as f32).sqrt().recip();
            let [a, _] = layout.ranges(layer, projection);
            values[a].fill_with(|| random.random_range(-bound..bound));
        }
        Self { architecture: architecture.clone(), layout, alpha, values, gate: None, schooling: Schooling::default() }
    }

    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn alpha(&self) -> f32 {
        self.alpha
    }

    pub fn scale(&self) -> f32 {
        self.alpha / self.layout.rank as f32
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    /// The shapes of A and B.
    pub fn shapes(&self, projection: Projection) -> [[usize; 2]; 2] {
        let [outputs, inputs] = self.architecture.shape(projection);
        [[self.layout.rank, inputs], [outputs, self.layout.rank]]
    }

    /// Copies of A and B.
    pub fn tensors(&self, layer: usize, projection: Projection) -> Result<[Tensor; 2]> {
        let ([a, b], [a_shape, b_shape]) = (self.layout.ranges(layer, projection), self.shapes(projection));
        let tensor = |range, shape: [usize; 2]| Tensor::from_slice(&self.values[range], &shape, &Device::Cpu);
        Ok([tensor(a, a_shape)?, tensor(b, b_shape)?])
    }

    pub fn without_gate(&self) -> Self {
        Self { gate: None, ..self.clone() }
    }

    /// The same adapter with `factor` times its effect.
    pub fn scaled(&self, factor: f32) -> Self {
        let mut scaled = self.clone();
        for (layer, projection) in self.architecture.projections() {
            let [_, b] = self.layout.ranges(layer, projection);
            scaled.values[b].iter_mut().for_each(|value| *value *= factor);
        }
        scaled
    }

    /// Names the adapter by its content and its base, so that new weights never go by an old name.
    pub fn id(&self, base_hash: &str) -> String {
        let mut hasher = Sha256::new_with_prefix(base_hash);
        hasher.update(self.alpha.to_le_bytes());
        hasher.update(bytemuck::cast_slice(&self.values));
        if let Some(gate) = &self.gate {
            hasher.update(&gate.embedder);
            hasher.update(bytemuck::cast_slice(&gate.weights));
        }
        hex::encode(&hasher.finalize()[..6])
    }

    pub fn check_finite(&self) -> Result<()> {
        for (layer, projection) in self.architecture.projections() {
            let [a, b] = self.layout.ranges(layer, projection);
            if let Some(value) = self.values[a.start..b.end].iter().find(|value| !value.is_finite()) {
                bail!("the adapter is broken: `{}` holds the value {value}", projection.module(layer));
            }
        }
        if let Some(value) = self.gate.iter().flat_map(|gate| &gate.weights).find(|value| !value.is_finite()) {
            bail!("the adapter is broken: its context gate holds the value {value}");
        }
        Ok(())
    }
}
