//! SigLIP's side for images: patches, the tower, and one learned query that pools them.

use anyhow::{Result, ensure};
use image::RgbImage;
use image::imageops::{FilterType, resize};
use ragwell_kernels::{Matrix, MatrixMut, PairsBuffer, Write};

use super::tower::{Mlp, Parts, Tower};
use crate::layers::{Dense, Memory};

/// From pixels to a state for each patch.
pub struct PatchTower {
    /// With a row for each of a patch's values. The pixels are not rounded to 8 bits a second time.
    patch_weights: PairsBuffer,
    patch_bias: Vec<f32>,
    pub tower: Tower,
}

pub struct ImageSide {
    patches: PatchTower,
    /// Projected already.
    query: Vec<f32>,
    key: Dense,
    value: Dense,
    attended: Dense,
    mlp: Mlp,
}

/// Squeezed to a square, with values from −1 to 1: a row for each patch, of red's lines, then green's and blue's.
pub fn patches(image: &RgbImage, side: u32, patch: u32) -> Vec<f32> {
    let (square, across) = (resize(image, side, side, FilterType::CatmullRom), side / patch);
    let value = |index: u32| {
        let (number, channel, within) =
            (index / (3 * patch * patch), index / (patch * patch) % 3, index % (patch * patch));
        let pixel =
            square.get_pixel(number % across * patch + within % patch, number / across * patch + within / patch);
        f32::from(pixel[channel as usize]) / 127.5 - 1.0
    };
    (0..3 * (across * patch).pow(2)).map(value).collect()
}

impl PatchTower {
    pub fn load(parts: Parts) -> Result<Self> {
        let (width, patch, side) = (parts.config.hidden_size, parts.config.patch_size, parts.config.image_size);
        ensure!((1..=side).contains(&patch), "its config.json is damaged");
        let tower = Tower::load(parts, (side / patch).pow(2), "post_layernorm")?;
        let filters = tower.parts.read("embeddings.patch_embedding.weight", &[width, 3, patch, patch])?;
        let patch_weights = PairsBuffer::new(tower.parts.isa, Matrix::new(&filters, 3 * patch * patch).transposed());
        Ok(Self { patch_weights, patch_bias: tower.parts.read("embeddings.patch_embedding.bias", &[width])?, tower })
    }

    pub fn forward(&self, image: &RgbImage) -> Vec<f32> {
        let (parts, config) = (&self.tower.parts, &self.tower.parts.config);
        let (pixels, width) = (patches(image, config.image_size as u32, config.patch_size as u32), config.hidden_size);
        let inputs = 3 * config.patch_size * config.patch_size;
        let mut hidden = self.patch_bias.repeat(pixels.len() / inputs);
        let pixels = Matrix::new(&pixels, inputs);
        parts.isa.multiply(pixels, self.patch_weights.view(), Write::Add, MatrixMut::new(&mut hidden, width));
        self.tower.forward(hidden)
    }
}

impl ImageSide {
    pub fn load(parts: Parts) -> Result<Self> {
        let patches = PatchTower::load(parts)?;
        let (parts, width) = (&patches.tower.parts, patches.tower.parts.config.hidden_size);
        let weights = parts.read("head.attention.in_proj_weight", &[3 * width, width])?;
        let biases = parts.read("head.attention.in_proj_bias", &[3 * width])?;
        let [query, key, value] = [0, 1, 2].map(|third| {
            Dense::new(
                parts.isa,
                &weights[third * width * width..][..width * width],
                biases[third * width..][..width].into(),
            )
        });
        let [query] = parts.apply([&query], &parts.read("head.probe", &[1, 1, width])?, width);
        Ok(Self {
            query,
            key,
            value,
            attended: parts.dense("head.attention.out_proj", &[width, width])?,
            mlp: parts.mlp("head", "layernorm")?,
            patches,
        })
    }

    pub fn embed(&self, image: &RgbImage) -> Vec<f32> {
        let (parts, config) = (&self.patches.tower.parts, &self.patches.tower.parts.config);
        let width = config.hidden_size;
        let [keys, values] = parts.apply([&self.key, &self.value], &self.patches.forward(image), width);
        let mut gathered = self.query.clone();
        Memory::new(parts.isa, &keys, &values, width, config.num_attention_heads).attend(parts.isa, &mut gathered);
        let [mut pooled] = parts.apply([&self.attended], &gathered, width);
        parts.add_mlp(&self.mlp, &mut pooled);
        pooled
    }
}
