//! Between last hidden states and logits.

use ragwell_kernels::{Quantized, TILE_ROWS};
use rayon::prelude::*;

use crate::activations::Buffer;
use crate::linear::tiles_for;
use crate::spare::Spare;
use crate::weights::Weights;

/// The memory that it works in.
#[derive(Default)]
pub struct Head {
    tiles: Vec<Quantized>,
    logits: Buffer,
    rotated: Buffer,
}

impl Head {
    pub fn forward(&mut self, weights: &Weights, hidden: &[f32]) -> &mut [f32] {
        let Weights { isa, shape, final_norm, head, .. } = weights;
        let rows = hidden.len() / shape.hidden;
        let tiles = tiles_for(&mut self.tiles, rows);
        tiles.par_iter_mut().zip(hidden.par_chunks(TILE_ROWS * shape.hidden)).for_each(|(tile, hidden)| {
            let mut normed = Spare::take(hidden.len());
            isa.rms_norm(hidden, final_norm, shape.norm_epsilon, &mut normed);
            head.round_input(*isa, &mut normed, tile);
        });
        let out = self.logits.reshape(rows, shape.vocabulary).matrix_mut();
        head.forward(*isa, tiles, out, |mut panel| isa.store_panel(panel.sums, None, &mut panel.out));
        self.logits.all_mut()
    }

    pub fn backward(&mut self, weights: &Weights, hidden: &[f32]) -> Vec<f32> {
        let Weights { isa, shape, final_norm, head, .. } = weights;
        let tiles = tiles_for(&mut self.tiles, self.logits.count());
        let slopes = self.logits.all().par_chunks(TILE_ROWS * shape.vocabulary);
        tiles.par_iter_mut().zip(slopes).for_each(|(tile, rows)| tile.fill_gradient(*isa, rows, head.packed.scales()));
        head.backward(*isa, tiles, &mut self.rotated);
        let d_normed = head.read_gradient(*isa, self.rotated.all_mut());
        let mut d_hidden = vec![0.0; hidden.len()];
        isa.rms_norm_backward(hidden, final_norm, shape.norm_epsilon, d_normed, &mut d_hidden);
        d_hidden
    }
}
