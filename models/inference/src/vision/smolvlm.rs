//! SmolVLM reads square tiles of an image, and then all of it squeezed into one.

use image::RgbImage;
use image::imageops::{FilterType, crop_imm, resize};

use super::{Cut, Vision};

const AROUND: &str = "<fake_token_around_image>";
/// The tokenizer has marks for six rows and columns, and the model was trained on four.
const MOST_TILES_ACROSS: u32 = 4;

pub struct SmolVlm {
    pub tile: u32,
    pub cell: u32,
}

impl Vision for SmolVlm {
    fn token(&self) -> &'static str {
        "<image>"
    }

    fn cell(&self) -> u32 {
        self.cell
    }

    /// The longer side is brought to `size`, in the steps that Transformers takes.
    fn cut(&self, image: &RgbImage, size: u32) -> Cut {
        let (tile, size) = (self.tile, size.min(MOST_TILES_ACROSS * self.tile));
        let longest = image.width().max(image.height());
        let [width, height] = [image.width(), image.height()].map(|side| match side == longest {
            true => size,
            false => ((u64::from(side) * u64::from(size) / u64::from(longest)) as u32).next_multiple_of(2).max(1),
        });
        let [columns, rows] = [width, height].map(|side| side.div_ceil(tile));
        let scaled = |image: &RgbImage, width, height| resize(image, width, height, FilterType::Lanczos3);
        let whole = scaled(&scaled(image, width, height), columns * tile, rows * tile);

        let vectors = self.token().repeat((tile / self.cell).pow(2) as usize);
        let (mut tiles, mut markup) = (Vec::new(), String::new());
        if rows * columns > 1 {
            for row in 0..rows {
                for column in 0..columns {
                    tiles.push(crop_imm(&whole, column * tile, row * tile, tile, tile).to_image());
                    markup += &format!("{AROUND}<row_{}_col_{}>{vectors}", row + 1, column + 1);
                }
                markup.push('\n');
            }
            markup.push('\n');
        }
        tiles.push(scaled(&whole, tile, tile));
        Cut { tiles, markup: format!("{markup}{AROUND}<global-img>{vectors}{AROUND}") }
    }
}
