//! SmolVLM's vision encoder on ragwell's kernels: SigLIP's tower, and a connector that joins neighbouring patches.

use anyhow::Result;
use image::RgbImage;
use ragwell_kernels::Isa;
use ragwell_weights::base::ModelFolder;
use ragwell_weights::projector::{self, Encoder};
use ragwell_weights::tensors::Checkpoint;
use rayon::ThreadPool;

use super::images::PatchTower;
use super::tower::{Config, Parts};
use crate::layers::{Dense, values};
use crate::vision::Projector;

pub struct KernelProjector {
    patches: PatchTower,
    /// This many patches across and down make one vector.
    joined: usize,
    connector: Dense,
    /// For tiles that somebody waits for, and for the others.
    threads: [ThreadPool; 2],
    background: bool,
}

impl KernelProjector {
    pub fn load(model: &ModelFolder, isa: Isa, threads: [ThreadPool; 2]) -> Result<Self> {
        let (Encoder { vision_config, scale_factor: joined }, outputs) =
            (Encoder::of(model)?, model.architecture.hidden);
        let checkpoint = Checkpoint::open(&model.path)?;
        let weights = checkpoint.read(projector::CONNECTOR, &[outputs, vision_config.hidden_size * joined * joined])?;
        let parts =
            Parts { isa, config: Config::from(vision_config), checkpoint: checkpoint.into(), prefix: projector::TOWER };
        Ok(Self {
            patches: threads[0].install(|| PatchTower::load(parts))?,
            joined,
            connector: Dense::new(isa, &values(&weights)?, vec![0.0; outputs]),
            threads,
            background: false,
        })
    }
}

impl Projector for KernelProjector {
    fn project(&mut self, tile: &RgbImage) -> Result<Vec<f32>> {
        let (parts, joined) = (&self.patches.tower.parts, self.joined);
        let (width, across) = (parts.config.hidden_size, parts.config.image_size / parts.config.patch_size);
        let (hidden, mut cells) =
            (self.threads[usize::from(self.background)].install(|| self.patches.forward(tile)), Vec::new());
        for top in (0..across).step_by(joined) {
            for left in (0..across).step_by(joined) {
                (top..top + joined)
                    .for_each(|row| cells.extend(&hidden[(row * across + left) * width..][..joined * width]));
            }
        }
        let [vectors] = parts.apply([&self.connector], &cells, joined * joined * width);
        Ok(vectors)
    }

    fn width(&self) -> usize {
        self.connector.outputs()
    }

    fn set_background(&mut self, background: bool) {
        self.background = background;
    }
}
