//! One layer's forward pass. It has two halves, because attention needs the keys of every band.

mod attention;
mod positions;
mod projection;

use ragwell_kernels::{Bf16, Isa, Quantized};
use ragwell_weights::architecture::Architecture;

pub use attention::{QUERY_ROWS, Sequence, Tile};
pub use positions::Angles;
use projection::Source;

use crate::activations::{Activations, Buffer};
use crate::adapter::LoadedAdapter;
use crate::bands::{Band, Span, deal};
use crate::linear::Panel;
use crate::stack::Stack;
use crate::weights::{LayerWeights, Weights};

#[derive(Default)]
pub struct Workspace {
    /// The first `active` hold the rows of the current pass.
    bands: Vec<Band>,
    active: usize,
    workers: Vec<Worker>,
}

/// One thread's scratch space.
#[derive(Default)]
struct Worker {
    tiles: Vec<Quantized>,
    /// The input's wanted rows, where those are not all.
    wanted: Buffer,
    /// The output of a layer that is computed again.
    unread: Buffer,
}

impl Workspace {
    pub fn activate(&mut self, bands: usize) -> &mut [Band] {
        self.workers.resize_with(rayon::current_num_threads(), Worker::default);
        self.bands.resize_with(self.bands.len().max(bands), Band::default);
        self.active = bands;
        self.bands_mut()
    }

    pub fn bands(&self) -> &[Band] {
        &self.bands[..self.active]
    }

    pub fn bands_mut(&mut self) -> &mut [Band] {
        &mut self.bands[..self.active]
    }
}

/// Which of a band's inputs and activations a layer uses, and which of a cache's layers.
#[derive(Clone, Copy, Default)]
pub struct Slots {
    pub input: usize,
    pub kept: usize,
    pub cache: usize,
}

#[derive(Clone, Copy)]
pub struct Layer<'a> {
    pub isa: Isa,
    pub shape: &'a Architecture,
    pub weights: &'a LayerWeights,
    pub index: usize,
    pub adapter: Option<&'a LoadedAdapter>,
    pub angles: &'a Angles,
}

impl<'a> Layer<'a> {
    pub fn of(model: &'a Weights, index: usize, adapter: Option<&'a LoadedAdapter>, angles: &'a Angles) -> Self {
        Self { isa: model.isa, shape: &model.shape, weights: &model.layers[index], index, adapter, angles }
    }

    /// The bands' hidden states become the layer's output.
    pub fn forward(&self, workspace: &mut Workspace, sequences: &mut [Sequence], slots: Slots) {
        for band in workspace.bands_mut() {
            band.inputs.resize_with(band.inputs.len().max(slots.input + 1), Buffer::default);
            band.kept.resize_with(band.kept.len().max(slots.kept + 1), Activations::default);
            std::mem::swap(&mut band.inputs[slots.input], &mut band.hidden);
        }
        self.run(workspace, sequences, slots, false);
    }

    /// Restores the activations from the input that it had, and leaves the hidden states alone.
    pub fn forward_again(&self, workspace: &mut Workspace, sequences: &mut [Sequence], slots: Slots) {
        self.run(workspace, sequences, slots, true);
    }

    /// How many of a span's last rows get an output from this layer.
    pub fn wanted(&self, span: Span) -> usize {
        if self.index + 1 == self.shape.layers { span.wanted } else { span.count }
    }

    fn run(&self, workspace: &mut Workspace, sequences: &mut [Sequence], slots: Slots, is_again: bool) {
        let bands = &mut workspace.bands[..workspace.active];
        deal(&mut workspace.workers, bands, |worker, band| self.open(band, slots, worker));
        self.remember(bands, sequences, slots.cache);
        deal(&mut workspace.workers, bands, |worker, band| self.close(band, sequences, slots, is_again, worker));
    }

    /// Computes the band's queries, keys and values.
    fn open(&self, band: &mut Band, slots: Slots, worker: &mut Worker) {
        let Activations { heads, low: [low, ..], .. } = &mut band.kept[slots.kept];
        let normed = Source::Normed(&band.inputs[slots.input], &self.weights.norms[0]);
        self.project(Stack::Heads, normed, low, heads, &mut worker.tiles, |panel| self.store_in_bf16(panel));
        self.place_heads(heads, &band.positions, &mut band.heads);
    }

    /// Attention and the MLP.
    fn close(&self, band: &mut Band, sequences: &[Sequence], slots: Slots, is_again: bool, worker: &mut Worker) {
        let Activations { attended, log_sums, middle, gate_and_up, low, .. } = &mut band.kept[slots.kept];
        let [_, output_low, gate_low, down_low] = low;
        let Worker { tiles, wanted, unread } = worker;
        let output = if is_again { unread } else { &mut band.hidden };
        let residual = self.wanted_rows(&band.inputs[slots.input], &band.spans, wanted);
        if output.reshape(residual.count(), self.shape.hidden).count() == 0 {
            return;
        }
        self.attend(&band.heads, &band.spans, sequences, slots.cache, [attended, log_sums]);
        self.project(Stack::Output, Source::Plain(attended), output_low, middle, tiles, |panel| {
            self.store_on(residual, panel)
        });
        let normed = Source::Normed(middle, &self.weights.norms[1]);
        self.project(Stack::GateAndUp, normed, gate_low, gate_and_up, tiles, |panel| self.store_in_bf16(panel));
        self.project(Stack::Down, Source::Gated(gate_and_up), down_low, output, tiles, |panel| {
            self.store_on(middle, panel)
        });
    }

    fn store_in_bf16(&self, mut panel: Panel<Bf16>) {
        self.isa.store_panel_in_bf16(panel.sums, &mut panel.out);
    }

    fn store_on(&self, residual: &Buffer, mut panel: Panel<f32>) {
        let residual = residual.matrix().columns(panel.columns);
        self.isa.store_panel(panel.sums, Some(residual), &mut panel.out);
    }

    fn wanted_rows<'b>(&self, input: &'b Buffer, spans: &[(usize, Span)], copy: &'b mut Buffer) -> &'b Buffer {
        let count = spans.iter().map(|&(_, span)| self.wanted(span)).sum();
        if count == input.count() {
            return input;
        }
        let mut rest = copy.reshape(count, self.shape.hidden).all_mut();
        let mut end = 0;
        for &(_, span) in spans {
            end += span.count;
            let rows = input.rows(end - self.wanted(span)..end);
            rest.split_off_mut(..rows.len()).expect("sized for all spans").copy_from_slice(rows);
        }
        copy
    }
}
