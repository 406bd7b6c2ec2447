//! SigLIP gives images and texts vectors that can be compared. It runs in 8 bits, on the CPU.

mod connected;
mod images;
mod text;
mod tower;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use image::RgbImage;
use ragwell_kernels::Isa;
use ragwell_weights::hub::{Hub, OnDownload};
use ragwell_weights::tensors::Checkpoint;
use ragwell_weights::{files, tensors};
use serde::Deserialize;
use serde_json::Value;

use crate::layers::{values, with_unit_length};
pub use connected::KernelProjector;
use images::ImageSide;
pub use images::patches;
use text::TextSide;
use tower::{Config, Parts};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Configs {
    vision_config: Config,
    text_config: Config,
}

/// Each side is loaded when it is first used: adding needs only the one, and most searches only the other.
pub struct ImageEncoder {
    /// Of the weights: vectors from different hashes are never compared.
    pub hash: String,
    folder: PathBuf,
    configs: Configs,
    checkpoint: Arc<Checkpoint>,
    threads: rayon::ThreadPool,
    /// Turn a text's cosine with an image into a logit.
    scale: f32,
    bias: f32,
    images: Option<ImageSide>,
    text: Option<TextSide>,
}

fn accept(config: &Value) -> Result<()> {
    ensure!(config["model_type"] == "siglip", "its type is {}; name a SigLIP model", config["model_type"]);
    Ok(())
}

impl ImageEncoder {
    pub fn load(name: &str, hub: &Hub, threads: usize, progress: OnDownload) -> Result<Self> {
        let attempt = || -> Result<Self> {
            let folder = hub.folder(name, accept, progress)?;
            let checkpoint = Checkpoint::open(&folder)?;
            let number = |name| anyhow::Ok(values(&checkpoint.read(name, &[1])?)?[0]);
            Ok(Self {
                hash: files::content_hash(&tensors::shard_paths(&folder)?, &hub.cache)?,
                configs: serde_json::from_value(files::read_json(&folder.join("config.json"))?)?,
                scale: number("logit_scale")?.exp(),
                bias: number("logit_bias")?,
                threads: rayon::ThreadPoolBuilder::new().num_threads(threads).build()?,
                checkpoint: checkpoint.into(),
                folder,
                images: None,
                text: None,
            })
        };
        attempt().with_context(|| format!("cannot use the image encoder `{name}`"))
    }

    fn parts(&self, prefix: &'static str, config: &Config) -> Result<Parts> {
        let isa =
            *Isa::available().first().context("this CPU cannot run the image encoder; set `image_encoder` to \"\"")?;
        Ok(Parts { isa, config: config.clone(), checkpoint: self.checkpoint.clone(), prefix })
    }

    /// A unit vector.
    pub fn embed_image(&mut self, image: &RgbImage) -> Result<Vec<f32>> {
        let parts = self.parts("vision_model", &self.configs.vision_config)?;
        let side = self.images.take().map_or_else(|| self.threads.install(|| ImageSide::load(parts)), Ok)?;
        let side = self.images.insert(side);
        Ok(with_unit_length(self.threads.install(|| side.embed(image))))
    }

    /// A unit vector, of as much of the text's opening as the model reads.
    pub fn embed_text(&mut self, text: &str) -> Result<Vec<f32>> {
        let (parts, outputs) =
            (self.parts("text_model", &self.configs.text_config)?, self.configs.vision_config.hidden_size);
        let load = || self.threads.install(|| TextSide::load(parts, &self.folder, outputs));
        let side = self.text.take().map_or_else(load, Ok)?;
        let side = self.text.insert(side);
        self.threads.install(|| side.embed(text)).map(with_unit_length)
    }

    /// The log-odds that a text describes an image, from the cosine of their vectors.
    pub fn logit(&self, cosine: f32) -> f32 {
        self.scale * cosine + self.bias
    }
}
