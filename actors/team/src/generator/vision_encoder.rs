//! The vision encoder, and a cache of the vectors that it has made of the latest images.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use ragwell_core::images::Image;
use ragwell_core::{Call, get_or_load, lock};
use ragwell_inference::{KernelProjector, Mtmd, Projector};
use ragwell_platform::Priority;
use ragwell_weights::base::Files;
use ragwell_weights::features::Features;

use crate::resources::chat_model::ChatModel;
use crate::resources::data_dir::DataDir;
use crate::resources::features;
use crate::resources::threads::Threads;
use ragwell_weights::progress::on_conversion;

/// The size of the cache, which spares a follow-up question from encoding its image again.
const CACHED_VALUES: usize = 8 << 20;

#[derive(Clone, Copy)]
pub struct VisionParts<'a> {
    pub model: &'a ChatModel,
    pub data: &'a DataDir,
    pub threads: Threads,
}

struct Cached {
    /// Audiences share no entries, because one could time the cache to guess another's image.
    audience: String,
    features: Arc<Features>,
}

#[derive(Default)]
pub struct VisionEncoder {
    projector: Mutex<Option<Box<dyn Projector>>>,
    /// The newest entry is first.
    cache: Mutex<VecDeque<Cached>>,
}

impl VisionEncoder {
    /// Encodes the image of a person's question, of which nothing may be written to disk.
    pub fn encode_in_memory(
        &self,
        image: &Image,
        audience: &str,
        parts: VisionParts,
        call: &Call,
    ) -> Result<Arc<Features>> {
        let id = image.id();
        if let Some(hit) = lock(&self.cache).iter().find(|entry| entry.audience == audience && entry.features.id == id)
        {
            return Ok(hit.features.clone());
        }
        let features = Arc::new(self.encode(image, false, parts, call)?);
        self.remember(Cached { audience: audience.into(), features: features.clone() });
        Ok(features)
    }

    /// Encodes an image for training or scoring, which meet it many times. Returns the file with its vectors.
    pub fn encode_to_file(&self, image: &Image, parts: VisionParts, call: &Call) -> Result<PathBuf> {
        let path = features::path(image, parts.model, parts.data, call)?;
        if !path.exists() {
            self.encode(image, true, parts, call)?.save(&path)?;
        }
        Ok(path)
    }

    pub fn unload(&self) {
        *lock(&self.projector) = None;
    }

    fn remember(&self, newest: Cached) {
        let mut cache = lock(&self.cache);
        cache.push_front(newest);
        let mut values = 0;
        cache.retain(|entry| {
            values += entry.features.values.len();
            values <= CACHED_VALUES
        });
    }

    fn encode(&self, image: &Image, background: bool, parts: VisionParts, call: &Call) -> Result<Features> {
        let tiles = parts.model.cut(image, &parts.data.store()?, call)?.tiles;
        let mut slot = lock(&self.projector);
        let projector = get_or_load(&mut slot, || load_projector(parts.model, parts.threads, call))?;
        projector.set_background(background);
        parts.model.vision(call)?.encode(image.id(), &tiles, &mut **projector, &|| Ok(call.keep_alive()?))
    }
}

fn load_projector(model: &ChatModel, threads: Threads, call: &Call) -> Result<Box<dyn Projector>> {
    let settings = &model.settings;
    let cache = &model.hub.cache;
    let base = model.base(call)?;
    let projector = match (&base.files, settings.answering_kernels()?) {
        (Files::Safetensors(folder), Some(isa)) => {
            let pools = [threads.pool("images", Priority::Normal)?, threads.pool("features", Priority::Low)?];
            return Ok(Box::new(KernelProjector::load(folder, isa, pools)?));
        }
        (Files::Safetensors(_), None) => base.projector(settings.quantization, cache, &on_conversion(call))?,
        (Files::Gguf(_), _) => PathBuf::from(settings.projector.clone().unwrap_or_default()),
    };
    let gguf = base.gguf(settings.quantization, cache, &on_conversion(call))?;
    Ok(Box::new(Mtmd::load(&projector, &gguf, settings.device, settings.threads)?))
}
