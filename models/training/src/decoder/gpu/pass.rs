//! The rows of one pass: several prompts with their answers, end to end and without padding.

use std::ops::Range;

use anyhow::{Result, ensure};
use candle_core::{DType, Tensor};
use rayon::prelude::*;

use super::weights::Weights;
use crate::decoder::Rows;

/// Keys after a block's last row are skipped, so smaller blocks compute less, but each costs its own kernel launches.
pub const BLOCK_ROWS: usize = 320;

/// Some rows of one prompt's, and the keys that any of them sees.
pub struct Block {
    pub rows: Range<usize>,
    pub keys: Range<usize>,
    /// Kept only in a short pass, since all masks together grow with the square of its length.
    mask: Option<Tensor>,
}

pub struct Pass {
    /// The first layer's input.
    pub embedded: Tensor,
    /// Each prompt's first row.
    pub starts: Vec<usize>,
    pub blocks: Vec<Block>,
    cos: Tensor,
    sin: Tensor,
    row_numbers: Tensor,
    branches: Tensor,
    in_prompt: Tensor,
}

impl Pass {
    /// A block has at most `piece` attention scores, or else one row.
    pub fn new(prompts: &[&Rows], weights: &Weights, piece: usize) -> Result<Self> {
        let (shape, device) = (&weights.shape, &weights.device);
        let (mut starts, mut blocks, mut end) = (Vec::new(), Vec::new(), 0);
        for rows in prompts {
            let (start, at_once) = (end, (piece / (shape.heads * rows.count())).clamp(1, BLOCK_ROWS));
            end += rows.count();
            starts.push(start);
            let ranges = (start..end).step_by(at_once).map(|first| first..end.min(first + at_once));
            blocks.extend(ranges.map(|rows| Block { keys: start..rows.end, rows, mask: None }));
        }
        let joined =
            |part: fn(&Rows) -> &[u32]| prompts.iter().flat_map(|&rows| part(rows)).copied().collect::<Vec<_>>();
        let (tokens, branches) = (joined(|rows| &rows.tokens), Tensor::new(joined(|rows| &rows.branches), device)?);
        ensure!(
            tokens.iter().all(|&token| (token as usize) < shape.vocabulary),
            "the tokenizer gave an id that the model lacks"
        );

        let positions = prompts.par_iter().flat_map(|rows| &rows.positions);
        let (cos, sin): (Vec<f32>, Vec<f32>) = positions.flat_map_iter(|&position| shape.rotation(position)).unzip();
        let angles = |values| Tensor::from_vec(values, (end, shape.head_size / 2), device);
        let embedded = prompts.iter().map(|rows| rows.embedded(0, &weights.embedding));
        let mut pass = Self {
            embedded: Tensor::cat(&embedded.collect::<Result<Vec<_>>>()?, 0)?,
            cos: angles(cos)?,
            sin: angles(sin)?,
            row_numbers: Tensor::arange(0, end as u32, device)?,
            in_prompt: branches.eq(&branches.zeros_like()?)?,
            starts,
            blocks,
            branches,
        };
        if pass.blocks.iter().map(|block| block.rows.len() * block.keys.len()).sum::<usize>() <= piece / 4 {
            for index in 0..pass.blocks.len() {
                pass.blocks[index].mask = Some(pass.mask(&pass.blocks[index])?);
            }
        }
        Ok(pass)
    }

    pub fn rows(&self) -> usize {
        self.row_numbers.elem_count()
    }

    /// `heads` is `[rows, heads, size]`. A `direction` of −1 undoes the rotation, which is also its backward pass.
    pub fn rotate(&self, heads: &Tensor, direction: f64) -> candle_core::Result<Tensor> {
        candle_nn::rotary_emb::rope_thd(&heads.unsqueeze(0)?, &self.cos, &(&self.sin * direction)?)?.squeeze(0)
    }

    /// `[rows, 1, keys]`: 0 where the row sees the key, and −∞ elsewhere.
    pub fn mask(&self, Block { rows, keys, mask }: &Block) -> candle_core::Result<Tensor> {
        if let Some(kept) = mask {
            return Ok(kept.clone());
        }
        let of_rows = |values: &Tensor| values.narrow(0, rows.start, rows.len())?.reshape((rows.len(), 1, 1));
        let of_keys = |values: &Tensor| values.narrow(0, keys.start, keys.len());
        let is_earlier = of_keys(&self.row_numbers)?.broadcast_le(&of_rows(&self.row_numbers)?)?;
        let is_own = of_keys(&self.branches)?.broadcast_eq(&of_rows(&self.branches)?)?;
        (is_earlier * is_own.broadcast_maximum(&of_keys(&self.in_prompt)?)?)?.to_dtype(DType::F32)?.log()
    }
}
