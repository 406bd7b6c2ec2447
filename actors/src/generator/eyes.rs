//! The vision encoder, and the vectors that it has made of the latest images.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use ragwell_inference::{KernelProjector, Mtmd, Projector};
use ragwell_task::images::Image;
use ragwell_weights::base::Files;
use ragwell_weights::features::Features;

use crate::Environment;
use crate::environment::loaded;
use crate::supervision::{Call, Priority, lock};

/// For follow-up questions.
const REMEMBERED_VALUES: usize = 8 << 20;

#[derive(Default)]
pub struct Eyes {
    projector: Mutex<Option<Box<dyn Projector>>>,
    /// The newest first, each with its audience: another could time the cache to guess an image.
    latest: Mutex<VecDeque<(String, Arc<Features>)>>,
}

impl Eyes {
    /// For a person's question. Nothing of its image is written to disk.
    pub fn glance(
        &self,
        image: &Image,
        audience: &str,
        environment: &Environment,
        call: &Call,
    ) -> Result<Arc<Features>> {
        let id = image.id();
        if let Some((_, known)) = lock(&self.latest).iter().find(|(whose, known)| whose == audience && known.id == id) {
            return Ok(known.clone());
        }
        let features = Arc::new(self.encode(image, false, environment, call)?);
        let (mut latest, mut values) = (lock(&self.latest), 0);
        latest.push_front((audience.into(), features.clone()));
        latest.retain(|(_, known)| {
            values += known.values.len();
            values <= REMEMBERED_VALUES
        });
        Ok(features)
    }

    /// For training and scoring, which meet an image many times. Returns the file with its vectors.
    pub fn study(&self, image: &Image, environment: &Environment, call: &Call) -> Result<std::path::PathBuf> {
        let path = environment.features_path(image, call)?;
        if !path.exists() {
            self.encode(image, true, environment, call)?.save(&path)?;
        }
        Ok(path)
    }

    pub fn close(&self) {
        *lock(&self.projector) = None;
    }

    fn encode(&self, image: &Image, background: bool, environment: &Environment, call: &Call) -> Result<Features> {
        let (tiles, mut slot) = (environment.cut(image, &environment.store()?, call)?.tiles, lock(&self.projector));
        let projector = loaded(&mut slot, || load(environment, call))?;
        projector.set_background(background);
        environment.vision(call)?.encode(image.id(), &tiles, &mut **projector, &|| Ok(call.keep_alive()?))
    }
}

fn load(environment: &Environment, call: &Call) -> Result<Box<dyn Projector>> {
    let (settings, base, cache) = (&environment.settings, environment.base(call)?, &environment.hub.cache);
    let progress = |done, total| call.count("converting the model", done, total);
    let projector = match (&base.files, settings.answering_kernels()?) {
        (Files::Safetensors(folder), Some(isa)) => {
            let threads =
                [environment.threads_at("eyes", Priority::Normal)?, environment.threads_at("studies", Priority::Low)?];
            return Ok(Box::new(KernelProjector::load(folder, isa, threads)?));
        }
        (Files::Safetensors(_), None) => base.projector(settings.quantization, cache, &progress)?,
        (Files::Gguf(_), _) => settings.vision.projector.clone().into(),
    };
    let model = base.gguf(settings.quantization, cache, &progress)?;
    Ok(Box::new(Mtmd::load(&projector, &model, settings.device, settings.threads())?))
}
