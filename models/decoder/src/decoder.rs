//! A pass through all layers, forward or backward.

use std::iter::zip;

use anyhow::{Result, ensure};
use ragwell_kernels::Isa;
use ragwell_weights::architecture::Architecture;
use rayon::prelude::*;

use crate::adapter::LoadedAdapter;
use crate::backward;
use crate::bands::{self, Band};
use crate::forward::{Angles, Layer, Sequence, Slots, Workspace};
use crate::head::Head;
use crate::weights::Weights;

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub input: Input<'a>,
    pub position: usize,
}

#[derive(Clone, Copy)]
pub enum Input<'a> {
    Token(u32),
    /// An image's, in place of a token's.
    Vector(&'a [f32]),
}

/// What a forward pass leaves for later.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    Nothing,
    /// The sequences' keys and values, so that they can be continued.
    Caches,
    /// What `backward` needs: every layer's input, and the activations of this many layers. Each other layer is
    /// computed again.
    Activations(usize),
}

impl Keep {
    fn slots(self, layer: usize, layers: usize) -> Slots {
        match self {
            Self::Nothing => Slots::default(),
            Self::Caches => Slots { cache: layer, ..Slots::default() },
            // The layers that are computed again share the slot of the lowest kept one, which is free by then.
            Self::Activations(kept) => {
                Slots { input: layer, kept: (layer + kept.clamp(1, layers)).saturating_sub(layers), cache: 0 }
            }
        }
    }
}

/// The weights, and the memory that passes work in. Everything runs on the current rayon pool.
pub struct Decoder {
    weights: Weights,
    angles: Angles,
    forward: Workspace,
    backward: backward::Workspace,
    head: Head,
}

impl Decoder {
    pub fn new(weights: Weights) -> Self {
        Self {
            weights,
            angles: Angles::default(),
            forward: Workspace::default(),
            backward: backward::Workspace::default(),
            head: Head::default(),
        }
    }

    pub fn isa(&self) -> Isa {
        self.weights.isa
    }

    pub fn shape(&self) -> &Architecture {
        &self.weights.shape
    }

    /// `rows` are those of all `sequences`, end to end. Returns the last hidden states of the wanted ones.
    pub fn forward(
        &mut self,
        adapter: Option<&LoadedAdapter>,
        rows: &[Row],
        sequences: &mut [Sequence],
        keep: Keep,
    ) -> Result<Vec<f32>> {
        let Self { weights, angles, forward, .. } = self;
        let layers = weights.shape.layers;
        angles.cover(&weights.shape, rows.iter().map(|row| row.position + 1).max().unwrap_or(0));
        lay_out(forward, &weights.shape, rows, sequences, |token, hidden| weights.embed(token, hidden))?;
        for index in 0..layers {
            Layer::of(weights, index, adapter, angles).forward(forward, sequences, keep.slots(index, layers));
        }
        Ok(Vec::from_iter(forward.bands().iter().map(|band| band.hidden.all())).concat())
    }

    /// Adds the adapter's gradient, from that by what `forward` has just returned for one whole sequence.
    pub fn backward(
        &mut self,
        adapter: &LoadedAdapter,
        sequence: &mut Sequence,
        kept_layers: usize,
        mut d_outputs: &[f32],
        gradient: &mut [f32],
    ) {
        let Self { weights, angles, forward, backward, .. } = self;
        let layers = weights.shape.layers;
        for band in forward.bands_mut() {
            let own = d_outputs.split_off(..band.hidden.all().len()).expect("there is a gradient for each output");
            band.hidden.all_mut().copy_from_slice(own);
        }
        for (index, gradient) in gradient.chunks_exact_mut(adapter.layout.layer_length()).enumerate().rev() {
            let layer = Layer::of(weights, index, Some(adapter), angles);
            let slots = Keep::Activations(kept_layers).slots(index, layers);
            if index + kept_layers.clamp(1, layers) < layers {
                layer.forward_again(forward, std::slice::from_mut(sequence), slots);
            }
            layer.backward((forward, backward), sequence, slots, gradient);
        }
    }

    /// A row of logits for each row of `hidden`.
    pub fn logits(&mut self, hidden: &[f32]) -> &mut [f32] {
        self.head.forward(&self.weights, hidden)
    }

    /// The gradient by `hidden`, once its logits have been overwritten with the gradient by them.
    pub fn logits_backward(&mut self, hidden: &[f32]) -> Vec<f32> {
        self.head.backward(&self.weights, hidden)
    }
}

/// Cuts the rows into bands, and gives each its first hidden states.
pub fn lay_out(
    workspace: &mut Workspace,
    shape: &Architecture,
    rows: &[Row],
    sequences: &[Sequence],
    embed: impl Fn(u32, &mut [f32]) -> Result<()> + Sync,
) -> Result<()> {
    assert_eq!(rows.len(), sequences.iter().map(|sequence| sequence.span.count).sum::<usize>());
    let ranges = bands::cut(rows.len(), bands::height(shape), rayon::current_num_threads());
    let fill = |(band, range): (&mut Band, std::ops::Range<usize>)| {
        band.spans = bands::spans_within(sequences.iter().map(|sequence| sequence.span), &range);
        let rows = &rows[range];
        band.positions = rows.iter().map(|row| row.position).collect();
        for (row, hidden) in zip(rows, band.hidden.reshape(rows.len(), shape.hidden).all_mut().chunks_mut(shape.hidden))
        {
            match row.input {
                Input::Token(token) => embed(token, hidden)?,
                Input::Vector(vector) => {
                    ensure!(vector.len() == hidden.len(), "an image's vectors do not suit the model");
                    hidden.copy_from_slice(vector);
                }
            }
        }
        Ok(())
    };
    workspace.activate(ranges.len()).par_iter_mut().zip(ranges).try_for_each(fill)
}
