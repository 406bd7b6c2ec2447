//! The vision side of a vision-language model. A family of models is one [`Vision`], and its decoder is served and
//! trained like any other.

mod qwen;
mod smolvlm;

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use candle_core::quantized::gguf_file::Content;
use image::RgbImage;
use ragwell_weights::base::ModelFolder;
use ragwell_weights::features::Features;
use ragwell_weights::projector::Encoder;

pub trait Vision: Send + Sync {
    /// What the chat template writes for an image.
    fn token(&self) -> &'static str;

    /// The pixels across and down that one vector stands for.
    fn cell(&self) -> u32;

    /// `size` is the setting `vision.size`.
    fn cut(&self, image: &RgbImage, size: u32) -> Cut;
}

pub struct Cut {
    /// What the encoder sees, one at a time. They have one size.
    pub tiles: Vec<RgbImage>,
    /// The image in a prompt: the token for each of the tiles' cells, with the model's marks around them.
    pub markup: String,
}

/// The frozen encoder.
pub trait Projector: Send {
    /// A vector for each cell, row by row.
    fn project(&mut self, tile: &RgbImage) -> Result<Vec<f32>>;

    /// Of a vector.
    fn width(&self) -> usize;

    /// Whether nobody waits for the next tiles.
    fn set_background(&mut self, _background: bool) {}
}

impl dyn Vision {
    pub fn of_folder(model: &ModelFolder) -> Result<Box<Self>> {
        let encoder = Encoder::of(model)?;
        Ok(Box::new(smolvlm::SmolVlm { tile: encoder.vision_config.image_size as u32, cell: encoder.cell() as u32 }))
    }

    /// From a ready-made projector file.
    pub fn of_file(path: &Path) -> Result<Box<Self>> {
        let attempt = || -> Result<Box<Self>> {
            let metadata = Content::read(&mut BufReader::new(File::open(path)?))?.metadata;
            let value =
                |key: &str| metadata.get(key).with_context(|| format!("it is no projector, since it lacks `{key}`"));
            let size = |key: &str| {
                let size = value(&format!("clip.vision.{key}"))?.to_u32()?;
                ensure!((1..=4096).contains(&size), "its `{key}` is {size}");
                Ok(size)
            };
            Ok(match value("clip.projector_type")?.to_string()?.as_str() {
                "qwen2.5vl_merger" => Box::new(qwen::Qwen { cell: 2 * size("patch_size")? }),
                "idefics3" => {
                    let cell = size("patch_size")? * size("projector.scale_factor")?;
                    Box::new(smolvlm::SmolVlm { tile: size("image_size")?, cell })
                }
                other => bail!("its type is `{other}`; use Qwen2.5-VL or SmolVLM"),
            })
        };
        attempt().with_context(|| format!("cannot use the `vision.projector` {}", path.display()))
    }

    /// `between` is called before each tile, and an error from it stops the work.
    pub fn encode(
        &self,
        id: String,
        tiles: &[RgbImage],
        projector: &mut dyn Projector,
        between: &dyn Fn() -> Result<()>,
    ) -> Result<Features> {
        let [columns, rows] = [tiles[0].width(), tiles[0].height()].map(|side| (side / self.cell()) as usize);
        let (width, mut values) = (projector.width(), Vec::new());
        for tile in tiles {
            between()?;
            values.extend(projector.project(tile)?);
        }
        ensure!(values.len() == tiles.len() * rows * columns * width, "the projector does not suit the model");
        Ok(Features { id, values, columns, width })
    }
}
