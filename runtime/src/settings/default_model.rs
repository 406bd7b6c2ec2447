//! The models that `model = "auto"` and `vision.model = "auto"` stand for.

use std::path::Path;

use anyhow::Result;
use ragwell_store::Store;
use ragwell_team::settings::Settings;

const STANDARD: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
const EDGE: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";
const STANDARD_VISION: &str = "HuggingFaceTB/SmolVLM-500M-Instruct";
const EDGE_VISION: &str = "HuggingFaceTB/SmolVLM-256M-Instruct";
/// Enough for the standard model to answer beside the encoders, and to be trained while it does not answer.
const STANDARD_MEMORY_MB: usize = 6_000;

/// A data folder keeps the model that it first got, since its adapters fit no other.
pub fn for_data_dir(data_dir: &Path, free_bytes: usize) -> Result<String> {
    let store = Store::open(data_dir)?;
    match store.default_model()? {
        Some(model) => Ok(model),
        None => store.keep_default_model(for_memory(free_bytes)),
    }
}

/// Says so if the memory is too little for the standard model.
pub fn for_memory(free_bytes: usize) -> &'static str {
    let free_mb = free_bytes >> 20;
    if free_mb >= STANDARD_MEMORY_MB {
        return STANDARD;
    }
    tracing::warn!(
        "{free_mb} MB of memory are free and {STANDARD} needs {STANDARD_MEMORY_MB}, so the smaller {EDGE} answers; \
         with more memory, put `profile = \"standard\"` into ragwell.toml"
    );
    EDGE
}

/// A folder from before the standard model keeps its text model, and so the vision model that its adapters fit.
pub fn settle_vision(settings: &mut Settings) {
    let is_standard = settings.model == STANDARD || settings.model.eq_ignore_ascii_case("auto");
    let vision = &mut settings.vision;
    if vision.model.eq_ignore_ascii_case("auto") {
        vision.model = if is_standard { STANDARD_VISION } else { EDGE_VISION }.into();
    }
    if vision.size == 0 {
        vision.size = if vision.model == STANDARD_VISION { 1024 } else { 512 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_vision_model_follows_the_text_model_unless_it_is_named() {
        let vision = |settings: &[(&str, &str)]| {
            let config =
                settings.iter().fold(crate::Config::default(), |config, (key, value)| config.set(key, value).unwrap());
            let vision = config.settings().unwrap().vision;
            (vision.model, vision.size)
        };
        assert_eq!(vision(&[]), (STANDARD_VISION.into(), 1024));
        assert_eq!(vision(&[("model", EDGE)]), (EDGE_VISION.into(), 512));
        assert_eq!(vision(&[("vision.model", EDGE_VISION)]), (EDGE_VISION.into(), 512));
        assert_eq!(vision(&[("vision.size", "768")]), (STANDARD_VISION.into(), 768));
    }

    #[test]
    fn a_folder_gets_the_model_that_fits_and_keeps_it_whatever_the_memory_later() {
        for (first_mb, later_mb, expected) in [(6_000, 2_000, STANDARD), (5_999, 64_000, EDGE)] {
            let folder = tempfile::tempdir().unwrap();
            for free_mb in [first_mb, later_mb] {
                assert_eq!(for_data_dir(folder.path(), free_mb << 20).unwrap(), expected);
            }
        }
    }
}
