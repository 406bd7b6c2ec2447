//! Puts the models on this machine's disk before they are needed.

use std::path::PathBuf;

use anyhow::Result;
use ragwell_core::{Call, Modality};
use ragwell_platform::Priority;
use ragwell_weights::device::Device;
use ragwell_weights::progress::on_download;

use crate::resources::engines::Converted;
use crate::wiring::Resources;

/// Downloads and converts every model that the settings name, but those for images only for a library with pictures.
/// Returns the models' names, and the cache folder.
pub fn fetch(resources: &Resources, call: &Call) -> Result<(Vec<String>, PathBuf)> {
    let Resources { models, encoders, hub, data, .. } = resources;
    let pool = resources.threads.pool("packing", Priority::Normal)?;
    Converted::new(&*models.text.base(call)?, &models.text, &pool, call)?;
    Converted::new(&*models.writer_base(call)?, &models.text, &pool, call)?;
    let mut names = vec![models.text.settings.name.clone()];
    names.extend(models.writer.clone());
    if let Some(drafter) = models.text.drafter(call)? {
        Converted::new(&drafter, &models.text, &pool, call)?;
        names.push(drafter.name);
    }

    let has_pictures = data.store()?.has_pictures()?;
    let image_encoder = encoders.image_encoder.as_ref().filter(|_| has_pictures);
    let optional = [encoders.reranker.as_ref(), encoders.reader.as_ref(), encoders.entailment.as_ref(), image_encoder];
    for name in [&encoders.embedder].into_iter().chain(optional.into_iter().flatten()) {
        hub.folder(name, |_| Ok(()), &on_download(call))?;
        names.push(name.clone());
    }
    // Loading packs them for a CPU, so that the first question need not. The machine that fetches may have no GPU.
    if encoders.device == Device::Cpu {
        encoders.load_embedder(call)?;
        encoders.load_reranker(call)?;
    }
    encoders.load_entailment(call)?;
    encoders.reader.as_ref().map(|_| encoders.load_reader(call)).transpose()?;
    if has_pictures && let Some(vision) = models.vision(call)?.filter(|vision| vision.modality == Modality::Image) {
        Converted::new(&*vision.base(call)?, &vision, &pool, call)?;
        names.push(vision.settings.name.clone());
    }
    Ok((names, hub.cache.clone()))
}
