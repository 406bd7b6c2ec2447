//! What a vision model's frozen encoder makes of an image: vectors that its decoder reads in place of tokens.

use std::path::Path;

use anyhow::{Context, Result};
use candle_core::{Device, Tensor};

use crate::files;

const NAME: &str = "features";

#[derive(Clone, Debug, PartialEq)]
pub struct Features {
    /// The image's.
    pub id: String,
    /// A grid of vectors, row by row. Tiles lie under each other.
    pub values: Vec<f32>,
    pub columns: usize,
    /// Of a vector.
    pub width: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ImageRow {
    pub vector: Vec<f32>,
    /// Its row and column in the grid.
    pub cell: [usize; 2],
}

impl Features {
    pub fn rows(&self) -> impl Iterator<Item = ImageRow> {
        let row = |(index, vector): (usize, &[f32])| ImageRow {
            vector: vector.into(),
            cell: [index / self.columns, index % self.columns],
        };
        self.values.chunks_exact(self.width).enumerate().map(row)
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let grid = Tensor::from_slice(&self.values, ((), self.columns, self.width), &Device::Cpu)?;
        files::write_bytes(path, &safetensors::serialize([(NAME, grid)], None)?)
    }

    /// The file's name begins with the id.
    pub fn load(path: &Path) -> Result<Self> {
        let attempt = || {
            let grid = candle_core::safetensors::load(path, &Device::Cpu)?.remove(NAME).context("it is damaged")?;
            let ((_, columns, width), values) = (grid.dims3()?, grid.flatten_all()?.to_vec1()?);
            let id = path.file_prefix().unwrap_or_default().to_string_lossy().into();
            anyhow::Ok(Self { id, values, columns, width })
        };
        attempt().with_context(|| format!("cannot read {}; delete its folder, and it is made again", path.display()))
    }
}
