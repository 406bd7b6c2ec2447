//! Getting a machine ready: which profile suits it, and having the models on its disk.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use ragwell_weights::device::Device;

use crate::supervision::Call;
use crate::{Environment, process};

pub struct Recommendation {
    pub profile: &'static str,
    pub reason: String,
}

/// The largest profile that this machine can train while it answers.
pub fn recommend() -> Recommendation {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let card = Device::Cuda(0).card().ok().flatten().and_then(|card| card.free_bytes().ok()).unwrap_or(0);
    let (memory_mb, card_mb) = (process::attainable_bytes() >> 20, card >> 20);
    let reason = format!("cores: {cores}; free memory: {memory_mb} MB; free GPU memory: {card_mb} MB");
    Recommendation { profile: profile_for(cores, memory_mb, card_mb), reason }
}

fn profile_for(cores: usize, memory_mb: usize, card_mb: usize) -> &'static str {
    match (cores, memory_mb, card_mb) {
        (_, _, 22_000..) => "gpu",
        (8.., 12_000.., _) => "desktop",
        (2.., 3_500.., _) => "edge",
        _ => "tiny",
    }
}

impl Environment {
    /// Downloads and converts every model that the settings name, but those for images only for a library with
    /// pictures. Returns the names, and the cache folder.
    pub fn fetch(self: &Arc<Self>, call: &Call) -> Result<(Vec<String>, PathBuf)> {
        let (settings, progress) = (&self.settings, |done, total| call.count("converting the model", done, total));
        self.base(call)?.gguf(settings.quantization, &self.hub.cache, &progress)?;
        self.writer(call)?;
        let mut names = vec![settings.model.clone(), settings.writer.clone()];
        let encoders = [&settings.embedder, &settings.reranker, &settings.reader, &settings.entailment];
        let for_pictures = self.store()?.has_pictures()?.then_some(&settings.image_encoder);
        for name in encoders.into_iter().chain(for_pictures).filter(|name| !name.is_empty()) {
            self.hub.folder(name, |_| Ok(()), &call.on_download())?;
            names.push(name.clone());
        }
        if let Some(seeing) = for_pictures.map(|_| self.seeing(call)).transpose()?.flatten() {
            seeing.base(call)?.gguf(settings.quantization, &self.hub.cache, &progress)?;
            names.extend((seeing.settings.model != settings.model).then(|| seeing.settings.model.clone()));
        }
        names.retain(|name| !name.is_empty());
        Ok((names, self.hub.cache.clone()))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_scarcest_resource_decides() {
        let machines =
            [(1, 64_000, 0), (16, 2_000, 8_000), (2, 4_000, 0), (8, 8_000, 0), (8, 16_000, 0), (4, 16_000, 24_000)];
        let profiles = machines.map(|(cores, memory, card)| super::profile_for(cores, memory, card));
        assert_eq!(profiles, ["tiny", "tiny", "edge", "edge", "desktop", "gpu"]);
    }
}
