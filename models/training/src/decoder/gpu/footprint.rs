//! The decoder's memory on its device. A test holds these sums to what it really allocates.

use ragwell_weights::adapter::Layout;
use ragwell_weights::architecture::Architecture;
use ragwell_weights::device::Device;
use ragwell_weights::inventory::{self, Item, Role, stored_bytes};
use ragwell_weights::tensors::ROWS_AT_ONCE;

use super::GpuOptions;
use super::pass::BLOCK_ROWS;
use super::weights::block_type;
use crate::memory::{Footprint, Needs};

pub fn footprint(shape: &Architecture, needs: Needs, options: GpuOptions) -> Footprint {
    let Architecture { hidden, intermediate, layers, vocabulary, .. } = *shape;
    let (queries, keys) = (shape.heads * shape.head_size, shape.kv_heads * shape.head_size);
    let (width, rows) = (options.dtype().size_in_bytes(), needs.rows.max(options.packed_rows));
    let stored = |item: &Item| match item.role {
        Role::Weight(..) if let Some(blocks) = block_type(options, item.shape[1]) => {
            stored_bytes(item.values(), blocks)
        }
        Role::Norm => 4 * item.values(),
        _ => width * item.values(),
    };
    let weights: usize = inventory::of(shape).iter().map(stored).sum();
    // The working copy, and in f32 the gradient or the next copy on its way in.
    let adapter = (width + 4) * (layers + 2) * Layout::new(shape, needs.rank).layer_length();

    let unnormed = if shape.has_head_norms() { queries + keys } else { 0 };
    let per_layer = rows * (4 * (queries + 2 * keys) + width * (unnormed + queries + hidden + 2 * intermediate));
    let inputs = rows * (width * (layers + 1) * hidden + 4 * (shape.head_size + hidden))
        + options.piece.min(4 * rows * needs.rows);

    // A pass is in one of these parts at a time.
    let piece = |row: usize, rows: usize| options.piece.max(row).min(row * rows);
    let mlp = rows * (width * 5 * intermediate + 4 * 4 * hidden) + expanded_matrix(shape, options, rows);
    let attention = 4
        * (rows * (6 * hidden + 6 * queries + 8 * keys)
            + 4 * piece(shape.heads * needs.rows, needs.rows.min(BLOCK_ROWS)));
    let scored = needs.answer_rows.max(options.packed_rows);
    let loss = 4 * (5 * piece(vocabulary, scored) + 5 * rows * hidden) + emulated(options, vocabulary * hidden);
    Footprint { least: weights + adapter + per_layer + inputs + mlp.max(attention).max(loss), per_layer }
}

/// A quantized matrix passes through f16 on its way to bf16.
fn expanded_matrix(shape: &Architecture, options: GpuOptions, rows: usize) -> usize {
    let values = largest_matrix(shape);
    options.quantized.map_or(0, |_| 4 * values) + emulated(options, 2 * values + rows * shape.intermediate)
}

/// On a CPU, a bf16 product's operands are copied to f32.
fn emulated(options: GpuOptions, values: usize) -> usize {
    if options.device == Device::Cpu && options.bf16 { 4 * values } else { 0 }
}

fn largest_matrix(shape: &Architecture) -> usize {
    shape.hidden * shape.intermediate.max(shape.heads * shape.head_size)
}

/// The host's part, while the weights are loaded.
pub fn loading_bytes(shape: &Architecture, needs: Needs) -> usize {
    3 * largest_matrix(shape) + needs.threads * 8 * ROWS_AT_ONCE * shape.intermediate.max(shape.hidden)
}
