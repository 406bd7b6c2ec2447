//! One frozen matrix, and its products over all threads.

use std::ops::Range;

use anyhow::Result;
use ragwell_kernels::{Bits, Direction, Isa, MatrixMut, PANEL, Packed, Quantized, TILE_ROWS};
use ragwell_weights::packed_file::{PackedFile, PackedWriter};
use rayon::prelude::*;

use crate::activations::Buffer;
use crate::spare::Spare;

/// Computes `packed · ((input − centres) · factors) + bias`. Calibration chooses the centres and the factors, and the
/// packed weights and the bias make up for them.
pub struct Linear {
    pub packed: Packed,
    pub centres: Vec<f32>,
    pub factors: Vec<f32>,
    pub bias: Vec<f32>,
}

/// A product's sums for one panel.
pub struct Panel<'a, T> {
    pub columns: Range<usize>,
    /// `PANEL` for each row.
    pub sums: &'a mut [f32],
    /// Where they belong.
    pub out: MatrixMut<'a, T>,
}

impl Linear {
    pub fn read(file: &PackedFile, name: &str, bits: Bits, [outputs, inputs]: [usize; 2]) -> Result<Self> {
        Ok(Self {
            packed: file.matrix(name, bits, [outputs, inputs])?,
            centres: file.floats(&format!("{name}.centres"), inputs)?,
            factors: file.floats(&format!("{name}.factors"), inputs)?,
            bias: file.floats(&format!("{name}.bias"), outputs)?,
        })
    }

    pub fn write(&self, file: &mut PackedWriter, name: &str) -> Result<()> {
        file.put_matrix(name, &self.packed)?;
        file.put(&format!("{name}.centres"), &self.centres)?;
        file.put(&format!("{name}.factors"), &self.factors)?;
        file.put(&format!("{name}.bias"), &self.bias)
    }

    /// One output's weights, as they were rounded.
    pub fn read_row(&self, isa: Isa, output: usize, row: &mut [f32]) {
        self.packed.read_row(isa, output, row);
        isa.scale_by(&self.factors, row);
    }

    /// Rounds a tile's rows for `forward`, and spoils them.
    pub fn round_input(&self, isa: Isa, rows: &mut [f32], tile: &mut Quantized) {
        isa.standardise(rows, &self.centres, &self.factors);
        tile.fill(isa, rows, self.packed.inputs());
    }

    /// `store` gets the outputs, a panel at a time.
    pub fn forward<T: Send>(&self, isa: Isa, tiles: &[Quantized], out: MatrixMut<T>, store: impl Fn(Panel<T>) + Sync) {
        self.multiply(isa, Direction::Forward, tiles, out, |panel| {
            self.packed.scale_panel(isa, panel.columns.clone(), &self.bias, panel.sums);
            store(panel);
        });
    }

    /// Leaves the input's gradient in `rotated`, from where `read_gradient` takes it.
    pub fn backward(&self, isa: Isa, tiles: &[Quantized], rotated: &mut Buffer) {
        rotated.reshape(tiles.iter().map(Quantized::rows).sum(), self.packed.inputs().next_multiple_of(PANEL));
        self.multiply(isa, Direction::Backward, tiles, rotated.matrix_mut(), |mut panel| {
            isa.store_panel(panel.sums, None, &mut panel.out);
        });
    }

    /// Turns some rows of what `backward` left into the gradient, in place.
    pub fn read_gradient<'a>(&self, isa: Isa, rotated: &'a mut [f32]) -> &'a mut [f32] {
        let inputs = self.packed.inputs();
        let padded = inputs.next_multiple_of(PANEL);
        let rows = rotated.len() / padded;
        for row in 0..rows {
            let values = &mut rotated[row * padded..][..padded];
            isa.hadamard_inverse(values);
            isa.scale_by(&self.factors, &mut values[..inputs]);
            if padded > inputs {
                rotated.copy_within(row * padded..row * padded + inputs, row * inputs);
            }
        }
        &mut rotated[..rows * inputs]
    }

    fn multiply<T: Send>(
        &self,
        isa: Isa,
        direction: Direction,
        tiles: &[Quantized],
        out: MatrixMut<T>,
        store: impl Fn(Panel<T>) + Sync,
    ) {
        let rows: usize = tiles.iter().map(Quantized::rows).sum();
        let tasks = Vec::from_iter(out.split_columns(PANEL));
        // A thread that takes neighbouring panels finds the next one's weights fetched already.
        let run = tasks.len().div_ceil(16 * rayon::current_num_threads());
        tasks.into_par_iter().with_max_len(run).for_each(|(columns, out)| {
            if direction == Direction::Forward {
                isa.prefetch(&self.packed.scales()[columns.clone()]);
                isa.prefetch(&self.bias[columns.clone()]);
            }
            isa.prefetch_matrix(&out);
            let mut sums = Spare::take(rows * PANEL);
            self.packed.multiply_panel(direction, tiles, columns.start / PANEL, &mut sums);
            store(Panel { columns, sums: &mut sums, out });
        });
    }
}

/// As many of `tiles` as these rows need.
pub fn tiles_for(tiles: &mut Vec<Quantized>, rows: usize) -> &mut [Quantized] {
    let count = rows.div_ceil(TILE_ROWS);
    tiles.resize_with(tiles.len().max(count), Quantized::default);
    &mut tiles[..count]
}
