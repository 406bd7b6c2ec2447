//! One layer's backward pass, written out by hand, for one whole sequence. It has two halves, because the keys need the
//! gradient from every band.

mod attention;
mod projection;

use std::iter::zip;

use ragwell_kernels::zeros;
use rayon::prelude::*;

pub use projection::SUMMED_ROWS;
use projection::{Products, Projections};

use crate::activations::Buffer;
use crate::bands::{Band, deal};
use crate::cache::{Cache, Entries};
use crate::forward::{self, Layer, Sequence, Slots};
use crate::spare::Spare;
use crate::stack::Stack;

#[derive(Default)]
pub struct Workspace {
    workers: Vec<Worker>,
    /// Each worker's part of the gradient of all keys and values: for each head, its keys' and then its values'.
    d_shared: Vec<Buffer>,
    /// The layer's cache with keys and values in each other's places.
    swapped: Cache,
}

/// One thread's scratch space.
#[derive(Default)]
struct Worker {
    products: Products,
    /// The gradient by a stack's outputs, or by attention's.
    d_out: Buffer,
}

impl Layer<'_> {
    /// The bands' hidden states are the gradient by the layer's output, and become that by its input. `gradient` is this
    /// layer's part of the adapter's, and is added to.
    pub fn backward(
        &self,
        (forward, own): (&mut forward::Workspace, &mut Workspace),
        sequence: &mut Sequence,
        slots: Slots,
        gradient: &mut [f32],
    ) {
        let Self { isa, shape, .. } = *self;
        let bands = forward.bands_mut();
        let count = rayon::current_num_threads().min(bands.len());
        own.workers.resize_with(own.workers.len().max(count), Worker::default);
        own.d_shared.resize_with(own.workers.len(), Buffer::default);
        let mut workers = Vec::from_iter(zip(&mut own.workers, &mut own.d_shared).take(count));
        workers.par_iter_mut().for_each(|(worker, d_shared)| {
            d_shared.reshape(2 * shape.kv_heads, sequence.span.count * shape.head_size).all_mut().fill(0.0);
            if worker.products.gradient.len() != gradient.len() {
                worker.products.gradient = zeros(gradient.len());
            }
        });

        deal(&mut workers, bands, |_, band| {
            self.place_heads(&band.kept[slots.kept].heads, &band.positions, &mut band.heads)
        });
        let entries = self.entries(bands, 0);
        sequence.cache.put(isa, shape, 0, &entries);
        own.swapped.put(isa, shape, 0, &Vec::from_iter(entries.into_iter().map(Entries::swapped)));
        deal(&mut workers, bands, |(worker, d_shared), band| {
            self.close_backward(band, slots, worker);
            self.attend_backward(band, slots, (sequence, &own.swapped), &worker.d_out, d_shared);
        });
        let workers = &mut own.workers[..count];
        deal(workers, bands, |worker, band| {
            self.join_heads(band, slots, &own.d_shared[..count]);
            self.open_backward(band, slots, worker);
        });
        move_gradients(workers, gradient);
    }

    /// The MLP and attention's output. Leaves the gradient by what was attended in the worker's `d_out`.
    fn close_backward(&self, band: &mut Band, slots: Slots, Worker { products, d_out }: &mut Worker) {
        let Self { isa, shape, weights, .. } = *self;
        let kept = &band.kept[slots.kept];
        let d_hidden = &mut band.hidden;
        let width = shape.intermediate;
        if d_out.reshape(d_hidden.count(), 2 * width).count() == 0 {
            return;
        }
        let mut stacks = Projections { layer: self, input: &band.inputs[slots.input], kept, products };
        stacks.add_gradients(Stack::Down, d_hidden);
        stacks.pass_on(Stack::Down, d_out, |rows, d_gated, out| {
            for (row, (d_gated, out)) in zip(rows, zip(d_gated.chunks_exact(width), out.chunks_exact_mut(2 * width))) {
                let (gate, up) = kept.gate_and_up.row(row).split_at(width);
                let (d_gate, d_up) = out.split_at_mut(width);
                isa.swiglu_backward(gate, up, d_gated, d_gate, d_up);
            }
        });
        stacks.add_gradients(Stack::GateAndUp, d_out);
        stacks.pass_on(Stack::GateAndUp, d_hidden, |rows, d_normed, out| {
            isa.rms_norm_backward(kept.middle.rows(rows), &weights.norms[1], shape.norm_epsilon, d_normed, out);
        });
        stacks.add_gradients(Stack::Output, d_hidden);
        d_out.reshape(d_hidden.count(), shape.heads * shape.head_size);
        stacks.pass_on(Stack::Output, d_out, |_, d_attended, out| out.copy_from_slice(d_attended));
    }

    /// From the gradient in the band's `heads`.
    fn open_backward(&self, band: &mut Band, slots: Slots, worker: &mut Worker) {
        let Self { isa, shape, weights, .. } = *self;
        let input = &band.inputs[slots.input];
        let mut stacks =
            Projections { layer: self, input, kept: &band.kept[slots.kept], products: &mut worker.products };
        stacks.add_gradients(Stack::Heads, &band.heads);
        // The embedding is frozen, so the first layer's input needs no gradient.
        if self.index == 0 {
            return;
        }
        if band.hidden.count() < input.count() {
            let wanted = band.hidden.all().to_vec();
            let all = band.hidden.reshape(input.count(), shape.hidden).all_mut();
            let (front, back) = all.split_at_mut(all.len() - wanted.len());
            front.fill(0.0);
            back.copy_from_slice(&wanted);
        }
        stacks.pass_on(Stack::Heads, &mut band.hidden, |rows, d_normed, out| {
            isa.rms_norm_backward(input.rows(rows), &weights.norms[0], shape.norm_epsilon, d_normed, out);
        });
    }
}

/// The pass's gradient is whole before it joins the step's, so that a sum over machines has the same bits.
fn move_gradients(workers: &mut [Worker], gradient: &mut [f32]) {
    const CHUNK: usize = 4096;
    gradient.par_chunks_mut(CHUNK).enumerate().for_each(|(number, chunk)| {
        let mut whole = Spare::zeroed(chunk.len());
        for worker in &*workers {
            zip(whole.iter_mut(), &worker.products.gradient[number * CHUNK..]).for_each(|(sum, value)| *sum += value);
        }
        zip(chunk, whole.iter()).for_each(|(sum, value)| *sum += value);
    });
    workers.par_iter_mut().for_each(|worker| worker.products.gradient.fill(0.0));
}
