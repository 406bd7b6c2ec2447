//! Qwen2.5-VL reads an image whole, in its own proportions.

use image::RgbImage;
use image::imageops::{FilterType, resize};

use super::{Cut, Vision};

/// A smaller image is enlarged.
const LEAST_CELLS: f64 = 8.0;

pub struct Qwen {
    pub cell: u32,
}

impl Vision for Qwen {
    fn token(&self) -> &'static str {
        "<|image_pad|>"
    }

    fn cell(&self) -> u32 {
        self.cell
    }

    /// It gets whole cells, and at most the pixels of a square with sides of `size`.
    fn cut(&self, image: &RgbImage, size: u32) -> Cut {
        let in_cells = |pixels: u32| f64::from(pixels) / f64::from(self.cell);
        let (sides, most) = ([image.width(), image.height()].map(in_cells), in_cells(size).powi(2).max(LEAST_CELLS));
        let (nearest, scale) = (sides.map(f64::round_ties_even), |cells: f64| (cells / (sides[0] * sides[1])).sqrt());
        let cells = match nearest[0] * nearest[1] {
            count if count > most => sides.map(|side| (side * scale(most)).floor()),
            ..LEAST_CELLS => sides.map(|side| (side * scale(LEAST_CELLS)).ceil()),
            _ => nearest,
        };
        let [columns, rows] = cells.map(|cells| cells.max(1.0) as u32);
        let tile = resize(image, columns * self.cell, rows * self.cell, FilterType::CatmullRom);
        Cut { tiles: vec![tile], markup: self.token().repeat((columns * rows) as usize) }
    }
}
