//! Puts the models on this machine's disk before they are needed.

use std::path::PathBuf;

use anyhow::Result;
use ragwell_core::{Call, Modality};

use crate::resources::chat_model::ChatModel;
use crate::wiring::Resources;
use ragwell_weights::progress::{on_conversion, on_download};

/// Downloads and converts every model that the settings name, but those for images only for a library with pictures.
/// Returns the models' names, and the cache folder.
pub fn fetch(resources: &Resources, call: &Call) -> Result<(Vec<String>, PathBuf)> {
    let Resources { models, encoders, hub, data, .. } = resources;
    convert(&models.text, call)?;
    models.writer_base(call)?;
    let mut names = vec![models.text.settings.name.clone()];
    names.extend(models.writer.clone());

    let has_pictures = data.store()?.has_pictures()?;
    let image_encoder = encoders.image_encoder.as_ref().filter(|_| has_pictures);
    let optional = [encoders.reranker.as_ref(), encoders.reader.as_ref(), encoders.entailment.as_ref(), image_encoder];
    for name in [&encoders.embedder].into_iter().chain(optional.into_iter().flatten()) {
        hub.folder(name, |_| Ok(()), &on_download(call))?;
        names.push(name.clone());
    }
    if has_pictures && let Some(vision) = models.vision(call)?.filter(|vision| vision.modality == Modality::Image) {
        convert(&vision, call)?;
        names.push(vision.settings.name.clone());
    }
    Ok((names, hub.cache.clone()))
}

fn convert(model: &ChatModel, call: &Call) -> Result<()> {
    model.base(call)?.gguf(model.settings.quantization, &model.hub.cache, &on_conversion(call))?;
    Ok(())
}
